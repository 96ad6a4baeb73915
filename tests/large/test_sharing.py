"""A table that workers share by columns. They live in this process, so they start at once."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from shadowsift import CalibratedBoruta, CorrelationFilter, Forest, GreedyBoruta, MutualInfoFilter
from shadowsift.boruta import evidence
from shadowsift.boruta.rounds import Record
from shadowsift.runtime import cluster
from shadowsift.stats import pair_search
from shadowsift.stats.association import measures
from shadowsift.table.streamed import frames, partitions
from shadowsift.trees import samples

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")


def assert_as_without_cluster(selector, X, y):
    frame = dd.from_pandas(X, 3)
    found = clone(selector).fit(frame, y).summary()
    with (
        mock.patch.object(frames, "find_cluster", return_value=None),
        dask.config.set(scheduler="sync"),
    ):
        expected = clone(selector).fit(frame, y).summary()
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)


def test_each_worker_holds_its_share_and_any_cells_can_be_fetched(nearby_client):
    cells = np.random.default_rng(0).integers(200, size=(30, 1000))
    table, _ = frames.bin_frame(dd.from_pandas(pd.DataFrame(cells.T), 4), [], "auto")
    np.testing.assert_array_equal(table.cells(np.arange(30)), cells)
    columns, rows = np.array([29, 3, 4, 3]), np.array([999, 5, 5])
    np.testing.assert_array_equal(
        table[:, columns].cells(np.arange(4), rows), cells[columns][:, rows]
    )
    holders = nearby_client.who_has(table.values.codes.blocks).values()
    assert pd.Series([*holders]).explode().value_counts().max() < len(holders) / 2


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_are_summed_on_the_workers(method, nearby_client, mixed, monkeypatch):
    monkeypatch.setattr(measures, "_BLOCK_CELLS", 1)
    X = mixed[0][["signal", "noise", "holey", "count", "flag"]]
    X = X.assign(twin=X["holey"] + X["signal"] / 5)
    selector = CorrelationFilter(method=method, target_threshold=0.001)
    loaded = clone(selector).fit(X, mixed[1])
    assert (loaded.partners_ >= 0).sum() == 1
    shared = clone(selector).fit(dd.from_pandas(X, 3), mixed[1])
    np.testing.assert_allclose(shared.target_correlations_, loaded.target_correlations_, atol=0.005)
    assert_as_without_cluster(selector, X, mixed[1])


def test_coarser_bins_and_row_trees_on_samples_of_a_tall_table(nearby_client, mixed, monkeypatch):
    monkeypatch.setattr(samples, "MAX_UNSAMPLED_ROWS", 1000)
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 1000)
    forest = Forest(splitter="best", max_bins=8)
    selector = GreedyBoruta(forest, n_estimators=6, alpha=0.4, random_state=0)
    assert_as_without_cluster(selector, *mixed)


def test_copied_rows_are_left_out_on_the_workers(nearby_client, mixed):
    rows = np.append(np.arange(1000), np.arange(500))
    X, y = (own.iloc[rows].reset_index(drop=True) for own in mixed)
    assert "copied" in MutualInfoFilter().fit(X, y).dependence_
    assert_as_without_cluster(MutualInfoFilter(), X, y)


def test_a_frame_of_few_columns_from_many_files(mixed, tmp_path):
    X, y = mixed[0][["signal", "noise", "holey", "count"]], mixed[1]
    dd.from_pandas(X.assign(y=y), 6).to_parquet(tmp_path)
    frame, selector = dd.read_parquet(tmp_path), MutualInfoFilter()
    found = selector.fit(frame[X.columns.tolist()], frame["y"]).scores_
    np.testing.assert_allclose(found, clone(selector).fit(X, y).scores_)


@pytest.mark.slow
def test_a_death_at_every_stage_changes_nothing(nearby_client, mixed, monkeypatch):
    frame, selector = dd.from_pandas(mixed[0], 3), CalibratedBoruta(random_state=0)
    monkeypatch.setattr(pair_search, "_TASK_WORDS", 1000)
    expected = clone(selector).fit(frame, mixed[1]).summary()
    _, *doomed = nearby_client.cluster.workers.values()

    def die_before(owner, name):
        def call(*arguments, **options):
            monkeypatch.setattr(owner, name, original)
            worker = doomed.pop()
            worker.loop.add_callback(worker.batched_stream.abort)
            return original(*arguments, **options)

        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, call)

    die_before(partitions, "share")
    die_before(evidence, "examine_columns")
    die_before(evidence.pairs, "choose_partners")
    die_before(Record, "add")
    found = selector.fit(frame, mixed[1]).summary()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert (doomed, len(nearby_client.nthreads())) == ([], 1)


def test_threads_that_wait_at_once_outlast_a_slow_transfer(nearby_client, monkeypatch):
    """Dask fetches their results together, so one that gave up would break off the others'."""
    gather = nearby_client._gather_remote

    async def slowly(*arguments):
        await asyncio.sleep(0.3)
        return await gather(*arguments)

    def fetch(number):
        time.sleep(0.03 * number)
        return workers.result(futures[number])

    workers = cluster.DaskExecutor(nearby_client)
    futures = [workers.submit(partial(int, number)) for number in range(4)]
    workers.results(futures)
    monkeypatch.setattr(nearby_client, "_gather_remote", slowly)
    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.1)
    with ThreadPoolExecutor(4) as threads:
        assert [*threads.map(fetch, range(4))] == [0, 1, 2, 3]
