"""The one way to run work in parallel. Here it runs on threads; `backends` has other places.

Results come in the order of their items, and depend neither on the place nor on `n_jobs`.
"""

import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice, takewhile
from typing import Any, Self

import joblib
import numpy as np
from sklearn import config_context, get_config

from shadowsift.runtime.progress import Progress
from shadowsift.runtime.threads import at_most_threads, count_threads, one_blas_thread

type Tick = Callable[[], None]  # a long task calls it after each fit

QUICK_CELLS = 100_000  # on fewer, a linear fit is mostly Python, which threads cannot share
_WAKE_SECONDS = 0.2  # the longest that Ctrl-C goes unnoticed
_RESULTS_AHEAD = 4  # for each thread: enough to work past a slow item, few enough to hold


class Held[Value]:
    """A value that stays where it was made until it is asked for. This one is in this process."""

    def __init__(self, value: Value) -> None:
        self._value = value

    def get(self) -> Value:
        return self._value


class Executor:
    """Inside its `with` block it has threads, and the caller only waits, free to receive Ctrl-C.

    Outside one, work runs on the caller's thread. So no thread is left over after a fork.
    """

    def __init__(self, n_jobs: int | None = 1, title: str = "", verbose: int = 0) -> None:
        self.count = count_threads(n_jobs)  # of threads in this process
        self.stop = np.zeros(1, np.uint8)  # a long kernel polls stop[0], and returns once it is set
        self._n_jobs, self._title, self._verbose = n_jobs, title, verbose
        self._pool: ThreadPoolExecutor | None = None
        self._progress, self._lock, self._n_fits = Progress(title, None), threading.Lock(), 0

    def __enter__(self) -> Self:
        self._pool = ThreadPoolExecutor(self.count, thread_name_prefix="shadowsift")
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self.stop[0] = 1
            self._progress.__exit__()
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """A job that takes its executor to another process has one thread there."""
        return Executor, ()

    @property
    def capacity(self) -> int:
        """How many tasks run at once."""
        return self.count

    def inline(self) -> Executor:
        """For work that is already on one of the threads, or too short to be worth one."""
        inner = Executor()
        inner.stop = self.stop
        return inner

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """`function(item)` for each item, always in this process."""
        if self._pool is None:
            for item in items:
                if self.stop[0]:
                    raise InterruptedError
                yield function(item)
            return
        futures = (self._pool.submit(function, item) for item in items)
        pending: deque[Future[Result]] = deque(islice(futures, _RESULTS_AHEAD * self.count))
        while pending:
            result = _await(pending.popleft())
            pending.extend(islice(futures, 1))
            yield result

    def run[Item](self, function: Callable[[Item], object], items: Iterable[Item]) -> None:
        deque(self.map(function, items), maxlen=0)

    @contextmanager
    def meanwhile[Item, Result](
        self, task: Callable[[Item, Executor], Result], items: Iterable[Item]
    ) -> Iterator[list[Result]]:
        """The results for the first items, as many as a spare thread gets to during the block."""
        results: list[Result] = []
        is_over = threading.Event()

        def work() -> None:
            for item in takewhile(lambda _: not is_over.is_set(), items):
                results.append(task(item, self.inline()))

        job = self._pool.submit(work) if self._pool is not None and self.count > 1 else None
        try:
            yield results
        finally:
            is_over.set()
        if job is not None:
            _await(job)

    def spread[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item, Executor], Result],
        shared: Shared,
        items: Iterable[Item],
        side_by_side: bool = True,
    ) -> Iterator[Result]:
        """`task(shared, item, threads)` for each item. Tasks must leave `shared` unchanged.

        Unless `side_by_side`, the tasks of one process take turns, each with all its threads.
        """
        if side_by_side:
            return self.map(lambda item: task(shared, item, self.inline()), items)
        return (task(shared, item, self) for item in items)

    def fit_each[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item, Tick], Result],
        shared: Shared,
        items: Sequence[Item],
        quick: bool = False,
    ) -> list[Result]:
        """As `spread`, for tasks that fit models. Each has one core, so that it rounds alike.

        `quick` marks tasks so short that threads would only get in each other's way.
        """
        fit = partial(_on_one_core, task, get_config(), shared, self.tick)
        with one_blas_thread():
            if quick or min(self.count, len(items)) <= 1:
                return [fit(item) for item in items]
            # Three folds finish sooner sharing two cores than with one core idle for the third.
            share = self._n_jobs == -1 and len(items) < 2 * self.count
            # scikit-learn swaps the warning filters as it fits, which threads can leave undone.
            with warnings.catch_warnings(), Executor(len(items) if share else self.count) as own:
                return list(own.map(fit, items))

    def tick(self) -> None:
        with self._lock:
            if self.stop[0]:  # by Ctrl-C, or by an error in another task
                raise InterruptedError
            self._n_fits += 1
            self._progress.update(self._n_fits, f"{self._n_fits:,} fits")

    def say(self, message: str) -> None:
        if self._verbose:
            print(f"{self._title}: {message}", file=sys.stderr)


def fit_elsewhere[Shared, Item, Result](
    task: Callable[[Shared, Item, Tick], Result],
    config: dict[str, Any],
    shared: Shared,
    item: Item,
    threads: Executor | None = None,
) -> Result:
    """A task of `fit_each` in another process, under the caller's scikit-learn `config`."""
    with joblib.parallel_config("threading"):  # for a model that uses joblib itself
        return _on_one_core(task, config, shared, lambda: None, item)


def _on_one_core[Shared, Item, Result](
    task: Callable[[Shared, Item, Tick], Result],
    config: dict[str, Any],
    shared: Shared,
    tick: Tick,
    item: Item,
) -> Result:
    with config_context(**config), at_most_threads(1):
        return task(shared, item, tick)


def _await[Result](future: Future[Result]) -> Result:
    """In short waits, because on Windows Ctrl-C does not end a wait."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_WAKE_SECONDS)
    return future.result()
