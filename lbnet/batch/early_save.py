"""Saving the top of a result while the rest is still being computed."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lbnet.batch.saving import Destination
from lbnet.errors import Cancelled
from lbnet.images.picture import Picture
from lbnet.inference.tiling import Box


class EarlySave:
    """Tell it each box of `unfinished` once, then call `finish`. Closing sooner leaves no file.

    The picture is used up.
    """

    def __init__(
        self, unfinished: Picture, destination: Destination, stop: threading.Event
    ) -> None:
        self._missing = np.full(unfinished.height, unfinished.width)  # pixels, in each row
        self._closed = False
        self._changed = threading.Condition()
        self._thread = ThreadPoolExecutor(1, "lbnet-file-save")
        self._saved = self._thread.submit(destination.save, unfinished, stop, self._wait_for_rows)

    def add(self, box: Box) -> None:
        if self._saved.done():
            self._saved.result()  # a save that has failed ends the computing too
        with self._changed:
            self._missing[box.top : box.bottom] -= box.width
            self._changed.notify_all()

    def finish(self) -> list[str]:
        return self._saved.result()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.shutdown()

    def _wait_for_rows(self, bottom: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or not self._missing[:bottom].any())
            if self._closed:
                raise Cancelled
