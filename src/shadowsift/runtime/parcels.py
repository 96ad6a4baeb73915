"""Put a fit's data on every worker of a Dask cluster, once.

joblib would scatter it again for every batch of tasks, and to one worker, whose death would lose
it. The scheduler keeps a plugin, and gives it also to workers that join or restart later.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from distributed import Client, WorkerPlugin, get_worker

_UNEXPLAINED_FAILURES = 3  # with no worker gone; one may be a death that is not yet noticed
_NOTICE_SECONDS = 0.2  # for the scheduler to notice a death


class _Parcel(WorkerPlugin):
    def __init__(self, contents: object) -> None:
        self.contents = contents


@contextmanager
def delivered(client: Client, contents: object) -> Iterator[str]:
    """The name under which tasks find the contents, until the block ends."""
    name = f"shadowsift-{uuid4().hex}"
    try:
        _deliver(client, _Parcel(contents), name)
        yield name
    finally:
        # A worker or a scheduler that has gone holds nothing, nor does one that is just starting.
        with suppress(OSError, KeyError, ValueError, RuntimeError):
            client.unregister_worker_plugin(name)


def _deliver(client: Client, parcel: _Parcel, name: str) -> None:
    """One worker's death fails the call for all, so it is repeated as often as workers die."""
    n_unexplained = 0
    while True:
        workers = set(client.nthreads())
        try:
            client.register_plugin(parcel, name=name)
            return
        except OSError:
            time.sleep(_NOTICE_SECONDS)
            if workers.issubset(client.nthreads()):
                n_unexplained += 1
            if n_unexplained == _UNEXPLAINED_FAILURES:
                raise


def contents_of(name: str) -> Any:
    """On a worker."""
    parcel = get_worker().plugins[name]
    assert isinstance(parcel, _Parcel)
    return parcel.contents
