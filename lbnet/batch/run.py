"""Running a planned batch, with reading and saving overlapping the network's work."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from lbnet.batch.comics import Comic, is_comic
from lbnet.batch.early_save import EarlySave
from lbnet.batch.plan import BatchPlan, FileOutcome, PlannedFile, outcome_of
from lbnet.errors import Cancelled, LBNetError
from lbnet.images.limits import free_memory
from lbnet.images.picture import Picture
from lbnet.images.read import read_picture
from lbnet.inference.job import Job, Notice
from lbnet.inference.options import AlreadyLargeEnough
from lbnet.inference.tiling import Box
from lbnet.inference.upscaler import Upscaler
from lbnet.models.model import TILE

_MOST_FILE_THREADS = 16


@dataclass(frozen=True)
class BatchProgress:
    file: PlannedFile
    pixels: float
    """Input pixels of the whole batch that are behind us, failures included."""


def run_batch(plan: BatchPlan, upscaler: Upscaler) -> Generator[BatchProgress | FileOutcome]:
    """Do the plan's files. One that fails does not stop the rest; closing the generator does."""
    return _Batch(plan, upscaler).run()


class _Batch:
    """Each file has a thread that reads it, waits its turn at the network, and saves it."""

    def __init__(self, plan: BatchPlan, upscaler: Upscaler) -> None:
        self._options = plan.options
        self._upscaler = upscaler
        self._waiting = deque(plan.files)
        self._started: dict[PlannedFile, float] = {}  # with the pixels that are computed
        self._events: SimpleQueue[tuple[PlannedFile, float | FileOutcome]] = SimpleQueue()
        self._stop = threading.Event()
        self._turns = threading.Semaphore(upscaler.parallel_jobs)
        self._turn_for_large = threading.Lock()
        # On a GPU, saving takes longer than computing, so every core may be encoding.
        self._threads = upscaler.parallel_jobs + min(os.cpu_count() or 1, _MOST_FILE_THREADS)
        self._memory = free_memory() // 2

    def run(self) -> Generator[BatchProgress | FileOutcome]:
        finished = 0
        with ThreadPoolExecutor(self._threads, thread_name_prefix="lbnet-file") as pool:
            try:
                while self._waiting or self._started:
                    self._start_what_fits(pool)
                    file, event = self._next_event()
                    if isinstance(event, FileOutcome):
                        del self._started[file]
                        finished += file.pixels
                        yield event
                    else:
                        self._started[file] = min(self._started[file] + event, file.pixels)
                    yield BatchProgress(file, finished + sum(self._started.values()))
            finally:
                self._stop.set()

    def _start_what_fits(self, pool: ThreadPoolExecutor) -> None:
        while self._waiting and len(self._started) < self._threads:
            held = sum(file.memory for file in self._started)
            if self._started and held + self._waiting[0].memory > self._memory:
                return
            file = self._waiting.popleft()
            self._started[file] = 0.0
            pool.submit(self._work, file)

    def _next_event(self) -> tuple[PlannedFile, float | FileOutcome]:
        while True:
            with suppress(Empty):  # the timeout lets Ctrl-C through on Windows
                return self._events.get(timeout=0.25)

    def _work(self, file: PlannedFile) -> None:
        notices: list[str] = []
        try:
            (self._do_comic if is_comic(file.source) else self._do_picture)(file, notices)
            told = tuple(dict.fromkeys(notices))
            outcome = FileOutcome(file.source, "done", file.destination.path, told)
        except Exception as error:
            outcome = outcome_of(file.source, error, self._options)
        self._events.put((file, outcome))

    def _do_picture(self, file: PlannedFile, notices: list[str]) -> None:
        picture = read_picture(file.source, self._options.accept_damage)
        destination = file.destination
        if picture.later or not self._is_large(picture):
            notices += destination.save(self._enlarge(file, picture, notices), self._stop)
        else:
            with ExitStack() as held:
                with self._turn(picture):
                    job = self._upscaler.start(picture)
                    save = EarlySave(job.unfinished(), destination, self._stop)
                    held.callback(save.close)
                    self._compute(file, picture, job, notices, save.add)
                notices += save.finish()

    def _do_comic(self, file: PlannedFile, notices: list[str]) -> None:
        def enlarged(page: str) -> Picture | None:
            try:
                picture = comic.read(page, self._options.accept_damage)
            except LBNetError as error:
                if not self._options.accept_damage:
                    raise
                notices.append(f"{error} That page was kept as it is.")
                return None
            with suppress(AlreadyLargeEnough):
                return self._enlarge(file, picture, notices)
            return None

        with Comic(file.source) as comic:
            notices += comic.save(file.destination, enlarged, self._stop)

    def _enlarge(self, file: PlannedFile, picture: Picture, notices: list[str]) -> Picture:
        with self._turn(picture):
            job = self._upscaler.start(picture)
            self._compute(file, picture, job, notices)
        return job.result()

    def _compute(
        self,
        file: PlannedFile,
        picture: Picture,
        job: Job,
        notices: list[str],
        on_tile: Callable[[Box], None] = lambda _: None,
    ) -> None:
        if job.restoration and job.restoration.damage:
            notices.append(f"{job.restoration.summary}.")
        pixels = _pixels(picture)
        with closing(job.run(self._stop)) as events:
            for event in events:
                if isinstance(event, Notice):
                    notices.append(event.text)
                else:
                    on_tile(event.box)
                    self._events.put((file, pixels / event.total))

    @contextmanager
    def _turn(self, picture: Picture) -> Iterator[None]:
        with self._turn_for_large if self._is_large(picture) else nullcontext(), self._turns:
            if self._stop.is_set():
                raise Cancelled
            yield

    def _is_large(self, picture: Picture) -> bool:
        """It fills every worker, so a second beside it would only cost memory."""
        return _pixels(picture) > TILE**2 * self._upscaler.parallel_jobs


def _pixels(picture: Picture) -> int:
    return sum(frame.width * frame.height for frame in picture.frames)
