"""One picture being enlarged: which tile is next, on which thread, and what is reported."""

import threading
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from math import hypot
from typing import NamedTuple

from lbnet.errors import Cancelled, LBNetError
from lbnet.hardware.cancellation import stop_if_cancelled, stop_signals
from lbnet.hardware.cores import CORES, worker_pool, workers
from lbnet.hardware.devices import CPU, Device
from lbnet.images.limits import free_memory
from lbnet.images.picture import Picture
from lbnet.inference.engine import Engine
from lbnet.inference.render import Renderer
from lbnet.inference.restoring import Restoration
from lbnet.inference.tiling import Box, Tile, batch_tiles

GPU_BATCH = 4
"""Tiles. With GPU_BAND, sized for a batch and its CUDA graph to share 2 GB of video memory."""
GPU_WORKERS = 3
"""While one thread's batch computes, the others prepare the next and store the last."""
GLIMPSE = 64


@dataclass(frozen=True)
class TileDone:
    box: Box
    """The part of the frame that has just been written."""
    done: int
    total: int
    frame: int = 0
    """`Job.pixels` is frame 0."""


@dataclass(frozen=True)
class Notice:
    text: str


class _Work(NamedTuple):
    frame: int
    tiles: list[Tile]


def worker_count(device: Device) -> int:
    if device.is_webgpu:  # the CPU finishes its tiles, and does the small pictures
        return max(CORES, GPU_WORKERS)
    return CORES if device.is_cpu else GPU_WORKERS


class Job:
    def __init__(
        self,
        frames: Sequence[tuple[Picture, Renderer]],
        engines: list[Engine],
        notices: deque[str],
        restoration: Restoration | None,
        batch: int,
    ) -> None:
        """Each frame of the result, with what fills it. Equal frames have the same renderer."""
        self.pixels = frames[0][1].output
        self.restoration = restoration
        """What the restorer found, if it was asked."""
        self._frames, self._engines, self._notices = frames, engines, notices
        self._signals: tuple[threading.Event, ...] = ()
        self._focus: Box | None = None
        self._sorted_for: Box | None = None
        self._cancelled = threading.Event()
        firsts = {renderer: n for n, (_, renderer) in reversed(list(enumerate(frames)))}
        self._waiting = deque(
            _Work(number, tiles)
            for number in sorted(firsts.values())
            for tiles in batch_tiles(frames[number][1].tiles(), batch)
        )
        self._done, self._total = 0, sum(len(work.tiles) for work in self._waiting)
        self._running: dict[Future[list[Box]], _Work] = {}
        self._unreported: deque[tuple[Box, int]] = deque()
        needed = max((engine.traits.tile_bytes for engine in engines), default=1)
        self._most_at_once = max(free_memory() // needed, 1)

    def focus(self, box: Box) -> None:
        """Compute this part of the output first. Safe from any thread."""
        self._focus = box

    def cancel(self) -> None:
        """Make `run` raise Cancelled within moments. Safe from any thread."""
        self._cancelled.set()

    def result(self) -> Picture:
        if self._done < self._total:
            raise LBNetError("The picture is not finished.")
        return self.unfinished()

    def unfinished(self) -> Picture:
        """The result with its metadata, in arrays that `run` is still to fill."""
        return Picture.of_frames([frame for frame, _ in self._frames])

    def run(self, stop: threading.Event | None = None) -> Generator[TileDone | Notice]:
        """Compute the tiles that are left.

        Closing the generator pauses the job, and so does setting `stop`, which raises Cancelled
        within moments. Another call goes on from there.
        """
        ended = threading.Event()
        self._signals = (self._cancelled, ended, *([stop] if stop else []))
        try:
            if self._focus and self._done == 0 and (glimpse := self._glimpse(self._focus)):
                yield TileDone(self._submit(glimpse).result()[0], self._done, self._total)
            while self._waiting or self._running or self._unreported:
                if any(signal.is_set() for signal in self._signals):
                    raise Cancelled
                self._feed_workers()
                if self._notices:
                    yield Notice(self._notices.popleft())
                elif self._unreported:
                    self._done += 1
                    box, frame = self._unreported.popleft()
                    yield TileDone(box, self._done, self._total, frame)
                else:
                    self._collect()
        finally:
            ended.set()
            wait([future for future in self._running if not future.cancel()])
            self._waiting.extendleft(self._running.values())
            self._running.clear()

    @property
    def _device(self) -> Device:
        """It becomes the CPU if a GPU fails."""
        return self._engines[0].device if self._engines else CPU

    def _feed_workers(self) -> None:
        if self._focus != self._sorted_for:
            self._sorted_for = self._focus
            self._waiting = deque(sorted(self._waiting, key=self._urgency))
        at_once = min(worker_count(self._device), self._most_at_once)
        while self._waiting and len(self._running) < at_once:
            work = self._waiting.popleft()
            self._running[self._submit(work)] = work

    def _collect(self) -> None:
        # The timeout lets Ctrl-C through on Windows.
        for future in wait(self._running, 0.25, FIRST_COMPLETED).done:
            boxes = future.result()
            frame = self._running.pop(future).frame
            self._unreported.extend((box, frame) for box in boxes)

    def _submit(self, work: _Work) -> Future[list[Box]]:
        return worker_pool(worker_count(self._device)).submit(self._render, work)

    def _render(self, work: _Work) -> list[Box]:
        stop_signals.set(self._signals)
        stop_if_cancelled()
        workers.set(None if self._device.is_cuda else (worker_pool(CORES), CORES))
        renderer = self._frames[work.frame][1]
        renderer.render(work.tiles)
        return [renderer.output_box(tile) for tile in work.tiles]

    def _urgency(self, work: _Work) -> tuple[int, bool, float]:
        """Tiles in view come first, from the middle outwards."""
        assert self._sorted_for
        x, y = self._sorted_for.middle
        boxes = list(map(self._frames[work.frame][1].output_box, work.tiles))
        distance = min(hypot(x - box.middle[0], y - box.middle[1]) for box in boxes)
        return work.frame, not any(map(self._sorted_for.overlaps, boxes)), distance

    def _glimpse(self, focus: Box) -> _Work | None:
        """A small tile in the middle of the view, to show at once. Full tiles later replace it."""
        renderer = self._frames[0][1]
        whole = renderer.input_box(Box(0, 0, self.pixels.shape[1], len(self.pixels)))
        small = self._total == 1 and whole.width * whole.height <= 4 * GLIMPSE**2
        if small or not self._device.is_cpu or any(e.traits.untiled for e in self._engines):
            return None
        x, y = renderer.input_box(focus).middle
        left = max(min(x - GLIMPSE // 2, whole.width - GLIMPSE), 0)
        top = max(min(y - GLIMPSE // 2, whole.height - GLIMPSE), 0)
        core = Box(left, top, left + GLIMPSE, top + GLIMPSE).clipped(whole)
        return _Work(0, [renderer.tile_for(core)])
