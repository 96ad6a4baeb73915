"""Which rows leave a table, and which only look as if they should."""

import numpy as np
import pytest

from shadowsift.files import delimited

SALES = [f'{"ab"[n // 4]},"${n},000.50",{10 * n},yes' for n in range(1, 8)]
COUNTS = list(range(10, 80, 10))


@pytest.fixture
def read_rows(read, monkeypatch):
    """As `read`, having checked that short batches give the same frame and notes."""

    def load(*rows, header="shop,paid,count,label"):
        content = "\n".join([header, *rows]) + "\n"
        whole = read(content)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "BLOCK_LENGTH", len(content) // 5)
            in_parts = read(content)
        assert in_parts.equals(whole)
        assert sorted(in_parts.attrs["notes"].split()) == sorted(whole.attrs["notes"].split())
        return whole

    return load


@pytest.mark.parametrize(
    "rows",
    [
        [*SALES, ',"$28,003.50",280,'],
        [*SALES, ",,280,", "Provisional,,,"],
        [*SALES, 'Razem,"$28,003.50",280,'],
        [*SALES, 'Total (7 rows),"$28,003.50",,no'],
        [*SALES, "Total,,280,", 'Average,"$4,000.50",40,', "Source: us,,,"],
        [*SALES, "Mean,,40,"],
        [*SALES, ",,,", "Source: us,,,", "* estimated,,,"],
        [*SALES[:3], "a Total,,60,", *SALES[3:], "b Total,,220,", "Grand Total,,280,"],
        [*SALES[:1], "Subtotal,,10,", *SALES[1:], "Subtotal,,270,"],
        ["Total,,280,", *SALES],
        ['All,"$28,003.50",280,', *SALES],
    ],
)
def test_totals_and_remarks_leave_and_are_counted(read_rows, rows):
    frame = read_rows(*rows)
    assert frame["count"].tolist() == COUNTS
    n_left = len([row for row in rows if row != ",,,"]) - len(SALES)
    assert f"Left out {n_left} row" in frame.attrs["notes"]


@pytest.mark.parametrize(
    "last",
    [
        "Total,$3.00,2,no",
        "Total,,,",
        "Total,,281,",
        "Total,,40,no",
        "Average,,30,no",
        "Max,,,no",
        "c,,,",
        "c,$1.00,280,no",
        "c,,280,no",
    ],
)
def test_a_row_that_only_resembles_totals_is_data(read_rows, last):
    assert len(read_rows(*SALES, last)) == 8


def test_levels_that_are_called_totals_are_data(read_rows):
    random = np.random.default_rng(0)
    levels = random.choice(["Total", "Subtotal", "Partial"], 40)
    rows = [
        f"{level},{size},,no" for level, size in zip(levels, random.integers(1, 4, 40), strict=True)
    ]
    frame = read_rows(*rows)
    assert frame["shop"].tolist() == levels.tolist()
    assert "as data" in frame.attrs["notes"]


@pytest.mark.parametrize(
    "rows",
    [
        [f"{level},{code},,no" for code, level in enumerate(["Biopsy", "Partial", "Total"], 1)] * 9,
        [f"{level},{patient},,no" for patient in range(1, 9) for level in ("Partial", "Total")],
        [f"{level},2024,,no" for level in ["Good"] * 6 + ["Average", "Total", "Average"]],
        [f"tube,{2**n},{2 ** (n + 1)}," for n in range(14)],
    ],
    ids=["codes", "pairs", "constant", "doublings"],
)
def test_sums_that_a_design_makes_prove_nothing(read_rows, rows):
    assert len(read_rows(*rows)) == len(rows)


def test_totals_leave_though_a_row_of_data_has_their_name(read_rows):
    frame = read_rows(*SALES[:3], "Total,,20,no", *SALES[3:], "Total,,300,")
    assert frame["shop"].tolist() == [*"aaa", "Total", *"bbbb"]


@pytest.mark.parametrize(
    ("below", "message"),
    [
        (["Total,,280,", "Max,,70,"], "Line 9 .* holds totals, but more rows follow"),
        (["Source: us,,,"], "Line 9 .* only 'Source: us'.* empty row above"),
    ],
)
def test_a_doubtful_last_row_stops_with_its_line(read_rows, below, message):
    with pytest.raises(ValueError, match=message):
        read_rows(*SALES, *below)


def test_lone_cells_that_are_like_the_rest_are_data(read_rows):
    assert len(read_rows(*("," * (n % 4) + f"see {n}" + "," * (3 - n % 4) for n in range(9)))) == 9
    assert len(read_rows(*(f"{row}\n" for row in [*SALES, "c,,,"]))) == 8


@pytest.mark.parametrize("first", ["c,refused,refused,", "c,<5,low,", "a,unknown,absent,"])
def test_a_first_row_with_words_is_not_taken_for_units(read_rows, first):
    assert len(read_rows(first, *SALES)) == 8
