"""The executor on a Dask cluster, whose workers receive a fit's data once, or keep its blocks."""

import asyncio
import concurrent.futures
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, cycle, islice, repeat
from typing import TYPE_CHECKING, Any

import joblib
from sklearn import get_config

from shadowsift.runtime import limits
from shadowsift.runtime.executor import Executor, Held, Tick, fit_elsewhere
from shadowsift.runtime.progress import Progress
from shadowsift.wording import count_of

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from distributed import Client, Future

CONNECT_SECONDS = 5  # a scheduler that runs answers at once
WORKER_SECONDS = 30  # how long a cluster may be without any worker
_POLL_SECONDS = 0.5  # how often the progress bar moves, and the workers are counted
_SPARE_TASKS = 100  # for workers that join later, and to work past a slow task
_USABLE_MEMORY = 0.8  # of its limit; beyond that, a Dask worker pauses
_LIBRARIES = 3.5e8  # bytes that a worker needs before it has any data
_ROOM_TO_MOVE = 4 / 3  # times its share of the codes, for a block on its way in or out
_MOST_WAITERS = 32  # each holds the shuffles of a round
_filters_lock = threading.Lock()


class HeldByWorker[Value](Held[Value]):
    """Dask makes the value again if its worker dies."""

    def __init__(self, cluster: DaskExecutor, future: "Future") -> None:
        self._cluster, self._future = cluster, future

    def get(self) -> Value:
        return self._cluster.result(self._future)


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

    def again(self, n_jobs: int | None) -> DaskExecutor:
        """Another executor on this cluster, for a `with` block of its own."""
        return DaskExecutor(self.client, self.task_options, n_jobs)

    @property
    def capacity(self) -> int:
        """The threads of all workers, or 1 while there are none: some clusters grow on demand."""
        return max(self._count_threads(), 1)

    def spread[Shared, Item, Result](
        self,
        task: Callable[[Shared, Item, Executor], Result],
        shared: Shared,
        items: Iterable[Item],
        side_by_side: bool = True,
    ) -> Iterator[Result]:
        """Tasks that have not started are dropped when the iterator is."""
        parcel = self._deliver(shared)
        futures = (self.submit(partial(_call_with_parcel, task, item, parcel)) for item in items)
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
        for result in self.spread(partial(fit_elsewhere, task, get_config()), shared, items):
            results.append(result)
            self._progress.update(len(results), f"{len(results):,} of {len(items):,} tasks")
        return results

    def require_binned(self, n_rows: int, n_columns: int) -> None:
        """Refuse a table whose codes the workers could not hold between them."""
        n_bytes = n_rows * limits.WORKING_BYTES_PER_ROW
        limits.require_memory(n_bytes, f"Selecting on {n_rows:,} rows", "Select on a sample.")
        self.result(self.submit(int))  # the first worker may be on its way
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        n_threads = sum(worker["nthreads"] for worker in workers)
        for worker in workers:
            share = _ROOM_TO_MOVE * n_rows * n_columns * worker["nthreads"] / n_threads
            needed, usable = share + n_bytes + _LIBRARIES, _USABLE_MEMORY * worker["memory_limit"]
            if needed > usable > 0:
                raise MemoryError(
                    f"The cluster is too small for {n_rows:,} rows of {n_columns:,} columns. With "
                    f"{count_of(len(workers), 'worker')}, one needs about {needed / 1e9:.2f} GB "
                    f"and can use {usable / 1e9:.2f} GB. Add workers, raise their --memory-limit, "
                    "leave out columns, or select on a sample of the rows."
                )

    def submit(
        self, function: Callable[..., object], *futures: "Future", near: Sequence[str] = ()
    ) -> "Future":
        """The future of a call on a worker. Dask repeats the call if its result is lost."""
        placing = {"workers": [*near], "allow_other_workers": True} if near else {}
        with _quietly():
            return self.client.submit(function, *futures, pure=False, **placing | self.task_options)

    def submit_beside(
        self, job: Callable[..., object], blocks: list["Future"], arguments: list[tuple[Any, ...]]
    ) -> list[tuple[list[int], "Future"]]:
        """Lists of `job(block, *own)`, made where the blocks are, each after its blocks' places.

        A task is dear, so each thread gets one for all its blocks. The job itself is sent once.
        """
        holders, threads = self._ask(self.client.who_has, blocks), self._ask(self.client.nthreads)
        by_worker: dict[tuple[str, ...], list[int]] = {}
        for at, block in enumerate(blocks):
            by_worker.setdefault(tuple(sorted(holders[block.key])[:1]), []).append(at)
        sent, tasks = self.submit(partial(_same, job)), []
        for near, held in by_worker.items():
            count = threads.get(near[0], 1) if near else len(held)  # or they are still being made
            for own in filter(None, (held[first::count] for first in range(count))):
                call = partial(_do, [arguments[at] for at in own])
                tasks.append((own, self.submit(call, sent, *(blocks[at] for at in own), near=near)))
        return tasks

    def deal(
        self, calls: Sequence[Callable[..., object]], futures: Iterable[Sequence["Future"]] = ()
    ) -> list["Future"]:
        """Calls whose results are to stay, on all threads in turn, each with its `futures`."""
        seats = [
            [name] for name, count in self._ask(self.client.nthreads).items() for _ in range(count)
        ]
        jobs = zip(calls, chain(futures, repeat(())), cycle(seats or [[]]), strict=False)
        return [self.submit(call, *own, near=seat) for call, own, seat in jobs]

    def start(self, graphs: Sequence[Sequence["Delayed"]]) -> list[list["Future"]]:
        """Compute them all together, so that what they share is computed once."""
        with _quietly():
            futures = iter(self.client.compute([*chain(*graphs)], optimize_graph=False))
        return [[*islice(futures, len(own))] for own in graphs]

    def results(self, futures: Sequence["Future"], title: str = "") -> list[Any]:
        """With a `title`, a long wait shows a progress bar."""
        found: list[Any] = []
        with Progress(title, len(futures), enabled=bool(title)) as progress:
            for future in futures:
                found.append(
                    self.result(future, lambda: progress.update(len(found), "on the cluster"))
                )
        return found

    def result(self, future: "Future", on_wait: Callable[[], None] = lambda: None) -> Any:
        """Wait for a future, but not for ever on a cluster that cannot work."""
        from distributed import KilledWorker

        # Dask fetches the results of all waiting threads together, and a timeout of one would break
        # that off for all. So the fetching has no timeout, and a thread of its own.
        outcome, last_seen = concurrent.futures.Future[Any](), time.monotonic()
        threading.Thread(target=_fetch, args=(future, outcome), daemon=True).start()
        try:
            while not concurrent.futures.wait([outcome], _POLL_SECONDS).done:
                on_wait()
                if self._count_threads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen > WORKER_SECONDS:
                    raise ConnectionError(
                        f"The Dask cluster has had no worker for {WORKER_SECONDS:g} seconds. Start "
                        "one with `dask worker ADDRESS`."
                    )
        except BaseException:
            future.release()  # which drops the task, and ends the thread
            raise
        try:
            return outcome.result()
        except KilledWorker:
            raise MemoryError(
                "Every Dask worker that tried one task died, most likely for lack of memory. "
                "Raise their --memory-limit, or use fewer rows or columns."
            ) from None
        except concurrent.futures.CancelledError as error:
            raise _lost(error) from None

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
        return sum(self._ask(self.client.nthreads).values())

    def _ask(self, question: Callable[..., Any], *arguments: object) -> Any:
        try:
            return question(*arguments)
        except (OSError, RuntimeError) as error:
            raise _lost(error) from None


