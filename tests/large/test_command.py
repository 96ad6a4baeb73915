"""`shadowsift select` on files that count as large."""

import json
import socket
import time

import numpy as np
import pandas as pd
import pytest

from shadowsift.cli.process import run
from shadowsift.files import delimited
from shadowsift.runtime import cluster, limits


@pytest.fixture
def table(mixed):
    return mixed[0].assign(y=mixed[1])


def save(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_parquet(path, index=False, row_group_size=1000)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_order_of_the_rows_does_not_change_the_conclusions(
    name, table, select, tmp_path, stream_above
):
    stream_above(400)
    for order in (table, table.sort_values("y"), table.sort_values("day")):
        answer, messages = select(save(order, tmp_path / name), "--set", "fdr=0.01")
        assert "two passes" in messages
        assert answer["selected"] == ["signal", "holey", "colour"]


def test_every_output_and_role_works_on_a_streamed_file(table, select, tmp_path, stream_above):
    stream_above(400)
    table = table.assign(subject=table.index // 5, y=table["y"].mask(table.index == 9))
    path = save(table.assign(copy=table["signal"], **{"": None}), tmp_path / "t.csv")
    outputs = {"--out": "o.parquet", "--save": "s.json", "--report": "r.html"}
    options = [word for option, name in outputs.items() for word in (option, tmp_path / name)]
    answer, messages = select(path, "--groups", "subject", "--keep", "count", *options)
    assert answer["n_rows"] == len(table) - 1
    assert {row["feature"] for row in answer["features"]} == {*table, "copy"} - {"y", "subject"}
    assert "Left out 1 row with no target, the first on line 11" in messages
    assert "'signal' and 'copy' are duplicates" in messages
    reduced = pd.read_parquet(tmp_path / "o.parquet")
    assert {*reduced} == {*answer["selected"], "y"} >= {"signal", "copy", "count"}
    np.testing.assert_array_equal(reduced["signal"], table["signal"])
    assert json.loads((tmp_path / "s.json").read_text()) == answer
    assert "2,999" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "signal" in select(path, "--time-ordered", "-m", "greedy")[0]["selected"]


def test_a_column_that_turns_out_to_be_text_is_read_again(
    select, tmp_path, stream_above, monkeypatch
):
    stream_above(100)
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 2**10)
    grades = [*np.random.default_rng(0).choice(["1", "2"], 900), *["A"] * 100]
    frame = pd.DataFrame({"grade": grades, "other": np.arange(1000) % 7, "y": grades})
    answer, messages = select(save(frame, tmp_path / "t.csv"), "-m", "greedy")
    assert "grade" in answer["selected"]
    assert "'grade' is read as text" in messages


def test_a_method_that_needs_values_loads_them_or_says_what_to_do(
    table, select, tmp_path, stream_above, monkeypatch, capsys
):
    stream_above(400)
    path = save(table[["signal", "noise", "y"]], tmp_path / "t.parquet")
    answer, messages = select(path, "-m", "l1")
    assert "signal" in answer["selected"]
    assert "two passes" not in messages
    require = limits.require_memory
    monkeypatch.setattr(limits, "require_memory", lambda size, *why: require(size * 1e12, *why))
    assert run(["select", str(path), "-t", "y", "-m", "l1"]) == 1
    assert "select --out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": lambda t: t["noise"].mask(t.index == 2500, np.inf)}, "infinity on row 2501"),
        ({"y": "same"}, "constant"),
        ({"y": np.nan}, "empty in every row"),
    ],
)
def test_bad_cells_are_named(change, message, table, tmp_path, stream_above, capsys):
    stream_above(400)
    path = save(table.assign(**change), tmp_path / "t.parquet")
    assert run(["select", str(path), "-t", "y"]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("port", ["closed", "silent"])
def test_an_unreachable_scheduler_is_a_prompt_error(port, penguins_csv, capsys, monkeypatch):
    pytest.importorskip("distributed")
    assert cluster.CONNECT_SECONDS <= 10
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:  # bound, so that nobody else has the port
        reserved.bind(("127.0.0.1", 0))
        if port == "silent":
            reserved.listen()
        address, start = f"tcp://127.0.0.1:{reserved.getsockname()[1]}", time.monotonic()
        assert run(["select", str(penguins_csv), "-t", "species", "--scheduler", address]) == 1
    assert time.monotonic() - start < 25  # Dask's own wait is 30 seconds
    assert f"Cannot reach a Dask scheduler at {address}" in capsys.readouterr().err


def test_time_and_the_forests_categories_reach_a_streamed_file(
    table, select, tmp_path, stream_above
):
    path = save(table, tmp_path / "t.csv")
    options = "--time", "day", "-m", "tree", "--set", "estimator__categorical_features=count"
    loaded, _ = select(path, *options)
    stream_above(400)
    streamed, messages = select(path, *options)
    assert "in two passes" in messages
    assert streamed["dependence"] == loaded["dependence"] == "The rows are in time order."
    assert streamed["features"][0]["feature"] == loaded["features"][0]["feature"] == "signal"
    assert "day" not in {row["feature"] for row in streamed["features"]}
    assert streamed["features"] != select(path, *options[:4])[0]["features"]


def test_a_column_that_differs_only_within_its_bins_is_no_duplicate(
    table, select, stream_above, tmp_path
):
    stream_above(500)
    signal = table["signal"]
    table = table[["signal", "y"]].assign(copy=signal, close=signal + 1e-4 * signal**2)
    _, messages = select(save(table, tmp_path / "t.parquet"), "-m", "variance")
    assert "Binning" in messages
    assert "'signal' and 'copy' are duplicates" in messages


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_given_columns_and_several_targets_work_on_a_streamed_file(
    name, table, select, tmp_path, stream_above
):
    stream_above(400)
    rows = np.arange(len(table))
    table = table.assign(y=table["y"].mask(rows % 9 == 0), visit=rows % 4, subject=rows // 4)
    path = save(table.assign(holey=table["holey"].mask(rows < 9)), tmp_path / name)
    roles = "--groups", "subject", "--time", "visit", "--given", "visit", "--given", "colour"
    answer, messages = select(path, "-t", "holey", *roles, "--set", "n_estimators=2")
    assert "two passes" in messages
    assert answer["n_rows"] == (table["y"].notna() | (table["holey"].notna() & (rows > 8))).sum()
    assert {"signal", "colour", "visit"} <= {*answer["selected"]}
