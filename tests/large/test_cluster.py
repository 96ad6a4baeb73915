"""A real cluster of two worker processes on loopback."""

import os
import signal
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier

from shadowsift import (
    MRMR,
    Boruta,
    CalibratedBoruta,
    ChiSquareFilter,
    Forest,
    ForwardSelection,
    GreedyBoruta,
    L1Selection,
    MinimalSet,
    MutualInfoFilter,
    SelectionWarning,
    StabilitySelection,
    TreeImportance,
    VarianceFilter,
)
from shadowsift.boruta.rounds import Game, Record
from shadowsift.cli.process import run
from shadowsift.files.lean_parquet import LeanParquet
from shadowsift.filters import contingency
from shadowsift.runtime import cluster
from shadowsift.table.streamed import partitions
from shadowsift.table.streamed.codes import Codes
from shadowsift.table.streamed.survey import Survey
from shadowsift.trees.bit_growth import BitGrower

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")


def start_cluster(n_workers):
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def address():
    # Workers, and those that replace the killed ones, fork from a process that has the libraries.
    method = "forkserver" if sys.platform == "linux" else "spawn"
    with dask.config.set({"distributed.worker.multiprocessing-method": method}):
        libraries = ["dask.dataframe", "distributed", "numba", "sklearn.ensemble"]
        distributed.utils.get_mp_context().set_forkserver_preload(libraries)
        with start_cluster(2) as local:
            yield local.scheduler_address


@pytest.fixture
def client(address):
    with distributed.Client(address) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture
def nothing_comes_here(monkeypatch):
    """Fail if this process summarises rows, receives a block, grows a tree or counts a column."""

    def forbid():
        def fail(*arguments):
            raise AssertionError("The table came to the client.")

        monkeypatch.setattr(Survey, "read", fail)
        monkeypatch.setattr(BitGrower, "grow", fail)
        monkeypatch.setattr(contingency, "count_rows", fail)
        for kind in (Survey, Codes):
            monkeypatch.setattr(kind, "__setstate__", fail, raising=False)

    return forbid


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.summary(), expected.summary(), check_exact=True)