def count_waiters(n_jobs: int | None, cluster: DaskExecutor | None) -> int | None:
    """Threads enough to keep the cluster that holds a table busy, if each waits for a task."""
    return n_jobs if cluster is None else min(2 * cluster.capacity, _MOST_WAITERS)


@contextmanager
def _quietly() -> Iterator[None]:
    """A target of many rows makes a large task. Threads share the filters, so take turns."""
    with _filters_lock, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _fetch(future: "Future", outcome: concurrent.futures.Future[Any]) -> None:
    try:
        outcome.set_result(future.result())
    except BaseException as error:
        outcome.set_exception(error)


def _same[Value](value: Value) -> Value:
    return value


def _do(arguments: list[tuple[Any, ...]], job: Callable[..., object], *blocks: object) -> object:
    return [job(block, *own) for block, own in zip(blocks, arguments, strict=True)]


def _lost(error: BaseException) -> ConnectionError:
    return ConnectionError(f"Lost the Dask scheduler. Start it again, and see its log. ({error})")


def _call_with_parcel[Item, Result](
    task: Callable[[Any, Item, Executor], Result], item: Item, parcel: str
) -> Result:
    from shadowsift.runtime.parcels import contents_of

    with joblib.parallel_config("threading"):  # for a model that uses joblib itself
        return task(contents_of(parcel), item, Executor())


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
