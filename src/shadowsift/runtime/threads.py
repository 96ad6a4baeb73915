"""How many threads to use, also in the pools of OpenMP and BLAS."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import joblib
from threadpoolctl import ThreadpoolController

_ALL_CORES = joblib.cpu_count()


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


@functools.cache
def _pools(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    """Limit OpenMP and BLAS, which models such as scikit-learn's use without a parameter."""
    with ExitStack() as limits:
        for kind in ("openmp", "blas"):  # the limit of OpenMP belongs to the calling thread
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
