"""Run tasks on a Dask cluster, whose workers each receive the shared data once."""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

import joblib

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # how long a cluster may be without any worker
_POLL_SECONDS = 0.5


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
        return max(sum(self.client.nthreads().values()), 1)

    def submit(self, function: Callable[..., Any], *futures: Any) -> Any:
        """The future of a call on a worker. Dask repeats the call if its result is lost."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # a target of many rows
            return self.client.submit(function, *futures, pure=False, **self._options)

    def result(self, future: Any, on_wait: Callable[[], None] = lambda: None) -> Any:
        """Wait for a future, but not for ever on a cluster that cannot work."""
        from distributed import KilledWorker

        last_seen = time.monotonic()
        while True:
            try:
                return future.result(_POLL_SECONDS)
            except TimeoutError:
                if future.status == "error":  # the task's own
                    raise
            except KilledWorker:
                raise MemoryError(
                    "Every Dask worker that tried one task died, most likely for lack of memory. "
                    "Raise their --memory-limit, or use fewer rows or columns."
                ) from None
            except CancelledError as error:
                raise ConnectionError(f"The Dask scheduler dropped the work: {error}") from None
            on_wait()
            if self.client.status == "running" and self.client.nthreads():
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
            futures = deque(self.submit(partial(_call, function, x), shared) for x in items)
        else:
            if id(shared) not in self._parcels:
                name = self._cleanup.enter_context(parcels.delivered(self.client, shared))
                self._parcels[id(shared)] = shared, name
            task = partial(parcels.call_with, self._parcels[id(shared)][1], function)
            futures = deque(self.submit(partial(task, item)) for item in items)
        while futures:
            yield self.result(futures.popleft())


def _call(function: Callable[[Any, Any], Any], item: Any, shared: Any) -> Any:
    return function(shared, item)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Send all work within the block to the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install 'shadowsift[dask]'.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one with `dask "
            "scheduler`, and give the address that it prints, such as tcp://HOST:8786."
        ) from None
    with client, joblib.parallel_config(backend="dask", client=client):
        yield Cluster(client)
