"""The executor on a Dask cluster, whose workers each receive the shared data once."""

import asyncio
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
from sklearn import get_config

from shadowsift.runtime import limits
from shadowsift.runtime.executor import Executor, Held, Tick, fit_elsewhere
from shadowsift.runtime.progress import Progress

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from distributed import Client, Future

CONNECT_SECONDS = 5  # a scheduler that runs answers at once
WORKER_SECONDS = 30  # how long a cluster may be without any worker
_POLL_SECONDS = 0.5  # how often the progress bar moves, and the workers are counted
_SPARE_TASKS = 100  # for workers that join later, and to work past a slow task
_USABLE_MEMORY = 0.8  # of its limit; beyond that, a Dask worker pauses


class HeldByWorker[Shared](Held[Shared]):
    """Dask makes the value again if its worker dies."""

    handle: Any  # its future

    def __init__(self, executor: DaskExecutor, future: "Future") -> None:
        self.executor, self.handle = executor, future

    def then[Result](self, function: Callable[[Shared], Result]) -> HeldByWorker[Result]:
        return HeldByWorker(self.executor, self.executor.submit(function, self.handle))

    def get(self, title: str = "") -> Shared:
        with Progress(title, None, enabled=bool(title)) as progress:
            return self.executor.result(self.handle, lambda: progress.update(0, "on the cluster"))


