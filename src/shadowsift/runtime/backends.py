"""Choose where work runs: as `joblib.parallel_config` says."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import joblib
from sklearn import get_config

from shadowsift.runtime.cluster import DaskExecutor
from shadowsift.runtime.executor import Executor, Tick, fit_elsewhere


@contextmanager
def start_executor(
    n_jobs: int | None, title: str = "", verbose: int = 0, holder: DaskExecutor | None = None
) -> Iterator[Executor]:
    """One job, and what is already a task on a cluster, stay in this process under any backend.

    So does work on a table whose codes a cluster holds: only this process can reach them all.
    """
    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    is_dask, options = hasattr(backend, "client"), (n_jobs, title, verbose)
    executor: Executor
    stays = n_jobs == 1 or holder is not None or (is_dask and _is_on_worker())
    if stays or getattr(backend, "uses_threads", False):
        executor = Executor(*options)
    elif is_dask:
        executor = DaskExecutor(backend.client, backend.submit_kwargs, *options)
    else:
        executor = _ProcessExecutor(*options)
    # A model that uses joblib itself would send its rows to the cluster with every fit.
    with joblib.parallel_config("threading") if is_dask else nullcontext(), executor:
        yield executor


def find_cluster() -> DaskExecutor | None:
    """For a Dask data frame: joblib's cluster, or that of the current client."""
    backend, _ = joblib.parallel.get_active_backend()
    try:
        from distributed import get_client

        if hasattr(backend, "client") and not _is_on_worker():
            return DaskExecutor(backend.client, backend.submit_kwargs)
        return DaskExecutor(get_client())
    except ImportError, ValueError:
        return None


class _ProcessExecutor(Executor):
    """Only fits go to joblib's processes. Kernels release the GIL, and gain nothing by them."""

    @property
    def capacity(self) -> int:
        return int(joblib.effective_n_jobs(self._n_jobs or 1))

    def fit_each[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item, Tick], Result],
        shared: Shared,
        items: Sequence[Item],
        quick: bool = False,
    ) -> list[Result]:
        from sklearn.utils.parallel import Parallel, delayed  # these pass on the warning filters

        calls = (delayed(fit_elsewhere)(task, get_config(), shared, item) for item in items)
        return Parallel(self._n_jobs)(calls)


def _is_on_worker() -> bool:
    """Whether this is already a task on a cluster, such as one fit of a grid search."""
    from distributed.utils import thread_state

    return hasattr(thread_state, "execution_state")
