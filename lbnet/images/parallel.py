"""Work on several threads whose results are wanted in order. Quick to import."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

_THREADS = min(os.cpu_count() or 1, 8)


def in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], at_once: int = _THREADS
) -> Generator[Result]:
    """As `map`. Unlike an executor's, it takes an item only when a thread is free for it."""
    with ThreadPoolExecutor(at_once, "lbnet-part") as pool:
        futures = (pool.submit(function, item) for item in items)
        ahead = deque(islice(futures, at_once))
        while ahead:
            yield ahead.popleft().result()
            ahead.extend(islice(futures, 1))