class DaskExecutor(Executor):
    """Data that was sent for `spread` or `fit_each` stays on the workers until the block ends."""

    def __init__(
        self,
        client: "Client",
        task_options: dict[str, Any] | None = None,  # such as `resources`
        n_jobs: int | None = 1,
        title: str = "",
        verbose: int = 0,
    ) -> None:
        super().__init__(n_jobs, title, verbose)
        self.client, self.task_options = client, task_options or {}
        self._parcels: dict[int, tuple[object, str]] = {}  # a held object's id is not used again
        self._cleanup = ExitStack()

    def __exit__(self, *error: object) -> None:
        with self._cleanup:
            self._parcels.clear()
            super().__exit__(*error)

    @property
    def capacity(self) -> int:
        """The threads of all workers, or 1 while there are none: some clusters grow on demand."""
        return max(self._count_threads(), 1)

    def spread[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item, Executor], Result],
        shared: Held[Shared],
        items: Iterable[Item],
        side_by_side: bool = True,
    ) -> Iterator[Result]:
        """Tasks that have not started are dropped when the iterator is."""
        if isinstance(shared, HeldByWorker):
            futures = (self.submit(partial(_call, task, item), shared.handle) for item in items)
        else:
            parcel = self._deliver(shared.get())
            futures = (self.submit(partial(_call_with_parcel, task, x, parcel)) for x in items)
        pending = deque(islice(futures, _SPARE_TASKS + 2 * self.capacity))
        while pending:
            yield self.result(pending.popleft())
            pending.extend(islice(futures, 1))

    def fit_each[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item, Tick], Result],
        shared: Shared,
        items: Sequence[Item],
        quick: bool = False,
    ) -> list[Result]:
        results = []
        for result in self.spread(partial(fit_elsewhere, task, get_config()), Held(shared), items):
            results.append(result)
            self._progress.update(len(results), f"{len(results):,} of {len(items):,} tasks")
        return results

    def compute(self, graph: "Delayed") -> HeldByWorker[Any]:
        return HeldByWorker(self, self.client.compute(graph))

    def require_binned(self, n_rows: int, n_columns: int) -> None:
        n_bytes = n_rows * (2 * n_columns + limits.WORKING_BYTES_PER_ROW)  # the parts and the whole
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        least = min((w["memory_limit"] for w in workers if w["memory_limit"]), default=np.inf)
        if n_bytes > _USABLE_MEMORY * least:
            raise MemoryError(
                f"Binning {n_rows:,} rows of {n_columns:,} columns needs about {n_bytes / 1e9:.2f} "
                f"GB on one worker, and a worker can use {_USABLE_MEMORY * least / 1e9:.2f} GB. "
                "Start fewer workers with a higher --memory-limit, leave out columns, or select on "
                "a sample of the rows."
            )

    def submit(self, function: Callable[..., object], *futures: "Future") -> "Future":
        """The future of a call on a worker. Dask repeats the call if its result is lost."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # a target of many rows
            return self.client.submit(function, *futures, pure=False, **self.task_options)

    def result(self, future: "Future", on_wait: Callable[[], None] = lambda: None) -> Any:
        """Wait for a future, but not for ever on a cluster that cannot work."""
        from distributed import KilledWorker

        last_seen, patience = time.monotonic(), _POLL_SECONDS
        while True:
            try:
                return future.result(patience)
            except TimeoutError:
                if future.status == "error":  # the task's own
                    raise
                # A timeout also breaks off the transfer of a result, which must then start anew.
                patience = 8 * patience if future.done() else _POLL_SECONDS
            except KilledWorker:
                raise MemoryError(
                    "Every Dask worker that tried one task died, most likely for lack of memory. "
                    "Raise their --memory-limit, or use fewer rows or columns."
                ) from None
            except CancelledError as error:
                raise _lost(error) from None
            on_wait()
            if self._count_threads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > WORKER_SECONDS:
                raise ConnectionError(
                    f"The Dask cluster has had no worker for {WORKER_SECONDS:g} seconds. Start "
                    "one with `dask worker ADDRESS`."
                )

    def _deliver(self, shared: object) -> str:
        """The name of the parcel in which the workers have `shared`."""
        from shadowsift.runtime import parcels

        if id(shared) not in self._parcels:
            try:
                name = self._cleanup.enter_context(parcels.delivered(self.client, shared))
            except OSError as error:
                raise ConnectionError(
                    "Cannot send the data to the Dask workers. Check that the scheduler runs and "
                    f"can reach them all, and see its log. ({error})"
                ) from None
            self._parcels[id(shared)] = shared, name
        return self._parcels[id(shared)][1]

    def _count_threads(self) -> int:
        try:
            return sum(self.client.nthreads().values())
        except (OSError, RuntimeError) as error:
            raise _lost(error) from None


def _lost(error: BaseException) -> ConnectionError:
    return ConnectionError(f"Lost the Dask scheduler. Start it again, and see its log. ({error})")


def _call[Shared, Item, Result](
    task: Callable[[Shared, Item, Executor], Result], item: Item, shared: Shared
) -> Result:
    with joblib.parallel_config("threading"):  # for a model that uses joblib itself
        return task(shared, item, Executor())


def _call_with_parcel[Item, Result](
    task: Callable[[Any, Item, Executor], Result], item: Item, parcel: str
) -> Result:
    from shadowsift.runtime.parcels import contents_of

    return _call(task, item, contents_of(parcel))


@contextmanager
def connect(address: str) -> Iterator[DaskExecutor]:
    """Send all work within the block to the scheduler at `address`."""
    try:
        from distributed import Client, rpc
    except ImportError:
        raise ValueError(
            "--scheduler needs Dask: run pip install '.[dask]' in the clone."
        ) from None

    async def knock() -> None:
        async with asyncio.timeout(CONNECT_SECONDS), rpc(address) as scheduler:
            await scheduler.identity()

    try:
        # A client would wait for ever on a port that is open but silent, such as the dashboard's.
        asyncio.run(knock())
    except (OSError, ValueError) as error:
        cause = str(error) or f"no answer in {CONNECT_SECONDS:g} seconds"
        raise ConnectionError(
            f"Cannot reach a Dask scheduler at {address}: {cause}. Start one with `dask "
            "scheduler`, and give the address that it prints, such as tcp://HOST:8786."
        ) from None
    with Client(address) as client, joblib.parallel_config(backend="dask", client=client):
        found = client.get_versions(packages=["shadowsift"])
        for name, machine in {address: found["scheduler"], **found["workers"]}.items():
            if machine["packages"]["shadowsift"] != found["client"]["packages"]["shadowsift"]:
                raise ValueError(
                    f"{name} does not have this version of shadowsift. Install it on the "
                    "scheduler and on every worker."
                )
        yield DaskExecutor(client)
