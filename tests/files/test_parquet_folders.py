"""A folder is read whole, or refused by name."""

import datetime as dt
import pickle
import re

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shadowsift.files.lean_parquet import LeanParquet
from shadowsift.files.opening import open_source
from shadowsift.files.writers import write_columns

SALES = pd.DataFrame(
    {
        "row": range(6),
        "shop": ["N/A", "50% off", "Köln: a+b", None, "007", "7"],
        "year": [9, 10, 2024] * 2,
        "rate": [0.5, 1.0, 1e-5] * 2,
        "open": [True, False] * 3,
        "seen": pd.to_datetime(["2024-02-29 10:30", "2024-03-01 00:00"] * 3).as_unit("us"),
    }
)


@pytest.fixture
def folder(tmp_path):
    """Write files by name: columns as Parquet, and bytes as they are."""

    def write(files):
        for name, content in files.items():
            (path := tmp_path / "table" / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
            else:
                pq.write_table(pa.table(content), path)
        return tmp_path / "table"

    return write


def whole(path):
    """The folder's table, which is the same when read here, by workers, and for --out."""

    def collect(sources):
        batches = (batch for source in sources for batch in source.batches(names))
        return pa.Table.from_batches(pa.record_batch(batch.columns, names) for batch in batches)

    with open_source(path) as source:
        names = [name for name in source.names if name not in source.index]
        table = collect([source])
        assert collect([pickle.loads(pickle.dumps(LeanParquet(source)))]) == table
        assert write_columns(source, names, out := path.parent / "out.parquet") == len(table)
        for name in names:  # a key alone needs no column of the files
            assert sum(len(batch.lines) for batch in source.batches([name])) == len(table)
    assert pq.read_table(out).to_pydict() == table.to_pydict()
    return table


@pytest.mark.parametrize("writer", ["pandas", "polars", "dask"])
def test_a_partitioned_table_comes_back_as_it_was(writer, tmp_path):
    path, keys = tmp_path / "sales", [*SALES.columns[1:]]
    if writer == "pandas":
        SALES.to_parquet(path, partition_cols=keys)
    elif writer == "polars":
        pytest.importorskip("polars").from_pandas(SALES).write_parquet(path, partition_by=keys)
    else:
        frame = pytest.importorskip("dask.dataframe").from_pandas(SALES, 2)
        frame.to_parquet(path, partition_on=keys, write_metadata_file=True)
    assert whole(path).sort_by("row").to_pydict() == pa.table(SALES).to_pydict()


def test_parts_are_read_in_natural_order_whatever_their_suffix(folder):
    names = ["000000_0", "000001_0_copy_1", "df2.parquet.gzip", "df10.PARQUET", "more/rows.bin"]
    path = folder({name: {"x": [number]} for number, name in enumerate(names)})
    assert whole(path)["x"].to_pylist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("spelled", "values"),
    [
        (["01", "1", "002"], ["01", "1", "002"]),
        (["3.9", "3.10"], ["3.9", "3.10"]),
        (["1", "1.0"], ["1", "1.0"]),
        (["2E3", "4E1"], ["2E3", "4E1"]),
        (["1" * 20, "1" * 19 + "2"], ["1" * 20, "1" * 19 + "2"]),
        (["-3", "__HIVE_DEFAULT_PARTITION__", str(2**40)], [-3, None, 2**40]),
        (["1.0E-5", "2.5", "3"], [1e-5, 2.5, 3.0]),
        (["2024-02-29"], [dt.date(2024, 2, 29)]),
        (["2023-02-29"], ["2023-02-29"]),
        (["2024-01-01 10%3A30%3A00"], [dt.datetime(2024, 1, 1, 10, 30)]),
        (["a%2Fb%3Dc", "a+b", "100%ab", ""], ["a/b=c", "a+b", "100%ab", ""]),
    ],
)
def test_a_key_has_a_type_only_if_that_alters_no_value(folder, spelled, values):
    path = folder({f"_my%20key={text}/0.parquet": {"row": [n]} for n, text in enumerate(spelled)})
    assert repr(whole(path).sort_by("row")["_my key"].to_pylist()) == repr(values)


def test_a_key_that_pandas_knew_as_text_stays_text(tmp_path):
    frame = pd.DataFrame({"x": [1, 2], "zip": ["1010", "8001"]})
    frame.to_parquet(tmp_path / "table", partition_cols=["zip"])
    assert whole(tmp_path / "table").to_pydict() == frame.to_dict("list")


@pytest.mark.parametrize("stored", [pa.array(["1"]), pa.array(["1"]).dictionary_encode()])
def test_a_key_that_some_parts_store_has_their_type(folder, stored):
    path = folder({"k=1/0.parquet": {"k": stored, "x": [1]}, "k=2/0.parquet": {"x": [2]}})
    assert whole(path).to_pydict() == {"k": ["1", "2"], "x": [1, 2]}


def test_only_an_unnamed_index_is_left_out_and_not_every_part_needs_one(read, tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3], "index": [4, 5, 6]})
    frame.to_parquet(tmp_path / "0.parquet")
    frame.iloc[[2, 0, 1]].to_parquet(tmp_path / "1.parquet")
    assert read(tmp_path).to_dict("list") == {"x": [1, 2, 3, 3, 1, 2], "index": [4, 5, 6, 6, 4, 5]}
    frame.iloc[[2, 0, 1]].rename_axis("customer").to_parquet(tmp_path / "named.parquet")
    assert read(tmp_path / "named.parquet")["customer"].tolist() == [2, 0, 1]


CATEGORY = pa.array(["b", "a"]).dictionary_encode()


