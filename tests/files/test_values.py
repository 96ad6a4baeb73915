import numpy as np
import pandas as pd
import pytest

INF = np.inf
MANY = [str(number) for number in range(100, 160)]


def column(*cells, separator=";"):
    return "".join(f"{cell}{separator}k\n" for cell in ["x", *cells])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "-2", "1.234,5", "1e3"], [1.5, -2, 1234.5, 1000]),
        (["1.5", "1,234.5", "12,34,567"], [1.5, 1234.5, 1234567]),
        (["1'234.50", "+3", ".5"], [1234.5, 3, 0.5]),
        (["$5.25", "-$3", "$-4", "(1,200.50)", "0"], [5.25, -3, -4, -1200.5, 0]),
        (["12,5 €", "3 €", "-   €"], [12.5, 3, 0]),
        ([" $  1,200.50 ", " $  -   ", " $ (4.00)"], [1200.5, 0, -4]),
        (["USD 5.25", "USD 3"], [5.25, 3]),
        (["R$5.25", "R$3"], [5.25, 3]),
        (["5 шт.", "3 шт."], [5, 3]),
        (["12,5-", "3"], [-12.5, 3]),
        (["5%", "12.5 %"], [5, 12.5]),
        (["5 kg", "7.5kg"], [5, 7.5]),
        (["−2.5", "\uff11\uff12"], [-2.5, 12]),
        (["007", "?", "None", "n/a", " 8 "], [7, np.nan, np.nan, np.nan, 8]),
        (["inf", "-inf", "Inf", "+Infinity", "2.5"], [INF, -INF, INF, INF, 2.5]),
        (["∞", "−∞", "-1.#INF", "2,5", "1.234,5"], [INF, -INF, -INF, 2.5, 1234.5]),
        (["5 kg", "inf", "-Inf kg", "∞ kg"], [5, INF, -INF, INF]),
        (["$5", "-$∞", "inf"], [5, -INF, INF]),
        (["∞", "-∞"], [INF, -INF]),
        (["#SPILL!", "#CALC!", "#GETTING_DATA", "Err:502", "1"], [*[np.nan] * 4, 1]),
        (["TRUE", "false", "True"], [1, 0, 1]),
    ],
)
def test_spellings_of_numbers(read, cells, expected):
    np.testing.assert_array_equal(read(column(*cells))["x"], np.array(expected, float))


@pytest.mark.parametrize(
    "cells",
    [
        ["5", "5k", "7"],
        ["5 kg", "500 g"],
        ["yes", "no"],
        ["None", "-", "none"],
        ["Na", "K"],
        ["Inf", "Sup"],
        ["infant", "info"],
        ["10²", "10³"],
        ["30.02.2024", "31.02.2024"],
        ["0", "1", "2", "3+"],
        ["1.2.10", "1.3.11"],
        ["123456789012345678901234", "123456789012345678901235"],
    ],
)
def test_labels_stay_text(read, cells):
    assert read(column(*cells))["x"].tolist() == cells


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/2024",
        "1/31/24",
        "31.01.2024",
        "31.01.24",
        "31 Jan 2024",
        "31-Jan-24",
        "31JAN2024",
        "January 31, 2024",
        "Wednesday, January 31, 2024",
        "2024. 1. 31.",
        "2024年1月31日",
        "2024년 1월 31일",
        "2024-01-31T01:00:00+01:00",
        "Tue, 30 Jan 2024 18:30:00 -0530",
        "1/31/2024 12:00 AM",
    ],
)
def test_spellings_of_a_date(read, cell):
    assert read(column(cell))["x"].tolist() == [pd.Timestamp("2024-01-31")]


def test_the_last_day_of_the_calendar(read):
    assert read(column("31.12.9999", "01.01.1500"))["x"].dt.year.tolist() == [9999, 1500]


def test_composed_letters_stay_composed(read):
    assert read(column("서울", "Ko\u0308ln", "Köln"))["x"].tolist() == ["서울", "Köln", "Köln"]


def test_times_of_day(read):
    frame = read(column("31/01/2024 1:30:15.5 PM", "2024-02-01 08:00"))
    assert frame["x"].astype(str).tolist() == ["2024-01-31 13:30:15.500", "2024-02-01 08:00:00.000"]
    assert read(column("9:30", "12:05 pm"))["x"].dt.total_seconds().tolist() == [34200, 43500]


def test_an_ambiguous_date_needs_an_option(read):
    content = column("01/01/2024", "01/02/2024")
    with pytest.raises(ValueError, match=r"'01/02/2024' on line 3.*--date-order"):
        read(content)
    assert read(content, date_order="dmy")["x"].iloc[1] == pd.Timestamp("2024-02-01")
    assert read(content, date_order="mdy")["x"].iloc[1] == pd.Timestamp("2024-01-02")


@pytest.mark.parametrize(("cell", "mark"), [("1,234", ","), ("1.234", ".")])
def test_an_ambiguous_number_needs_an_option_or_evidence(read, cell, mark):
    other = ".,".replace(mark, "")
    with pytest.raises(ValueError, match=f"'{cell}' on line 3.*--decimal"):
        read(column("7", cell))
    assert read(column("7", cell), decimal=mark)["x"].tolist() == [7, 1.234]
    assert read(column("7", cell), decimal=other)["x"].tolist() == [7, 1234]
    assert read(f"x;y\n7;0{other}5\n{cell};2\n")["x"].tolist() == [7, 1234]


