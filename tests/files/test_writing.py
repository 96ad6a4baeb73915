import datetime as dt
import io
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from shadowsift.files import workbook_writer
from shadowsift.files.atomic import atomic_path
from shadowsift.files.opening import open_source
from shadowsift.files.options import ReadOptions
from shadowsift.files.writers import write_columns

TABLE = """\
zip,long,huge,price,day,moment,flag,=note
00123,9007199254740993,123456789012345678901,1.50,2024-01-31,2024-01-31T10:00:00+02:00,true,=1+1
04567,2,2,NA,2024-02-01,2024-01-31T11:00:00+02:00,false,"a, ""b""
c"
10000,3,3,1e3,,2024-01-31T12:00:00+02:00,true,<r>NA</r>
"""
NOTES = ["=1+1", 'a, "b"\nc', "<r>NA</r>"]


def copy(path, name, names=None, **options):
    with open_source(path, ReadOptions(**options)) as source:
        write_columns(source, names or source.names, out := path.with_name(name))
    return out


def cells(path):
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


@pytest.fixture(params=["small_blocks", "tmp_path"])
def table(request, save):
    request.getfixturevalue(request.param)
    return save(TABLE)


def test_text_to_text_changes_nothing(table):
    assert copy(table, "out.csv").read_text() == TABLE
    assert copy(table, "out.TSV", ["zip", "price"]).read_text().split("\n")[:3] == [
        "zip\tprice",
        "00123\t1.50",
        "04567\tNA",
    ]


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zst"])
def test_compressed_output(save, ending):
    out = copy(save(TABLE), f"out.csv.{ending}")
    assert not out.read_bytes().startswith(b"zip")
    assert b"shadowsift" not in out.read_bytes()  # gzip can record the temporary name
    assert copy(out, "back.csv").read_text() == TABLE


def test_a_spreadsheets_csv_stays_one(save):
    content = "größe;b\n1,5;x\n"
    assert copy(save(content.encode("utf-16")), "out.csv").read_bytes() == content.encode(
        "utf-8-sig"
    )


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "naïve"), ("cp1254", "Muğla"), ("cp850", "Köln")]
)
def test_a_lone_word_in_a_code_page_is_never_garbled(save, encoding, word, header):
    name, cell = (word, "south") if header else ("town", word)
    content = f"{name},size\n{cell},1\n" + "north,2\n" * 50
    path = save(content.encode(encoding))
    assert copy(path, "out.csv").read_bytes() == path.read_bytes()
    for out in ("out.parquet", "out.xlsx"):
        with pytest.raises(ValueError, match=r"encoding .* is uncertain.*--encoding"):
            copy(path, out)
        assert not path.with_name(out).exists()
    assert pq.read_table(copy(path, "out.parquet", ["size"])).num_rows == 51
    assert cells(copy(path, "out.xlsx", encoding=encoding))[name][0] == cell


def test_a_plain_guess_needs_no_option(save):
    path = save("возраст,доход,город\n1,2,Москва\n".encode("cp1251"))
    assert pq.read_table(copy(path, "out.parquet"))["город"].to_pylist() == ["Москва"]


def test_parquet_gets_types_only_where_nothing_is_lost(table):
    written = pq.read_table(copy(table, "out.parquet")).to_pydict()
    assert written == {
        "zip": ["00123", "04567", "10000"],
        "long": [9007199254740993, 2, 3],
        "huge": ["123456789012345678901", "2", "3"],
        "price": [1.5, None, 1000],
        "day": [dt.date(2024, 1, 31), dt.date(2024, 2, 1), None],
        "moment": [f"2024-01-31T{hour}:00:00+02:00" for hour in (10, 11, 12)],
        "flag": [True, False, True],
        "=note": NOTES,
    }


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("1", "2.5", [1, 2.5]),
        ("1", "true", ["1", "true"]),
        ("1", "02", ["1", "02"]),
        ("9007199254740993", "2.5", ["9007199254740993", "2.5"]),
        ("01/02/2024", "01/03/2024", ["01/02/2024", "01/03/2024"]),
        ("01/02/2024", "13/02/2024", [dt.date(2024, 2, 1), dt.date(2024, 2, 13)]),
        ("1/13/55", "1/14/55", ["1/13/55", "1/14/55"]),
        ("none", "-", ["none", "-"]),
        ("$5", "$6", ["$5", "$6"]),
    ],
)
def test_the_last_row_has_a_say_in_the_type(save, small_blocks, first, last, expected):
    path = save("x,y\n" + f"{first},k\n" * 40 + f"{last},k\n")
    written = pq.read_table(copy(path, "out.parquet"))["x"].to_pylist()
    assert [written[0], written[-1]] == expected