def count_tasks(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.slow
@pytest.mark.parametrize(
    "selector",
    [
        CalibratedBoruta(n_rounds=100),
        Boruta(max_iter=20),
        GreedyBoruta(ExtraTreesClassifier(), n_estimators=3),
    ],
    ids=["calibrated", "classic", "outside model"],
)
def test_rounds_go_to_both_workers_and_the_data_goes_once(selector, client, mixed, monkeypatch):
    expected = clone(selector.set_params(random_state=0)).fit(*mixed)
    sent, before = [], count_tasks(client)
    monkeypatch.setattr(Game, "__getstate__", lambda self: sent.append(1) or vars(self))
    with joblib.parallel_config(backend="dask"):
        assert_same(selector.fit(*mixed), expected)
    assert len(sent) == 1
    assert all(count > before[worker] for worker, count in count_tasks(client).items())
    plugins = client.run(lambda dask_worker: [*dask_worker.plugins])
    assert "shadowsift" not in str(plugins)


@pytest.mark.parametrize("selector", [StabilitySelection(n_resamples=8), ForwardSelection(cv=3)])
def test_resamples_and_folds_go_to_the_workers(selector, client, mixed):
    X, y = mixed[0].iloc[:500, :5], mixed[1][:500]
    expected, before = clone(selector.set_params(random_state=0)).fit(X, y), count_tasks(client)
    with joblib.parallel_config(backend="dask"):
        assert_same(selector.fit(X, y), expected)
    assert sum(count_tasks(client).values()) >= sum(before.values()) + 8


@pytest.mark.slow
@pytest.mark.parametrize(("name", "large"), [("t", True), ("t.csv", True), ("t.parquet", False)])
def test_the_command_gives_the_local_result(
    name,
    large,
    address,
    mixed,
    select,
    tmp_path,
    monkeypatch,
    stream_above,
    nothing_comes_here,
    assert_same_verdicts,
):
    monkeypatch.chdir(tmp_path)  # which is not the workers' folder
    table = mixed[0].assign(y=mixed[1].mask(mixed[0].index % 9 == 0), copy=mixed[0]["signal"])
    if name == "t.csv":
        table.to_csv(name, index=False)
    else:
        folders = None if "." in name else ["flag"]
        table.to_parquet(name, index=False, partition_cols=folders, row_group_size=300)
    if large:
        stream_above(500)
    method = "-m", "variance,correlation,greedy" if large else "variance,mutual-info,tree"
    expected, _ = select(name, *method)
    nothing_comes_here()
    found, messages = select(name, *method, "--scheduler", address, "--out", "out.csv")
    if not large:  # the local run loaded the file
        assert_same_verdicts(*(pd.DataFrame(own.pop("features")) for own in (found, expected)))
        del found["effects"], expected["effects"]
    assert found == expected
    assert "'signal' and 'copy' are duplicates" in messages
    assert len(pd.read_csv("out.csv")) == len(table)


def test_a_file_that_the_workers_cannot_open_is_named(
    address, mixed, tmp_path, monkeypatch, capsys
):
    path = tmp_path / "t.parquet"
    mixed[0].to_parquet(path)
    monkeypatch.setattr(LeanParquet, "tallest_row_group", lambda self: path.unlink() or 1)
    assert run(["select", str(path), "-t", "flag", "--scheduler", address]) == 1
    assert f"A worker cannot open {path}" in capsys.readouterr().err


def test_a_dask_frame_gives_the_result_of_pandas(
    client, mixed, nothing_comes_here, assert_same_verdicts
):
    X, y = mixed
    weights, groups = np.arange(len(X)) % 3, X.index.to_series() // 4
    selector = GreedyBoruta(categorical_features=["count"], random_state=0)
    expected = clone(selector).fit(X, y, weights, groups)
    frame = dd.from_pandas(X.assign(y=y), npartitions=11)
    nothing_comes_here()
    selector.fit(frame.drop(columns="y"), frame["y"], weights, groups=dd.from_pandas(groups, 2))
    assert_same_verdicts(selector.summary(), expected.summary(), check_exact=True)
    assert selector.feature_names_in_.tolist() == X.columns.tolist()
    reduced = selector.transform(frame.drop(columns="y"))
    assert isinstance(reduced, dd.DataFrame)
    assert reduced.columns.tolist() == expected.get_feature_names_out().tolist()
    with pytest.raises(ValueError, match="same order"):
        selector.transform(frame[[*X.columns[::-1]]])


def test_a_single_forest_grows_on_the_workers(
    client, mixed, nothing_comes_here, assert_same_verdicts
):
    X, y = mixed
    selector = TreeImportance(min_features=20, random_state=0)
    with pytest.warns(SelectionWarning):
        expected = clone(selector).fit(X, y)
    nothing_comes_here()
    with pytest.warns(SelectionWarning, match="TreeImportance: min_features=20"):
        assert selector.fit(dd.from_pandas(X, 2), y=y) is selector
    assert_same_verdicts(selector.summary(), expected.summary(), check_exact=True)


@pytest.mark.slow
def test_a_minimal_set_is_found_in_shared_columns(client, mixed, nothing_comes_here):
    X, y = mixed
    expected = MinimalSet(cv=2).fit(X, y)
    nothing_comes_here()
    found = MinimalSet(cv=2).fit(dd.from_pandas(X, 2), y)
    assert found.get_feature_names_out().tolist() == ["signal", "holey", "colour"]
    np.testing.assert_array_equal(found.curve_["mean_score"], expected.curve_["mean_score"])


@pytest.mark.slow
def test_partitions_do_not_change_a_sampled_result(address, mixed, stream_above):
    stream_above(500)
    X, y = mixed
    selector = GreedyBoruta(random_state=0)
    without_cluster = clone(selector).fit(dd.from_pandas(X, 1), y)
    with distributed.Client(address):
        assert_same(selector.fit(dd.from_pandas(X, 4), y), without_cluster)


@pytest.mark.slow
def test_the_target_stays_with_its_rows_in_a_shuffled_frame(client, mixed):
    X, y = mixed
    frame = dd.from_pandas(X[["signal", "noise", "count"]].assign(y=y), 4).shuffle("count")
    frame = frame[frame["count"] > 0]
    selector = CalibratedBoruta(random_state=0).fit(frame[["signal", "noise"]], frame["y"])
    assert selector.hits_[0] == selector.n_iter_


@pytest.mark.slow
@pytest.mark.parametrize("kind", [VarianceFilter, ChiSquareFilter, MRMR])
def test_filters_take_a_dask_frame(kind, client, mixed, nothing_comes_here):
    expected = kind().fit(*mixed).summary()
    nothing_comes_here()
    found = kind().fit(dd.from_pandas(mixed[0], 3), mixed[1]).summary()
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)