def test_three_decimals_between_commas_are_decimals(read):
    assert read(column("7", "1.234", separator=","))["x"].tolist() == [7, 1.234]


PRICES = ["1.459", "2.105", "3.780"]


def beside_prices(cells, separator):
    rows = zip(["other", *cells], ["price", *PRICES], strict=True)
    return "".join(f'"{cell}"{separator}{price}\n' for cell, price in rows)


@pytest.mark.parametrize("choices", [["1,2", "3", "2,4"], ["3,1", "10,2", "1"]])
def test_a_column_of_choices_does_not_multiply_the_prices(read, choices):
    frame = read(beside_prices(choices, ","))
    assert frame.to_dict("list") == {"other": choices, "price": [1.459, 2.105, 3.78]}
    for separator in ";\t":
        with pytest.raises(ValueError, match="'price' is ambiguous"):
            read(beside_prices(choices, separator))


def test_a_column_of_lists_has_no_say_in_the_decimal_mark(read):
    choices = ["3,25", "1,2,7", "21,22"]
    for separator in ",\t":
        frame = read(beside_prices(choices, separator))
        assert frame.to_dict("list") == {"other": choices, "price": [1.459, 2.105, 3.78]}


def test_decimal_commas_make_thousands_of_points_but_not_between_commas(read):
    fractions = ["0,25", "37,5", "2"]
    assert read(beside_prices(fractions, ";"))["price"].tolist() == [1459, 2105, 3780]
    with pytest.raises(ValueError, match="'price' is ambiguous"):
        read(beside_prices(fractions, ","))


def test_a_column_that_can_be_read_in_one_way_only_is_read_so(read):
    frame = read("a;b\n0,25;1.234\n37,5;2.5\n")
    assert frame.to_dict("list") == {"a": [0.25, 37.5], "b": [1.234, 2.5]}


@pytest.mark.parametrize("blocks", ["small_blocks", "tmp_path"])
class TestRowsFarDown:
    """The result must not depend on where the batches end."""

    @pytest.fixture(autouse=True)
    def _blocks(self, request, blocks):
        request.getfixturevalue(blocks)

    def test_a_slip_among_numbers_stops_with_its_line(self, read):
        content = column(*MANY, "about 7", *MANY)
        with pytest.raises(ValueError, match=r"except for 'about 7' on line 62.*--na"):
            read(content)
        assert read(content, na=["about 7"])["x"].isna().sum() == 1
        assert read(content, text=["x"])["x"].iloc[60] == "about 7"

    def test_words_above_the_numbers(self, read):
        with pytest.raises(ValueError, match="'unknown' on line 2"):
            read(column(*["unknown"] * 12, *MANY * 3))

    def test_codes_that_start_as_numbers(self, read):
        cells = [*MANY, *(f"A/{number}" for number in range(30))]
        frame = read(column(*cells))
        assert frame["x"].tolist() == cells
        assert "read as text" in frame.attrs["notes"]
        assert "'A/0' on line 62" in frame.attrs["notes"]

    def test_words_below_gaps(self, read):
        assert read(column(*[""] * 40, "north", "none"))["x"].iloc[-2:].tolist() == [
            "north",
            "none",
        ]

    def test_a_late_day_settles_the_order(self, read):
        frame = read(column(*["01/01/2024"] * 9, *["01/02/2024"] * 9, "01/13/2024"))
        assert frame["x"].iloc[10] == pd.Timestamp("2024-01-02")

    def test_long_integers_stay_apart(self, read):
        frame = read(column(*MANY, 2**60, "", 2**60 + 1))
        assert frame["x"].iloc[-1] - frame["x"].iloc[-3] == 1


def test_a_number_as_a_gap(read):
    assert read(column("-999", "-999.0", "3"), na=["-999"])["x"].count() == 1


@pytest.mark.parametrize("spelling", ["{} janvier 2024", "Jan-{:02}"])
def test_dates_that_we_cannot_read_are_noted(read, spelling):
    frame = read(column(*map(spelling.format, range(1, 31))))
    assert "read as text" in frame.attrs["notes"]


def test_a_doubtful_century_is_named(read):
    assert "century of '1/31/55'" in read(column("1/31/85", "1/31/55")).attrs["notes"]
    assert not read(column("1/31/85", "1/31/24", "1/31/2055")).attrs["notes"]


def test_a_no_break_space_is_a_space(read):
    assert read(column("New York", "New\xa0York"))["x"].nunique() == 1


def test_truth_values_with_a_gap(read):
    assert read(column("true", "", "FALSE"))["x"].tolist() == [True, pd.NA, False]


def test_columns_with_the_same_levels_are_each_judged_by_their_numbers(read):
    frame = read("a,b,c,d\n" + "x,1,AA,AG\n" * 8 + "1,x,AG,AA\n")
    assert frame.iloc[-1].tolist() == ["1", "x", "AG", "AA"]
    assert "Column 'b' is read as text" in frame.attrs["notes"]


@pytest.mark.parametrize("slip", ["Yes", "yes.", "\uff59\uff45\uff53"])
def test_levels_that_may_be_one_are_kept_apart_with_a_note(read, slip):
    frame = read(column("yes", "no", slip, " no "))
    assert frame["x"].nunique() == 3
    assert f"'yes', '{slip}' count as different values" in frame.attrs["notes"]