def test_in_a_workbook_text_stays_text(table):
    out = copy(table, "out.xlsx")
    written = cells(out)
    assert written["=note"] == NOTES
    assert written["zip"] == ["00123", "04567", "10000"]
    assert written["long"] == ["9007199254740993", 2, 3]
    assert written["day"] == [dt.date(2024, 1, 31), dt.date(2024, 2, 1), ""]
    assert b"<f>" not in zipfile.ZipFile(out).read("xl/worksheets/sheet1.xml")
    assert cells(copy(out, "again.xlsx")) == written


def test_typed_values_in_each_format(tmp_path):
    original = pa.table(
        {
            "single": pa.array([0.1, float("inf")], pa.float32()),
            "exact": [Decimal("1234567890123456789.10"), Decimal("2.50")],
            "moment": [dt.datetime(2024, 1, 31, 10), dt.datetime(1850, 1, 1, 0, 0, 0, 500)],
            "kind": pa.array(["u", None]).dictionary_encode(),
        }
    )
    pq.write_table(original, path := tmp_path / "in.parquet")
    assert pq.read_table(copy(path, "out.parquet")).equals(original)
    assert copy(path, "out.csv").read_text().splitlines()[1:] == [
        "0.1,1234567890123456789.10,2024-01-31 10:00:00,u",
        "inf,2.50,1850-01-01 00:00:00.000500,",
    ]
    assert cells(copy(path, "out.xlsx")) == {
        "single": [0.1, "inf"],
        "exact": ["1234567890123456789.10", 2.5],
        "moment": [dt.datetime(2024, 1, 31, 10), "1850-01-01 00:00:00.000500"],
        "kind": ["u", ""],
    }


def test_a_date_that_a_sheet_cannot_hold_is_text(tmp_path):
    days = pa.array([0, 2_932_897, None], pa.date32())
    moments = pa.array([1_000, 1_001, 253_402_300_800 * 10**6], pa.timestamp("us"))
    pq.write_table(pa.table({"day": days, "moment": moments}), path := tmp_path / "in.parquet")
    assert cells(copy(path, "out.xlsx")) == {
        "day": [dt.date(1970, 1, 1), "10000-01-01", ""],
        "moment": [
            dt.datetime(1970, 1, 1, 0, 0, 0, 1_000),
            "1970-01-01 00:00:00.001001",
            "10000-01-01 00:00:00.000000",
        ],
    }


def test_quotes_stay_as_the_file_has_them(save):
    content = 'song\tn\n"Hey" Jude\t1\n"Help"\t2\n12" mix\t3\n"a ""b"""\t4\n'
    path = save(content + "Total\t10\n\n", "in.tsv")
    assert copy(path, "out.tsv").read_text() == content + "Total\t10\n"
    songs = ['"Hey" Jude', "Help", '12" mix', 'a "b"', "Total"]
    assert pd.read_csv(copy(path, "out.csv"))["song"].tolist() == songs


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_infinity_survives(save, read, name):
    out = copy(save("ratio;load\n0,25;5 kg\n∞;inf\n-Inf;-∞ kg\n"), name, ["ratio"])
    assert read(out)["ratio"].tolist() == [0.25, float("inf"), float("-inf")]


def test_a_lone_column_keeps_its_empty_rows(save):
    out = copy(save("a,b\n1,x\n,y\n3,z\n"), "out.csv", ["a"])
    assert len(pd.read_csv(io.BytesIO(out.read_bytes()))) == 3


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_failed_write_leaves_the_old_file(save, small_blocks, tmp_path, name):
    old = save("old", name)
    with pytest.raises(ValueError, match="Line 302"):
        copy(save("a,b\n" + "1,2\n" * 300 + "ragged\n"), name)
    assert old.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_too_many_rows_for_a_sheet(save, monkeypatch):
    monkeypatch.setattr(workbook_writer, "MAX_ROWS", 2)
    with pytest.raises(ValueError, match="at most 2 rows"):
        copy(save(TABLE), "out.xlsx")


def test_replacing_a_file_keeps_its_link_and_permissions(save, tmp_path):
    (private := save("old")).chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(private)
    with atomic_path(link) as temporary:
        temporary.write_text("new")
        assert private.read_text() == "old"
    assert (link.is_symlink(), private.read_text()) == (True, "new")
    assert private.stat().st_mode & 0o777 == 0o600
