"""Run tasks on a Dask cluster, whose workers each receive the shared data once."""

import asyncio
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from typing import Any, Self

import joblib
import numpy as np

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # how long a cluster may be without any worker
_POLL_SECONDS = 0.5
_SPARE_TASKS = 100  # for workers that join later, and to work past a slow task
_USABLE_MEMORY = 0.8  # of its limit; beyond that, a Dask worker pauses


class Cluster:
    """Data that `map` has sent stays on the workers until the `with` block ends."""

    def __init__(self, client: Any, options: dict[str, Any] | None = None) -> None:
        self.client = client
        self._options = options or {}  # for each task, such as `resources`
        self._parcels: dict[int, tuple[Any, str]] = {}  # holding an object keeps its id from reuse
        self._cleanup = ExitStack()

    @classmethod
    def active(cls, n_jobs: int | None = -1) -> "Cluster | None":
        """That of joblib's Dask backend; none for one job, or for what is already a task."""
        backend, _ = joblib.parallel.get_active_backend()
        if n_jobs == 1 or not hasattr(backend, "client"):
            return None
        from shadowsift.streaming.parcels import is_on_worker

        return None if is_on_worker() else cls(backend.client, backend.submit_kwargs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._parcels.clear()
        self._cleanup.close()

    def count_threads(self) -> int:
        """Those of all workers, or 1 while there are none: some clusters grow on demand."""
        return max(self._count_threads(), 1)

    def require_memory(self, n_bytes: int, purpose: str) -> None:
        """Refuse what a worker has no room for."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        least = min((w["memory_limit"] for w in workers if w["memory_limit"]), default=np.inf)
        if n_bytes > _USABLE_MEMORY * least:
            raise MemoryError(
                f"{purpose} needs about {n_bytes / 1e9:.2f} GB on one worker, and a worker can "
                f"use {_USABLE_MEMORY * least / 1e9:.2f} GB. Start fewer workers with a higher "
                "--memory-limit, leave out columns, or select on a sample of the rows."
            )

    def submit(self, function: Callable[..., Any], *futures: Any) -> Any:
        """The future of a call on a worker. Dask repeats the call if its result is lost."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # a target of many rows
            return self.client.submit(function, *futures, pure=False, **self._options)

    def result(self, future: Any, on_wait: Callable[[], None] = lambda: None) -> Any:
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

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any]
    ) -> Iterator[Any]:
        """`function(shared, item)` for each item, in order. `shared` may be a future.

        Tasks that have not started are dropped when the iterator is.
        """
        from distributed import Future

        from shadowsift.streaming import parcels

        if isinstance(shared, Future):
            futures = (self.submit(partial(_call, function, x), shared) for x in items)
        else:
            task = partial(parcels.call_with, self._deliver(shared), function)
            futures = (self.submit(partial(task, item)) for item in items)
        pending = deque(islice(futures, _SPARE_TASKS + 2 * self.count_threads()))
        while pending:
            yield self.result(pending.popleft())
            pending.extend(islice(futures, 1))

    def _deliver(self, shared: Any) -> str:
        """The name of the parcel in which the workers have `shared`."""
        from shadowsift.streaming import parcels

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


def _call(function: Callable[[Any, Any], Any], item: Any, shared: Any) -> Any:
    return function(shared, item)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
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
        yield Cluster(client)
