"""Whatever the formats of the input and the output, each cell comes back as it was."""

import csv
import gzip
import io
import math

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from shadowsift.files import delimited
from shadowsift.files.opening import open_source
from shadowsift.files.options import ReadOptions
from shadowsift.files.writers import write_columns

FORMATS = ["csv", "tsv", "csv.gz", "parquet", "xlsx"]
LEVELS = ["Total", "Subtotal", "North Total", "Average", "Source: us", "# note", "none", "NA"]
SPELLINGS = ["=1+1", "#SPILL!", '"Blue" album', '"', "_x0041_", "서울", "o\u0308", " a ", "a\r\nb"]
CODES = ["3.1", "3.10", "007", "1,2", "1e3", "1.234", "01/02/2024", "TRUE", "inf", "-999", "5 kg"]
WORDS = st.sampled_from(LEVELS + SPELLINGS + CODES) | st.text(
    'a1,;|\t"\n é', min_size=1, max_size=4
)
NUMBERS = st.floats(-1e15, 1e15).map(lambda x: round(x, 17)) | st.sampled_from(
    [0.1 + 0.2, 1.234, 2.0, math.inf, -math.inf]
)
ROWS = st.tuples(
    st.sampled_from(LEVELS[:6] + SPELLINGS[2:]) | st.none(),
    WORDS,
    NUMBERS | st.none(),
    st.sampled_from(["yes", "no"]),
)
NAMES = ["level", 'the "code"', "size, cm", "y"]


def write(path, form, rows):
    if form == "parquet":
        types = [pa.string(), pa.string(), pa.float64(), pa.string()]
        pq.write_table(
            pa.table(list(map(pa.array, zip(*rows, strict=True), types, strict=True)), NAMES), path
        )
    elif form == "xlsx":
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate([NAMES, *rows]):
                sheet.write_row(
                    number, 0, [str(c) if c in (math.inf, -math.inf) else c for c in row]
                )
    else:
        text = io.StringIO()
        csv.writer(text, delimiter="\t" if form == "tsv" else ",").writerows([NAMES, *rows])
        data = text.getvalue().encode()
        path.write_bytes(gzip.compress(data) if form == "csv.gz" else data)


def load(path, form):
    """By other readers than ours."""
    if form == "parquet":
        table = pq.read_table(path)
        header, rows = table.column_names, zip(*table.to_pydict().values(), strict=True)
    elif form == "xlsx":
        book = CalamineWorkbook.from_path(path)
        header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    else:
        with (gzip.open if form == "csv.gz" else open)(
            path, "rt", encoding="utf-8", newline=""
        ) as f:
            header, *rows = csv.reader(f, delimiter="\t" if form == "tsv" else ",")
    rows = [[None if cell == "" else cell for cell in row] for row in rows]
    return header, [(a, b, size if size is None else float(size), y) for a, b, size, y in rows]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(
    rows=st.lists(ROWS, min_size=1, max_size=9),
    form=st.sampled_from(FORMATS),
    block_length=st.sampled_from([40, 10_000]),
)
def test_each_cell_comes_back(tmp_path, monkeypatch, rows, form, block_length):
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", block_length)
    write(path := tmp_path / f"in.{form}", form, rows)
    expected = load(path, form)
    with open_source(path, ReadOptions(text=[NAMES[1]])) as source:
        for out in FORMATS:
            assert write_columns(source, source.names, tmp_path / f"out.{out}") == len(rows)
            assert load(tmp_path / f"out.{out}", out) == expected, out