@pytest.mark.parametrize(
    "selector",
    [L1Selection(), GreedyBoruta(ExtraTreesClassifier()), MutualInfoFilter(method="knn")],
)
def test_methods_that_need_values_refuse_a_dask_frame(selector, mixed):
    with pytest.raises(TypeError, match=r"X\.compute\(\)"):
        selector.fit(dd.from_pandas(mixed[0], 2), mixed[1])


@pytest.mark.parametrize("selector", [GreedyBoruta(random_state=0), VarianceFilter()])
def test_infinity_in_partitions_is_what_it_is_in_memory(
    selector, client, ratios, assert_same_verdicts
):
    X, y = ratios
    expected = clone(selector).fit(X, y).summary()
    fitted = clone(selector).fit(frame := dd.from_pandas(X, 3), y)
    assert_same_verdicts(fitted.summary(), expected, rtol=1e-9)
    pd.testing.assert_frame_equal(fitted.transform(frame).compute(), X.loc[:, fitted.support_])


def test_a_target_that_does_not_fit_the_partitions_is_refused(client):
    X = pd.DataFrame({"a": np.arange(40.0)})
    with pytest.raises(ValueError, match="inconsistent numbers of samples: 40 rows and 39"):
        GreedyBoruta().fit(dd.from_pandas(X, 3), X["a"][1:])


def test_a_cluster_that_is_too_small_says_so(client, mixed, monkeypatch):
    monkeypatch.setattr(cluster, "_ROOM_TO_MOVE", 10**9)
    monkeypatch.setattr(partitions, "_survey", lambda *_: pytest.fail("It has begun."))
    with pytest.raises(
        MemoryError, match=r"too small for 3,000 rows of 11 col.*2 workers.*Add workers"
    ):
        GreedyBoruta().fit(dd.from_pandas(mixed[0], 2), mixed[1])


def test_a_cluster_without_workers_is_not_awaited_for_ever(mixed, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.1)
    with (
        start_cluster(0) as empty,
        cluster.connect(empty.scheduler_address),
        pytest.raises(ConnectionError, match=r"no worker.*dask worker"),
    ):
        GreedyBoruta().fit(*mixed)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [CalibratedBoruta, MutualInfoFilter, TreeImportance])
def test_a_dask_series_serves_as_time(kind, client, mixed, assert_same_verdicts):
    X, y = mixed[0][["signal", "noise", "count", "day"]], mixed[1]
    frame, selector = dd.from_pandas(X.assign(y=y), npartitions=3), kind(random_state=0)
    if hasattr(selector, "estimator"):
        selector.set_params(estimator=Forest(categorical_features=["count"]))
    expected = clone(selector).fit(X.drop(columns="day"), y, time=X["day"])
    selector.fit(frame.drop(columns=["day", "y"]), frame["y"], time=frame["day"])
    assert selector.dependence_ == expected.dependence_ == "The rows are in time order."
    assert_same_verdicts(selector.summary(), expected.summary())


@pytest.mark.slow
# Last, so that no other test waits for a new worker to load the library.
@pytest.mark.parametrize("partitioned", [False, True])
def test_killing_a_worker_changes_nothing(partitioned, client, mixed, monkeypatch):
    X, y = mixed
    selector = Boruta(max_iter=30, random_state=0)
    X = dd.from_pandas(X, 3) if partitioned else X
    expected = clone(selector).fit(X, y)
    processes, add, killed = client.run(os.getpid), Record.add, []

    def add_and_kill(record, *scores):
        add(record, *scores)
        if record.n_rounds == 2:
            held = client.has_what()
            killed.append(processes[max(held, key=lambda worker: len(held[worker]))])
            os.kill(killed[0], signal.SIGKILL)

    monkeypatch.setattr(Record, "add", add_and_kill)
    with joblib.parallel_config(backend="dask"):
        assert_same(selector.fit(X, y), expected)
    assert killed[0] not in client.run(os.getpid).values()


@pytest.mark.slow
def test_a_dask_frame_takes_given_columns_and_a_frame_of_targets(client, mixed):
    import dask.dataframe as dd

    X, y = mixed
    frame = dd.from_pandas(X.assign(y=y), npartitions=3).shuffle("colour")
    selector = CalibratedBoruta(given="colour", n_estimators=2, n_rounds=20, random_state=0)
    selector.fit(frame.drop(columns=["y", "holey"]), frame[["y", "holey"]])
    assert selector.summary().set_index("feature")["targets"]["signal"] == "y"
