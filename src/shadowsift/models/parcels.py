"""Put a fit's data on every worker of a Dask cluster, once.

joblib would scatter it again for every batch of tasks, and to one worker, whose death would lose
it. The scheduler keeps a plugin, and gives it also to workers that join or restart later.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from distributed import Client, WorkerPlugin, get_worker
from distributed.utils import thread_state


class _Parcel(WorkerPlugin):
    def __init__(self, contents: Any) -> None:
        self.contents = contents


@contextmanager
def delivered(client: Client, contents: Any) -> Iterator[str]:
    """The name under which a task can `collect` the contents, until the block ends."""
    name = f"shadowsift-{uuid4().hex}"
    client.register_plugin(_Parcel(contents), name=name)
    try:
        yield name
    finally:
        client.unregister_worker_plugin(name)


def collect(name: str) -> Any:
    return get_worker().plugins[name].contents


def is_on_worker() -> bool:
    """Whether this is already a task on a cluster, such as one fit of a grid search."""
    return hasattr(thread_state, "execution_state")
