"""Run folds and resamples on threads, or on the joblib backend that the caller has chosen."""

import functools
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import joblib
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from shadowsift.native.threads import Threads, count_threads
from shadowsift.selector.progress import Progress
from shadowsift.streaming.cluster import Cluster

Tick = Callable[[], None]


class Job:
    """What all tasks of a fit share, the table included. Tasks must leave it unchanged."""


class Workers:
    """The workers of one fit, and its progress bar.

    Every task runs on one core, so that its result does not depend on `n_jobs` or the backend.
    `n_jobs=1` stays in this process under any backend.
    """

    def __init__(self, title: str, n_jobs: int | None, verbose: int = 0) -> None:
        self._title, self._n_jobs, self._verbose = title, n_jobs, verbose
        self._threads = count_threads(n_jobs)
        self._backend, _ = joblib.parallel.get_active_backend(prefer="threads")
        self._is_dask, self._cluster = hasattr(self._backend, "client"), Cluster.active(n_jobs)
        on_threads = n_jobs == 1 or getattr(self._backend, "uses_threads", False)
        self._is_local = self._cluster is None and (on_threads or self._is_dask)
        self._cleanup = ExitStack()
        self._progress = Progress(title, None)
        self._lock = threading.Lock()
        self._done, self._stopped = 0, False

    def __enter__(self) -> Self:
        if self._is_dask:
            # A model that uses joblib itself would send its rows to the cluster with every fit.
            self._cleanup.enter_context(joblib.parallel_config("threading"))
        if self._cluster is not None:
            self._cleanup.enter_context(self._cluster)
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock, self._cleanup:
            self._stopped = True
            self._progress.__exit__()

    @property
    def count(self) -> int:
        if self._cluster is not None:
            return self._cluster.count_threads()
        return self._threads if self._is_local else self._backend.effective_n_jobs(self._n_jobs)

    def map(
        self, task: Callable[..., Any], job: Job, items: Sequence[Any], quick: bool = False
    ) -> list[Any]:
        """`task(job, item, tick)` for each item. A long task calls `tick()` after each fit.

        `quick` marks tasks so short that threads would only get in each other's way.
        """
        if self._cluster is not None:
            elsewhere = functools.partial(_run_elsewhere, task, config=get_config())
            results = []
            for result in self._cluster.map(elsewhere, job, items):
                results.append(result)
                self._progress.update(len(results), f"{len(results):,} of {len(items):,} tasks")
            return results
        if not self._is_local:
            calls = (delayed(_run_elsewhere)(task, job, item, {}) for item in items)
            return Parallel(self._n_jobs, self._backend)(calls)
        run = functools.partial(_run, task, job, tick=self.tick, config=get_config())
        with one_blas_thread():
            if quick or min(self._threads, len(items)) <= 1:
                return [run(item) for item in items]
            # Three folds finish sooner sharing two cores than with one core idle for the third.
            share = self._n_jobs == -1 and len(items) < 2 * self._threads
            # scikit-learn swaps the warning filters as it fits, which threads can leave undone.
            with (
                warnings.catch_warnings(),
                Threads(len(items) if share else self._threads) as threads,
            ):
                return list(threads.map(run, items))

    def tick(self) -> None:
        with self._lock:
            if self._stopped:  # by Ctrl-C, or by an error in another task
                raise InterruptedError
            self._done += 1
            self._progress.update(self._done, f"{self._done:,} fits")

    def say(self, message: str) -> None:
        if self._verbose:
            print(f"{self._title}: {message}", file=sys.stderr)


def _run(task: Callable[..., Any], job: Job, item: Any, tick: Tick, config: dict[str, Any]) -> Any:
    # Unlike that of BLAS, the limit of OpenMP belongs to the calling thread.
    with config_context(**config), _pools("openmp").limit(limits=1):
        return task(job, item, tick)


def _run_elsewhere(task: Callable[..., Any], job: Job, item: Any, config: dict[str, Any]) -> Any:
    with one_blas_thread(), joblib.parallel_config("threading"):
        return _run(task, job, item, lambda: None, config)


@functools.cache
def _pools(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    """Limit OpenMP and BLAS, which models such as scikit-learn's use without a parameter."""
    with ExitStack() as limits:
        for kind in ("openmp", "blas"):
            if kind == "blas" and count == 1:
                limits.enter_context(one_blas_thread())
            elif any(pool.num_threads > count for pool in _pools(kind).lib_controllers):
                limits.enter_context(_pools(kind).limit(limits=count))
        yield


_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so only the last thread to leave lifts it."""
    global _blas_users
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit.enter_context(_pools("blas").limit(limits=1))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()