@pytest.mark.parametrize(
    "parts",
    [
        [CATEGORY, pa.array(["c"]), pa.array(["d"], pa.large_string()), CATEGORY],
        [pa.array(["c"], pa.string_view()), CATEGORY],
        [CATEGORY, pa.DictionaryArray.from_arrays(pa.array([0], pa.int8()), ["z"], ordered=True)],
        [pa.array([1], pa.int8()), pa.array([2**24 + 1]), pa.array([2.5], pa.float32())],
        [pa.nulls(1), pa.nulls(2, pa.float64()), pa.array(["text"]), pa.nulls(1, pa.int32())],
        [pa.array([2**60 + 1]), pa.nulls(1, pa.float64())],
        [pa.nulls(1), CATEGORY],
        [pa.array([], pa.string()), pa.array([True])],
        [pa.array([1], pa.timestamp("ms")), pa.array([1], pa.timestamp("us"))],
    ],
)
def test_parts_of_different_types_keep_their_values(folder, parts):
    path = folder({f"{number}.parquet": {"x": cells} for number, cells in enumerate(parts)})
    assert whole(path)["x"].to_pylist() == [value for cells in parts for value in cells.to_pylist()]


def test_categories_may_have_more_levels_together_than_any_part(read, tmp_path):
    for part in "ab":
        levels = pd.Categorical([f"{part}{number}" for number in range(100)])
        pd.DataFrame({"x": levels}).to_parquet(tmp_path / f"{part}.parquet")
    assert read(tmp_path)["x"].nunique() == 200


def test_columns_go_by_name_and_an_empty_part_needs_none(folder):
    files = {"0.parquet": {}, "1.parquet": {"a": [1], "b": [2]}, "2.parquet": {"b": [4], "a": [3]}}
    assert whole(folder(files)).to_pydict() == {"a": [1, 3], "b": [2, 4]}


def test_sparks_timestamps_reach_the_year_9999(folder):
    path, moments = folder({"_SUCCESS": b""}), [dt.datetime(9999, 12, 31), dt.datetime(1600, 1, 1)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"until": moments}), path / "part-0.parquet", **options)
    assert whole(path)["until"].to_pylist() == moments


def test_what_is_no_part_is_named_unless_it_is_a_marker(read, folder):
    markers = {"_SUCCESS": b"", ".0.parquet.crc": b"crc", "_metadata": {"x": [9]}}
    assert not read(folder({"0.parquet": {"x": [1]}} | markers)).attrs["notes"]
    others = {"000001_0": b"", "README.md": b"Sales", "_old.parquet": {"x": [9]}}
    frame = read(folder(others | {"_temporary/0/1.parquet": {"x": [9]}}))
    assert frame["x"].tolist() == [1]
    assert "'000001_0', 'README.md', '_old.parquet', '_temporary'" in frame.attrs["notes"]


def test_a_spark_stream_is_what_it_has_committed(read, folder):
    log = b'v1\n{"path":"file:///moved/part-a.parquet","size":1,"action":"add"}'
    files = {"part-a.parquet": {"x": [1]}, "part-b.parquet": {"x": [1]}, "_spark_metadata/0": log}
    frame = read(folder(files))
    assert (len(frame), "'part-b.parquet'" in frame.attrs["notes"]) == (1, True)


def test_links_are_followed_but_never_to_the_same_rows(read, folder, tmp_path):
    path = folder({"year=1/0.parquet": {"x": [1]}, "../archive/0.parquet": {"x": [2]}})
    (path / "year=2").symlink_to(tmp_path / "archive")
    assert whole(path).to_pydict() == {"x": [1, 2], "year": [1, 2]}
    for goal, problem in [(path, "same folder"), (path / "year=1", "same"), ("gone", "Cannot")]:
        (path / "latest").symlink_to(goal)
        with pytest.raises(ValueError, match=f"latest.*{problem}|{problem}.*latest"):
            read(path)
        (path / "latest").unlink()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("k=1/late.csv", b"x\n2\n", "as Parquet.*Move it out"),
        ("k=1/1.parquet", b"", "as Parquet"),
        ("k=1/1.parquet.gzip", bytes(99), "as Parquet"),
        ("k=1/000001_0", b"2\x013\n", "as Parquet"),
        ("k=1/cut", b"PAR1\x15\x04", "as Parquet"),
        ("k=1/1.parquet", {"x": [2], "extra": [3]}, "only one of them has 'extra'"),
        ("loose.parquet", {"x": [2]}, "only one of them has 'k'"),
        ("k=1/1.parquet", {"x": ["two"]}, r"but int64 values in .*0\.parquet"),
        ("k=1/1.parquet", {"x": pa.array([2**63], pa.uint64())}, "does not fit the int64"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_by_name(read, folder, name, content, cause):
    path = folder({"k=1/0.parquet": {"x": [1]}, name: content})
    with pytest.raises(ValueError, match=f"(?s){re.escape(str(path / name))}.*{cause}"):
        read(path)


@pytest.mark.parametrize("named", ["..", ".", "data", "data/k=1"])
@pytest.mark.parametrize(
    ("sign", "kind"),
    [
        ("_delta_log/00000000000000000001.json", "Delta"),
        ("metadata/snap-1-0-a.avro", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("base_0000002/000000_0", "Hive"),
    ],
)
def test_a_table_that_keeps_its_deleted_rows_is_refused(read, folder, sign, kind, named):
    path = folder({"data/k=1/old.parquet": {"x": [1]}, sign: b"{}"})
    with pytest.raises(ValueError, match=f"table is .*{kind} table.*Export its current rows"):
        read(path / named)
