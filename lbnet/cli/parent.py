"""Ends a command that the window started, should the window die before it can say so."""

import _thread
import os
import threading
import time
from contextlib import suppress

PARENT_VARIABLE = "LBNET_PARENT_PID"
GRACE_SECONDS = 30
_POLL_SECONDS = 0.25


def end_with_parent() -> None:
    """If the environment names a parent, act as on Ctrl-C once it is gone. Training then saves."""
    if (pid := os.environ.pop(PARENT_VARIABLE, "")).isdecimal():
        threading.Thread(target=_watch, args=(int(pid),), daemon=True).start()


def _watch(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    _thread.interrupt_main()  # calls Python's own handler, so it works on Windows too
    time.sleep(GRACE_SECONDS)
    os._exit(1)
