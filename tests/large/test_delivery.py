"""Data on its way to and from workers. Those here live in this process, so they start at once."""

import itertools
import time

import joblib
import pandas as pd
import pytest

from shadowsift import GreedyBoruta
from shadowsift.runtime import cluster


@pytest.fixture
def client(nearby_client):
    with joblib.parallel_config(backend="dask"):
        yield nearby_client


def break_delivery(worker, from_number, dies):
    """Make the worker drop the connection on which a parcel comes, as a killed process does."""
    receive, numbers = worker.handlers["plugin-add"], itertools.count()

    async def receive_or_fail(comm, **message):
        if next(numbers) < from_number:
            return await receive(**message)
        comm.abort()
        if dies:
            worker.batched_stream.abort()
        return None

    worker.handlers["plugin-add"] = receive_or_fail


def test_workers_that_die_during_the_delivery_change_nothing(client, mixed):
    expected = GreedyBoruta(random_state=0, n_jobs=1).fit(*mixed).summary()
    survivor, *doomed = client.cluster.workers.values()
    for number, worker in enumerate(doomed):
        break_delivery(worker, number, dies=True)
    found = GreedyBoruta(random_state=0).fit(*mixed).summary()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert list(client.nthreads()) == [survivor.address]
    assert "shadowsift" not in str(survivor.plugins)


def test_a_worker_that_lives_but_cannot_be_reached_is_not_tried_for_ever(client, mixed):
    break_delivery(client.cluster.workers[0], 0, dies=False)
    with pytest.raises(ConnectionError, match="Cannot send the data to the Dask workers"):
        GreedyBoruta().fit(*mixed)


def test_a_result_that_is_slow_to_come_arrives(client, monkeypatch):
    class Slow:
        def __reduce__(self):
            time.sleep(0.05)
            return int, (7,)

    def on_wait():
        assert time.monotonic() < deadline

    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.01)
    on_cluster, deadline = cluster.DaskExecutor(client), time.monotonic() + 30
    assert on_cluster.result(on_cluster.submit(Slow), on_wait) == 7
