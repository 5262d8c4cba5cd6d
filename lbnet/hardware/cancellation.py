"""Lets the code deep inside a tile notice that its job was cancelled."""

from concurrent.futures import Future, wait
from contextvars import ContextVar
from threading import Event

from lbnet.errors import Cancelled

stop_signals: ContextVar[tuple[Event, ...]] = ContextVar("stop_signals", default=())


def stop_if_cancelled(*_hook_arguments: object) -> None:
    if any(signal.is_set() for signal in stop_signals.get()):
        raise Cancelled


def result_unless_cancelled[Result](future: Future[Result]) -> Result:
    try:
        while not wait([future], 0.05).done:
            stop_if_cancelled()
    finally:
        future.cancel()
    return future.result()
