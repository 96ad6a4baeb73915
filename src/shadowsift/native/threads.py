"""Run kernels on threads, in a fixed order, and stop them on Ctrl-C."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Self, TypeVar

import joblib
import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

_ALL_CORES = joblib.cpu_count()
_WAKE_SECONDS = 0.2


def count_threads(n_jobs: int | None) -> int:
    """`n_jobs` as scikit-learn reads it: None is 1, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if n_jobs == 0:
        raise ValueError("n_jobs=0 means no thread at all. Use -1 for every core, or a count.")
    if n_jobs > 0:
        return n_jobs
    # joblib sets this variable in its worker processes to their share of the cores.
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, (int(share) if share.isdigit() else _ALL_CORES) + 1 + n_jobs)


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


class Inline:
    """The interface of `Threads`, for work that is already on one of its threads."""

    count = 1

    def __init__(self, stop: np.ndarray | None = None) -> None:
        # A long kernel polls stop[0] and returns early once it is set.
        self.stop = np.zeros(1, np.uint8) if stop is None else stop

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        for item in items:
            if self.stop[0]:
                raise InterruptedError
            yield function(item)

    def run(self, function: Callable[[Item], object], items: Iterable[Item]) -> None:
        deque(self.map(function, items), maxlen=0)


class Threads(Inline):
    """A pool that lives for one `with` block, so that nothing is left over after a fork.

    The calling thread only waits, which keeps it free to receive Ctrl-C.
    """

    def __init__(self, n_jobs: int | None) -> None:
        super().__init__()
        self.count = count_threads(n_jobs)
        self._pool = ThreadPoolExecutor(self.count, thread_name_prefix="shadowsift")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop[0] = 1
        self._pool.shutdown(wait=False, cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in the order of `items`, with only a few of them waiting in memory."""
        futures = (self._pool.submit(function, item) for item in items)
        pending: deque[Future[Result]] = deque(islice(futures, 4 * self.count))
        while pending:
            result = _await(pending.popleft())
            pending.extend(islice(futures, 1))
            yield result


def _await(future: Future[Result]) -> Result:
    """In short waits, because on Windows Ctrl-C does not end a wait."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_WAKE_SECONDS)
    return future.result()
