import bz2
import csv
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shadowsift.files import delimited
from shadowsift.files.opening import open_source
from shadowsift.files.options import ReadOptions

HEADER = "town,size,count,label"
ROWS = [
    "Köln,1.5,10,yes",
    "São Paulo,-2.25,2000,no",
    "Oslo,,30,yes",
    "Köln,4.125,45,no",
    "Oslo,5.5,57,yes",
]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"


def lines(*parts):
    return "\n".join(parts) + "\n"


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", data)
        archive.writestr("__MACOSX/._table.csv", "metadata")
    return buffer.getvalue()


UNTIDY = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("2000", "2.000"),
    "thousands commas": CLEAN.replace("2000", '"2,000"'),
    "thousands spaces": CLEAN.replace("2000", "2\xa0000"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "separator beyond ASCII": "sep=§\n" + CLEAN.replace(",", "§"),
    "declared separator": "sep=^\n" + CLEAN.replace(",", "^"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN[:-1],
    "spaces": CLEAN.replace(",", " , "),
    "space before quote": CLEAN.replace(",yes", ', "yes"'),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "gap as NA": CLEAN.replace(",,", ",NA,"),
    "gap as a dash": CLEAN.replace(",,", ", - ,"),
    "gap as a sheet error": CLEAN.replace(",,", ",#SPILL!,"),
    "empty rows": lines(HEADER, "", *ROWS[:2], ",,,", "  ", *ROWS[2:], ",,,"),
    "title": lines("Towns, 2024", "", HEADER, *ROWS),
    "padded title": lines("Towns,,,", ",,,", HEADER, *ROWS),
    "comments": lines("# one, two, three, four, five", "# source: us", HEADER, *ROWS),
    "export details": lines("Exported,2024-01-01,,", "By,Us,v2,", HEADER, *ROWS),
    "two rows of names": lines("Place,,Figures,", HEADER, *ROWS),
    "quotes around all": lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *ROWS])),
    "units": lines(HEADER, ",km,-,", *ROWS),
    "totals": lines(HEADER, *ROWS, "Total,,2142,"),
    "index": lines("," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "row names of R": lines(HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))),
    "separator after all": CLEAN.replace("\n", ",\n"),
    "separator after rows": lines(HEADER, *(row + "," for row in ROWS)),
    "separator after header": lines(HEADER + ",", *ROWS),
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-32", "cp1252"]},
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode("utf-16")),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(CLEAN),
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_an_untidy_file_gives_the_clean_result(read, monkeypatch, kind):
    expected = pd.read_csv(io.StringIO(CLEAN), dtype={"count": float})
    for block_length in (delimited.BLOCK_LENGTH, 16):
        monkeypatch.setattr(delimited, "BLOCK_LENGTH", block_length)
        pd.testing.assert_frame_equal(read(UNTIDY[kind]).reset_index(drop=True), expected)


def test_the_example_table_reads_as_in_pandas(read, penguins_csv):
    frame = read(penguins_csv).reset_index(drop=True)
    pd.testing.assert_frame_equal(frame, pd.read_csv(penguins_csv), check_dtype=False)


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("empty rows", "3 empty rows"),
        ("units", "line 2"),
        ("totals", "1 row of totals or remarks (line 7)"),
    ],
)
def test_no_row_is_left_out_in_silence(read, kind, words):
    assert words in read(UNTIDY[kind]).attrs["notes"]


def test_a_header_with_few_names_is_not_a_title(read):
    frame = read(lines("town,,,label", *ROWS))
    assert (len(frame), frame.columns[-1]) == (5, "label")


@pytest.mark.parametrize(
    ("encoding", "header", "word"),
    [
        ("cp1251", "возраст,доход,город", "Москва"),
        ("cp949", "나이,소득,지역", "서울"),
        ("cp1252", "Größe,Preis €,durée", "north"),
        ("utf-16-le", "возраст,доход,город", "north"),
        ("utf-16-be", "a,b €,c", "north"),
        ("utf-16", "나이,소득,지역", "north"),
    ],
)
def test_a_file_in_a_code_page(read, encoding, header, word):
    frame = read(lines(header, *(f"{n},{n / 7:.2f},{word}" for n in range(500))).encode(encoding))
    assert (list(frame.columns), frame.iloc[0, 2]) == (header.split(","), word)


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("cp1252", "Alter;Größe;Gewicht"),
        ("cp1252", "año;región;precio"),
        ("cp1251", "возраст;доход;город"),
        ("cp949", "나이;소득;지역"),
    ],
)
def test_a_header_in_a_code_page_above_plain_numbers(read, encoding, header):
    content = lines(header, *(f"{n};{n / 7:.2f};{n / 3:.2f}".replace(".", ",") for n in range(500)))
    assert list(read(content.encode(encoding)).columns) == header.split(";")


def test_a_guess_from_few_letters_is_called_probable_and_names_the_remedy(save):
    path = save(lines("µg,dose", *(f"{n},0.5" for n in range(500))).encode("cp1252"))
    with open_source(path) as source:
        assert source.form[1].startswith("probably")
        with pytest.raises(ValueError, match="garbled, use --encoding"):
            source.find("weight", "--target")
    with open_source(path, ReadOptions(encoding="cp1252")) as source:
        assert source.names[0] == "µg"


def test_a_byte_order_mark_is_no_part_of_a_name(read):
    assert list(read('"a,b",c\n1,2\n'.encode("utf-8-sig"), encoding="utf-8")) == ["a,b", "c"]


