"""The CPU's cores as workers of one thread each. One with no tile takes pieces of another's."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache, partial

import psutil
import torch

CORES = min(torch.get_num_threads(), psutil.cpu_count() or 1)
"""Read once, as torch chose it: this honours OMP_NUM_THREADS and the process's affinity."""


workers: ContextVar[tuple[Executor, int] | None] = ContextVar("workers", default=None)
"""The pool that this thread belongs to, and its size."""
_narrowing = threading.Lock()


@cache
def worker_pool(size: int) -> ThreadPoolExecutor:
    """Shared by all jobs: torch keeps its prepared kernels per thread."""
    return ThreadPoolExecutor(size, "lbnet-tile", prepare_worker)


if sys.platform != "win32":  # threads do not survive a fork
    os.register_at_fork(after_in_child=worker_pool.cache_clear)


def on_one_thread[Result](work: Callable[[], Result]) -> Result:
    """Keeps torch off the caller's thread, whose OpenMP threads would hang after a fork."""
    with ThreadPoolExecutor(1, initializer=prepare_worker) as thread:
        return thread.submit(work).result()


def prepare_worker() -> None:
    """With one thread each, results depend neither on the number of cores nor on who helped."""
    with _narrowing:
        usual = torch.get_num_threads()
        torch.set_num_threads(1)
        # That is now the default for new threads too. Only another thread can undo that alone.
        undo = threading.Thread(target=torch.set_num_threads, args=(usual,))
        undo.start()
        undo.join()
    # Once a block of nearly 32 MiB has been freed, glibc keeps smaller ones for reuse. Otherwise
    # it hands each band's memory back to the kernel, and the next band faults it in again.
    torch.empty(33_000_000, dtype=torch.uint8)


def shared_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """As `map`. It waits only for workers that have begun, so a busy pool cannot block it."""
    results: dict[int, Result] = {}

    def compute(number: int, item: Item) -> None:
        results[number] = function(item)

    pieces = deque(partial(compute, *entry) for entry in enumerate(items))
    count, offers = len(pieces), []
    if crew := workers.get():
        pool, size = crew
        helping = torch.inference_mode()(_work_through)
        offers = [
            pool.submit(copy_context().run, helping, pieces) for _ in range(1, min(size, count))
        ]
    try:
        _work_through(pieces)
    finally:
        pieces.clear()  # an offer that stays in the pool's queue must not hold tensors
        taken = [offer for offer in offers if not offer.cancel()]
        wait(taken)
    for offer in taken:
        offer.result()
    return [results[number] for number in range(count)]


def _work_through(pieces: deque[partial[None]]) -> None:
    while True:
        try:
            piece = pieces.popleft()
        except IndexError:
            return
        piece()
