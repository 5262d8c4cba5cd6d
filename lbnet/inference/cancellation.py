"""Lets the code deep inside a tile notice that its job was cancelled."""

from contextvars import ContextVar
from threading import Event

from lbnet.errors import Cancelled

current_stop: ContextVar[Event | None] = ContextVar("current_stop", default=None)


def stop_if_cancelled(*_hook_arguments: object) -> None:
    stop = current_stop.get()
    if stop is not None and stop.is_set():
        raise Cancelled
