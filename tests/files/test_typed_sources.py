import datetime as dt
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

ROWS = [
    ["town", "size", "since", "open"],
    ["Oslo", 1.234, dt.date(2024, 1, 31), True],
    ["Rome", 5.678, dt.datetime(2024, 2, 1, 12), False],
    ["Bern", None, None, True],
]


@pytest.fixture
def workbook(tmp_path):
    def write(at=(0, 0), **sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(at[0] + number, at[1], row)
        return path

    return write


def test_a_sheet_keeps_its_types(read, workbook):
    frame = read(workbook(at=(2, 1), notes=[["Read me"]], data=[["Towns"], [], *ROWS]))
    assert frame.index.tolist() == [6, 7, 8]
    assert [dtype.kind for dtype in frame.dtypes] == ["O", "f", "M", "b"]
    assert frame["since"].iloc[1] == pd.Timestamp("2024-02-01 12:00")
    assert frame.attrs["form"] == ["sheet 'data' of 2", "header on row 5"]


def test_decimal_commas_in_text_leave_real_numbers_alone(read, workbook):
    frame = read(workbook(data=[["a", "b", "c"], ["1,5", 1.234, 1.234], ["2,25", 5.678, "NA"]]))
    assert frame.iloc[0].tolist() == [1.5, 1.234, 1.234]


@pytest.mark.parametrize("sheet", ["second", "SECOND", "2"])
def test_choosing_a_sheet(read, workbook, sheet):
    path = workbook(first=ROWS, second=[[2020, "y"], [1, 2]])
    assert list(read(path, sheet=sheet).columns) == ["2020", "y"]
    with pytest.raises(ValueError, match="'first', 'second'"):
        read(path, sheet="third")


def test_cells_merged_down_a_column(read, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["town", "size"])
        sheet.merge_range(1, 0, 2, 0, "Oslo")
        sheet.write_column(1, 1, [1, 2])
    assert read(path)["town"].tolist() == ["Oslo", "Oslo"]


def test_formulas_give_their_stored_results_or_a_note(read, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "formulas.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["size", "double", "unsaved"])
        for row in (1, 2):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=2*A{row + 1}", None, 2 * row)
            sheet.write_formula(row, 2, f"=3*A{row + 1}", None, "")
    frame = read(path)
    assert frame["double"].tolist() == [2, 4]
    assert "no values below 'unsaved'" in frame.attrs["notes"]


def test_remarks_right_below_a_table(read, workbook):
    rows = [["id", "size", "town"], *([n, 2.5 * n, "Oslo"] for n in range(1, 6))]
    frame = read(workbook(data=[*rows, ["Source: the census"], ["Provisional"]]))
    assert frame["id"].tolist() == [1, 2, 3, 4, 5]
    assert "2 rows of totals or remarks (row 7, 8)" in frame.attrs["notes"]
    with pytest.raises(ValueError, match=r"Row 5 .* only 'Source: the census'.*empty row above"):
        read(workbook(data=[*ROWS, ["Source: the census"]]))


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!", "#CALC!"])
def test_an_error_in_a_cell_is_a_gap(read, save, tmp_path, error):
    with xlsxwriter.Workbook(path := tmp_path / "plain.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["size", 1.5])
        sheet.write_column(0, 1, ["town", "Oslo"])
        for column in (0, 1):
            sheet.write_formula(2 + column, column, "=1/0", None, "#DIV/0!")
    with zipfile.ZipFile(path) as plain, zipfile.ZipFile(tmp_path / "errors.xlsx", "w") as errors:
        for name in plain.namelist():
            errors.writestr(name, plain.read(name).replace(b"#DIV/0!", error.encode()))
    frame = read(tmp_path / "errors.xlsx")
    assert (frame.iloc[0].tolist(), frame.count().tolist()) == ([1.5, "Oslo"], [1, 1])


def test_an_opendocument_sheet(read, tmp_path):
    cell = '<table:table-cell office:value-type="{}" office:{}="{}"/>'.format
    rows = [
        [cell("string", "string-value", "size"), cell("string", "string-value", "since")],
        [cell("float", "value", 1.5), cell("date", "date-value", "2024-01-31")],
    ]
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="data">{table}</table:table>')
    assert read(path).to_dict("list") == {"size": [1.5], "since": [pd.Timestamp("2024-01-31")]}


def test_a_damaged_workbook(read, workbook):
    path = workbook(data=ROWS)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match="as a workbook"):
        read(path)


def test_parquet_keeps_its_types_and_drops_an_unnamed_index(read, tmp_path):
    frame = pd.DataFrame({"zip": ["007", "NA"], "a.b": [1.5, None], "c": [1, 2]}, index=[5, 3])
    frame["kind"] = pd.Categorical(["u", "v"])
    frame.to_parquet(path := tmp_path / "odd [1]*.parquet")
    pd.testing.assert_frame_equal(read(path).set_axis([5, 3]), frame)
    assert read(path, na=["2", "u"])[["c", "kind"]].isna().sum().tolist() == [1, 1]
    with pytest.raises(ValueError, match="--sep does not apply"):
        read(path, sep=";")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="as Parquet"):
        read(path)


def test_numbers_that_parquet_stores_as_text_are_noted(read, tmp_path):
    columns = {"paid": [f"{n}.50" for n in range(40)], "code": [f"c{n}" for n in range(40)]}
    pd.DataFrame(columns).to_parquet(path := tmp_path / "table.parquet")
    notes = read(path).attrs["notes"]
    assert ("'paid' is stored as text" in notes, "'code'" in notes) == (True, False)
    assert not read(path, text=["paid"]).attrs["notes"]


def test_parquet_decimals_are_numbers(read, tmp_path):
    pq.write_table(pa.table({"price": [Decimal("2.50"), None]}), path := tmp_path / "t.parquet")
    prices = read(path)["price"]
    assert (prices.dtype, prices.iloc[0], prices.count()) == (float, 2.5, 1)


def test_parquet_views_are_text(read, tmp_path):
    towns = pa.table({"town": pa.array(["Oslo", "?"], pa.string_view())})
    try:
        pq.write_table(towns, path := tmp_path / "table.parquet")
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow writes no views")
    assert read(path, na=["?"])["town"].dropna().tolist() == ["Oslo"]


@pytest.mark.parametrize("value", [[1, 2], {"a": 1}, b"\xff"])
def test_a_parquet_column_that_is_no_feature_is_named(read, tmp_path, value):
    pq.write_table(pa.table({"odd": [value]}), path := tmp_path / "table.parquet")
    with pytest.raises(ValueError, match=r"'odd' holds .*--ignore"):
        read(path)
