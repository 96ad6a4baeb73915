"""Run folds and resamples through joblib: on threads, or on whatever backend is active."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import joblib
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from shadowsift.native.threads import count_threads
from shadowsift.selector.progress import Progress

Tick = Callable[[], None]


class Job:
    """What all tasks of a fit share, with the table in `X`."""

    X: Any

    def __sizeof__(self) -> int:
        # Dask sends an argument to its workers once, not with every task, if it looks large.
        if sparse.issparse(self.X):
            return 12 * int(self.X.nnz)
        shape = self.X.shape if hasattr(self.X, "shape") else self.X.values.shape
        return 8 * int(shape[0] * shape[1])


class Workers:
    """The workers of one fit, and its progress bar.

    Every task runs on one core, so that its result does not depend on `n_jobs` or the backend.
    """

    def __init__(self, title: str, n_jobs: int | None, verbose: int = 0) -> None:
        self._title, self._n_jobs, self._verbose = title, n_jobs, verbose
        self._threads = count_threads(n_jobs)
        backend, _ = joblib.parallel.get_active_backend(prefer="threads")
        self._local = getattr(backend, "uses_threads", False)
        self._progress = Progress(title, None)
        self._lock = threading.Lock()
        self._done, self._stopped = 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._stopped = True
            self._progress.__exit__()

    @property
    def count(self) -> int:
        return self._threads if self._local else joblib.effective_n_jobs(self._n_jobs)

    def map(
        self, task: Callable[..., Any], job: Job, items: Sequence[Any], quick: bool = False
    ) -> list[Any]:
        """`task(job, item, tick)` for each item. A long task calls `tick()` after each fit.

        `quick` marks tasks so short that threads would only get in each other's way.
        """
        if not self._local:
            calls = (delayed(_run_elsewhere)(task, job, item) for item in items)
            return Parallel(self._n_jobs, prefer="threads")(calls)
        run = functools.partial(_run, task, job, tick=self.tick, config=get_config())
        with one_blas_thread():
            if quick or min(self._threads, len(items)) == 1:
                return [run(item) for item in items]
            # Three folds finish sooner sharing two cores than with one core idle for the third.
            share = self._n_jobs == -1 and len(items) < 2 * self._threads
            # Not scikit-learn's `delayed`: it resets the warning filters, which threads share.
            parallel = joblib.Parallel(len(items) if share else self._threads, prefer="threads")
            return parallel(joblib.delayed(run)(item) for item in items)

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


def _run_elsewhere(task: Callable[..., Any], job: Job, item: Any) -> Any:
    with one_blas_thread():
        return _run(task, job, item, lambda: None, {})


@functools.cache
def _pools(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)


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