def test_text_far_below_an_ascii_start(read, monkeypatch):
    monkeypatch.setattr(delimited, "_SAMPLE_LENGTH", 50)
    content = lines("a,b", *["1,plain"] * 20, "2,Köln")
    assert read(content)["b"].iloc[-1] == "Köln"
    with pytest.raises(ValueError, match=r"not valid utf-8.*--encoding"):
        read(content.encode("cp1252"))
    assert read(content.encode("cp1252"), encoding="cp1252")["b"].iloc[-1] == "Köln"


@pytest.mark.parametrize("header", ["0,1,2", "2021,2022,y", "A,a,y"])
def test_names_that_are_numbers_or_differ_in_case(read, header):
    frame = read(lines(header, "1,2,3", "4,5,6"))
    assert (list(frame.columns), len(frame)) == (header.split(","), 2)


def test_bars_in_the_names_of_a_wide_table_do_not_separate(save):
    names = [f"gene{n}|{n}" for n in range(6000)]
    with open_source(save(lines(",".join(names), *[",".join("1" * 6000)] * 3))) as source:
        assert source.names == names


def test_an_unnamed_column_with_values_is_kept(read):
    frame = read(lines("a,,c,d", "1,2,3,x", "4,5,6,y"))
    assert frame["(column 2)"].tolist() == [2, 5]


def test_options_override_what_is_detected(read):
    frame = read(lines("x y z", "a   b", "1 2", " 3  4"), sep=" ", skip_rows=1)
    assert frame.to_dict("list") == {"a": [1, 3], "b": [2, 4]}
    assert frame.index.tolist() == [3, 4]


@pytest.mark.parametrize("blocks", ["small_blocks", "tmp_path"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(HEADER, *ROWS, "Bern,1,2", *ROWS), "Line 7 .* 3 cells, but the header .* 4"),
        (lines(HEADER, "Bern,1,2,3,4", *ROWS), "Line 2 .* 5 cells"),
        (lines(HEADER, '"two\nlines",1,2,no', "", *ROWS, "x"), "Line 10 .* 1 cell,"),
        (lines("a,b,c", *["1,2,3,4,5"] * 5), "Line 2 .* 5 cells"),
        (lines(HEADER, *ROWS, 'Bern,1,2,"no', *ROWS), "quote that opens on line 7"),
        (lines(HEADER, '"Bern,1,2,no', *ROWS, '"Rome,1,2,no'), "quote that opens on line 2"),
        (lines("a,b,a", "1,2,3"), "columns 1 and 3 are both 'a'"),
        (lines("0,1,0,p", "1,1,2,q", "0,0,3,p"), "Line 1 .* first row must name the columns"),
        (lines("y,y,n", "n,y,n", "y,n,y"), "Line 1 .* first row must name the columns"),
        (HEADER, "no rows below its header"),
        ("", "is empty"),
        (bytes(range(256)) * 4, "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Cannot read"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(read, request, blocks, content, message):
    request.getfixturevalue(blocks)
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("n_rows_above", [0, 300])
def test_a_line_past_the_limit_is_refused(read, monkeypatch, small_blocks, n_rows_above):
    monkeypatch.setattr(delimited, "MAX_LINE_LENGTH", 1000)
    above = ["a,b", *["1,x"] * n_rows_above]
    assert len(read(lines(*above, "1," + "x" * 997))) == n_rows_above + 1
    with pytest.raises(ValueError, match="more than 1,000 characters"):
        read(lines(*above, "1," + "x" * 1000))


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("n_rows_above", [0, 300])
def test_one_set_of_quoting_rules_holds_in_any_row(read, small_blocks, separator, n_rows_above):
    spellings = {
        '"Red" wine': '"Red" wine',
        '"Red" and "white"': '"Red" and "white"',
        'a 5" disk': 'a 5" disk',
        '"say ""no"""': 'say "no"',
        ' "a, b" ': "a, b",
        '"two\nlines"': "two\nlines",
    }
    rows = [*["1;plain"] * n_rows_above, *(f"2;{cell}" for cell in spellings)]
    frame = read(lines('n;"Top" pick', *rows).replace(";", separator))
    assert frame['"Top" pick'].tolist()[n_rows_above:] == list(spellings.values())


CELLS = st.text('ab1,;"\n\r é', max_size=5).map(lambda cell: f"x{cell}")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8),
    block_length=st.integers(1, 80),
    line_end=st.sampled_from(["\r\n", "\n"]),
)
def test_what_python_writes_comes_back_at_any_block_length(
    save, monkeypatch, rows, block_length, line_end
):
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", block_length)
    content = io.StringIO(newline="")
    quoting = csv.QUOTE_ALL if line_end == "\n" else csv.QUOTE_MINIMAL
    csv.writer(content, lineterminator=line_end, quoting=quoting).writerows([("p", "q"), *rows])
    with open_source(save(content.getvalue()), ReadOptions(sep=",", encoding="utf-8")) as source:
        batches = list(source.batches(["p", "q"]))
    found = [row for b in batches for row in zip(*(c.to_pylist() for c in b.columns), strict=True)]
    assert found == rows


@pytest.mark.parametrize("cell", ["x\0", "\x1b[1mKöln\x1b[0m"])
def test_one_control_code_does_not_make_a_file_binary(read, cell):
    assert len(read(lines("a,b", f"1,{cell}", *["2,plain"] * 100))) == 101
