"""Choose the rule by which a column of text is read, or say why none can be chosen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.cells import Booleans, PlainNumbers, Rule, Text, spread, tidy
from shadowsift.files.dates import SHORT_YEAR, Dates, Times
from shadowsift.files.numerals import LETTERS, Integers, Numbers
from shadowsift.files.source import Source, count_of, quote

# A column with this share of numbers or dates, and more distinct ones than a category has, is a
# measurement with a slip in it. Reading it as text would lose its order, so we stop.
_NEARLY_ALL, _MOST_LEVELS = 0.9, 20
_FAR_YEAR = 2030  # from which Excel takes two digits for the century before


class Choice(NamedTuple):
    rule: Rule
    note: str = ""


def first_guess(source: Source) -> Rule:
    """The rule that fits most columns of most files."""
    if source.decimal.mark is None and not source.decimal.distrust_points:
        return PlainNumbers()
    return Numbers(source.decimal.mark)


def families(source: Source, sample: pa.Array) -> Iterator[list[Rule]]:
    """Groups of rules, from the most cautious. The rules of a group exclude one another."""
    marks = [source.options.decimal] if source.options.decimal else [".", ","]
    orders = [source.options.date_order] if source.options.date_order else ["dmy", "mdy"]
    if not has_digits(sample):
        yield [Booleans()]
        return
    yield [Numbers(None).with_usual_unit(sample)]
    if source.decimal.mark:
        yield [Numbers(source.decimal.mark).with_usual_unit(sample)]
    elif first_guess(source) == PlainNumbers():
        yield [PlainNumbers()]
    yield [Numbers(mark).with_usual_unit(sample) for mark in marks]
    if len(orders) > 1:
        yield [Dates(None)]
    yield [Dates(order) for order in orders]
    yield [Times()]


def choose_rule(source: Source, name: str, cells: pa.Array, lines: np.ndarray) -> Choice:
    """The rule that fits every cell, or else text."""
    cells = tidy(cells)
    n_filled = len(cells) - cells.null_count
    if n_filled == 0:
        return Choice(Text())
    if has_long_integers(cells):
        fits = Integers().parse(cells).null_count == cells.null_count
        note = f"Column {quote(name)} is read as text: its numbers are too long to be quantities."
        return Choice(Integers()) if fits else Choice(Text(), note)

    def place(row: int) -> str:
        return f"{quote(cells[row].as_py())} on {source.line_word} {lines[row]}"

    sample = spread(cells, 200)
    closest: tuple[Rule, pa.Array] | None = None
    for family in families(source, sample):
        likely = [rule for rule in family if rule.parse(sample).null_count <= len(sample) / 2]
        parsed = [(rule, rule.parse(cells)) for rule in likely]
        fitting = [entry for entry in parsed if entry[1].null_count == cells.null_count]
        if len(fitting) == 2 and not fitting[0][1].equals(fitting[1][1]):
            row = pc.index(pc.not_equal(fitting[0][1], fitting[1][1]), True).as_py()
            raise _ambiguity(name, place(row), fitting[0][0])
        if fitting:
            return Choice(fitting[0][0], _note_on_rule(name, cells, *fitting[0]))
        closest = min(filter(None, [closest, *parsed]), key=_n_unread, default=None)

    if closest is None or isinstance(closest[0], Booleans):
        return Choice(Text(), _note_on_digits(name, sample))
    rule, values = closest
    misfits = np.flatnonzero(pc.and_(cells.is_valid(), values.is_null()))
    others = f" and {count_of(len(misfits) - 1, 'other cell')}" if len(misfits) > 1 else ""
    cause = f"{place(misfits[0])}{others}"
    nearly_all = len(misfits) <= max(1, (1 - _NEARLY_ALL) * n_filled)
    if nearly_all and pc.count_distinct(values).as_py() > _MOST_LEVELS:
        raise ValueError(
            f"Column {quote(name)} holds {rule.noun}s, except for {cause}. Correct that, or use "
            "--na VALUE to read it as a gap, --text COLUMN to read the column as labels, or "
            "--ignore COLUMN."
        )
    note = f"Column {quote(name)} is read as text, not as {rule.noun}s, because of {cause}."
    return Choice(Text(), note)


def note_on_stored_text(name: str, cells: pa.Array) -> str:
    """Say so if a column whose type is text holds what a CSV would give as numbers or dates."""
    if cells.type not in (pa.string(), pa.large_string()):
        return ""
    example = _spelled_quantity(spread(cells, 200))
    return example and (
        f"Column {quote(name)} is stored as text, so cells such as {example} count as labels. If "
        "they are numbers or dates, store them as such, or save the table as CSV."
    )


def has_digits(cells: pa.Array) -> bool:
    return bool(pc.match_substring_regex(cells, r"\p{Nd}").true_count)


def has_long_integers(cells: pa.Array) -> bool:
    """Whether all are whole numbers, and some too long for a float to tell apart."""
    return bool(
        pc.match_substring_regex(cells, r"^-?\d{16,}$").true_count
        and not pc.match_substring_regex(cells, r"^-?\d+$").false_count
    )


def _n_unread(entry: tuple[Rule, pa.Array]) -> int:
    return int(entry[1].null_count)


def _note_on_rule(name: str, cells: pa.Array, rule: Rule, values: pa.Array) -> str:
    if isinstance(rule, Numbers) and rule.unit:
        return f"Column {quote(name)} is read as numbers, without their {quote(rule.unit)}."
    if isinstance(rule, Dates):
        far = cells.filter(pc.greater_equal(pc.year(values), _FAR_YEAR))
        if far := far.filter(pc.match_substring_regex(far, SHORT_YEAR)):
            return (
                f"In column {quote(name)}, the century of {quote(far[0].as_py())} is ambiguous: "
                "two-digit years are read as 1969 to 2068. If that is wrong, save four digits."
            )
    return ""


def _note_on_digits(name: str, sample: pa.Array) -> str:
    example = _spelled_quantity(sample)
    return example and (
        f"Column {quote(name)} is read as text: cells such as {example} do not share one spelling "
        "of a number or a date with the rest."
    )


def _spelled_quantity(sample: pa.Array) -> str:
    """An example, if many different cells look like amounts or dates."""
    amounts = rf"^[<>~≈≤≥=$€£ (+-]*\d[\d.,/ )-]*( ?[{LETTERS}%°]{{1,9}}\.?)?( \d{{4}})?$"
    months = r"^(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[-. ]+\d"
    if len(sample.unique()) <= _MOST_LEVELS:
        return ""
    numeric = sample.filter(pc.match_substring_regex(sample, f"{amounts}|{months}"))
    if len(numeric) < len(sample) / 4 or len(numeric.unique()) <= _MOST_LEVELS:
        return ""
    return quote(numeric[0].as_py())


def _ambiguity(name: str, place: str, rule: Rule) -> ValueError:
    if isinstance(rule, Dates):
        doubt = "the day or the month may come first. Use --date-order dmy or --date-order mdy"
    else:
        doubt = "the mark may set off decimals or thousands. Use --decimal . or --decimal ,"
    return ValueError(f"Column {quote(name)} is ambiguous: in {place}, {doubt} to say which.")
