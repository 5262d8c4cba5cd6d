"""Starting our own command line as a child, and calling the WebGPU host that runs in one."""

import atexit
import os
import pickle
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from lbnet.files import RESOURCES
from lbnet.hardware.cancellation import result_unless_cancelled

PATIENCE = 120.0
"""Seconds for one call. A host that takes longer has hung."""
MOST_FAILURES = 3
"""In a row. After them the adapter is left alone, or each picture of a batch would wait for it."""
_OUT_OF_MEMORY = re.compile(r"out.?of.?(device.)?memory|exceeds the max|larger than the max", re.I)


def program() -> list[str]:
    """How to start `lbnet`, from source or frozen."""
    if getattr(sys, "frozen", False):
        name = "lbnet.exe" if sys.platform == "win32" else "lbnet"
        return [str(Path(sys.executable).with_name(name))]
    # -P keeps the current folder off the import path.
    return [sys.executable, "-P", "-m", "lbnet"]


def environment() -> dict[str, str]:
    """Names this copy of lbnet, which need not be installed."""
    paths = filter(None, (os.environ.get("PYTHONPATH"), str(RESOURCES.parent)))
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


class HostError(RuntimeError):
    """The host reported an error, crashed or hung."""

    @property
    def out_of_memory(self) -> bool:
        return bool(_OUT_OF_MEMORY.search(str(self)))


class Host:
    """One host process. It starts on the first call, and afresh after any failure."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._failures, self._owner = 0, os.getpid()
        # Dawn prints why it failed, and then raises only "invalid due to a previous error".
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115
        self._queue = ThreadPoolExecutor(1, thread_name_prefix="lbnet-host")
        atexit.register(self.close)

    def call[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        """Run a function of `host` there. A cancelled job does not wait for it."""
        return result_unless_cancelled(self._queue.submit(self._exchange, (function, arguments)))

    def close(self) -> None:
        process, self._process = self._process, None
        if process and self._owner == os.getpid():  # and not a fork of it
            with suppress(OSError), process:  # closes the pipes, and waits
                process.kill()

    def _exchange(self, request: object) -> Any:
        if self._failures >= MOST_FAILURES:
            raise HostError("It has failed too often.")
        if self._process and self._process.poll() is not None:
            self.close()
        self._printed.seek(0)
        self._printed.truncate()
        try:
            self._process = self._process or _start(self._printed)
            result, failure = _ask(self._process, request)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            result, failure = None, f"The host process did not answer: {error}"
        if failure is None:
            self._failures = 0
            return result
        self.close()  # which also gives back its video memory
        self._printed.seek(0)
        problem = HostError(f"{failure}\n{self._printed.read(8000).decode(errors='replace')}")
        self._failures += not problem.out_of_memory
        raise problem


def _start(printed: IO[bytes]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*program(), "webgpu-host"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=printed,
        env=environment(),
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _ask(process: subprocess.Popen[bytes], request: object) -> Any:
    assert process.stdin and process.stdout
    watchdog = threading.Timer(PATIENCE, process.kill)
    watchdog.start()
    try:
        pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
        return pickle.load(process.stdout)
    finally:
        watchdog.cancel()
