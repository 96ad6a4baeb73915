"""The rules by which a column of text is read, and the choice among them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.cells import GAPS, contains, matches, normalize, spread, tidy, trim, without
from shadowsift.files.dates import DATE_WORDS, SHORT_YEAR, Dates, Times
from shadowsift.files.names import find_twins
from shadowsift.files.numerals import CURRENCY, LETTERS, SMALL_PAIR, Numbers
from shadowsift.files.source import Source
from shadowsift.wording import list_names, quote

# A column with this share of numbers or dates, and more distinct ones than a category has, is a
# measurement with a slip in it. Reading it as text would lose its order, so we stop.
_NEARLY_ALL, _MOST_LEVELS = 0.9, 20
_FAR_YEAR = 2030  # from which Excel takes two digits for the century before
_SAMPLE = 100  # distinct cells on which a rule is tried before the whole column
_MOST_MISFITS = 0.75  # of those; a few slips are many among the levels of a small scale
_QUANTITY = rf"^[<>~≈≤≥=$€£ (+-]*\d[\d.,/ )-]*([{LETTERS}%°]+\.?( \d+)?)?$|^[A-Z][a-z]{{2}}-\d\d$"
# No rule but that of text reads any other cell. Their own patterns take 25 ms to compile.
_NOT_WORDS = rf"^(?:[^{LETTERS}]|{CURRENCY}|(?i:{DATE_WORDS}|inf|true|false))"


class ColumnRule(Protocol):
    def parse(self, cells: pa.Array) -> pa.Array:
        """The values, with null for a gap and for a cell that does not fit."""


class Choice(NamedTuple):
    rule: ColumnRule
    values: pa.Array
    note: str = ""  # follows the column's name


@dataclass(frozen=True)
class Booleans:
    noun = "truth value"

    def parse(self, cells: pa.Array) -> pa.Array:
        return pc.index_in(pc.ascii_lower(trim(cells)), pa.array(["false", "true"])).cast("bool")


@dataclass(frozen=True)
class LongIntegers:
    def parse(self, cells: pa.Array) -> pa.Array:
        fits = matches(trim(cells), r"^-?(\d{1,18}|[0-8]\d{18}|9[01]\d{17})$")
        return without(trim(cells), pc.invert(fits)).cast(pa.int64())


@dataclass(frozen=True)
class Text:
    """Levels of a category. With `verbatim`, only an empty cell is a gap."""

    verbatim: bool = False

    def parse(self, cells: pa.Array) -> pa.Array:
        cells = trim(cells)
        return normalize(without(cells, pc.is_in(cells, GAPS[:1] if self.verbatim else GAPS)))


def choose_rule(source: Source, name: str, cells: pa.Array, lines: np.ndarray) -> Choice:
    """The first rule that fits every cell, or else text."""
    values = source.numbers.parse_bare(cells)
    if values is not None and not are_long(values.to_numpy(False)):
        return Choice(source.numbers, values)
    levels = cells.unique()
    sample = frozenset(spread(levels, _SAMPLE).to_pylist())
    options = source.options
    families = _likely_rules(sample, source.numbers, options.decimal, options.date_order)
    if not families:
        return _as_text(cells, _note_on_words(levels))
    filled, column = tidy(cells), f"Column {quote(name)}"
    are_choices = not matches(filled, SMALL_PAIR).false_count and contains(filled, b",")
    if are_choices and source.numbers.point == ".":
        return _as_text(cells, "is read as text. If 1,2 stands for a number, use --decimal ,")

    def place(row: int) -> str:
        return f"{quote(filled[row].as_py())} on {source.line_word} {lines[row]}"

    tried = []
    for family in families:
        parsed = [(rule, rule.parse(filled)) for rule in family]
        fitting = [entry for entry in parsed if entry[1].null_count == filled.null_count]
        if len(fitting) == 2 and (differ := pc.not_equal(fitting[0][1], fitting[1][1])).true_count:
            doubt = "the mark may set off decimals or thousands. Use --decimal . or --decimal ,"
            if isinstance(family[0], Dates):
                doubt = "the day or the month may come first. Use --date-order dmy or mdy"
            where = place(pc.index(differ, True).as_py())
            raise ValueError(f"{column} is ambiguous: in {where}, {doubt} to say which.")
        if fitting:
            return _as_fitting(filled, *fitting[0])
        tried += parsed

    rule, values = min(tried, key=lambda entry: entry[1].null_count)
    misfits = np.flatnonzero(pc.and_(filled.is_valid(), values.is_null()))
    n_filled = len(filled) - filled.null_count
    if len(misfits) > n_filled / 2:
        return _as_text(cells, _note_on_words(levels))
    nearly_all = len(misfits) <= max(1, (1 - _NEARLY_ALL) * n_filled)
    if nearly_all and pc.count_distinct(values).as_py() > _MOST_LEVELS:
        others = f" and {len(misfits) - 1:,} more" if len(misfits) > 1 else ""
        raise ValueError(
            f"{column} holds {rule.noun}s, except for {place(misfits[0])}{others}. Correct that, "
            "or use --na VALUE to read it as a gap, --text COLUMN to read the column as labels, "
            "or --ignore COLUMN."
        )
    return _as_text(cells, f"is read as text, not as {rule.noun}s, because of {place(misfits[0])}.")


@lru_cache  # thousands of columns may share a few levels, as genotypes and answers to a survey do
def _likely_rules(
    levels: frozenset[str], usual: Numbers, mark: str | None, order: str | None
) -> list[list[Numbers | Dates | Times | Booleans]]:
    """Groups, from the most cautious. The rules of a group exclude one another."""
    sample = tidy(pa.array(sorted(levels), pa.string())).drop_null()
    if matches(sample, _NOT_WORDS).false_count >= _MOST_MISFITS * len(sample):
        return []
    families: list[list] = [
        [usual.with_usual_unit(sample)],
        [Numbers.grouped(point).with_usual_unit(sample) for point in mark or ".,"],
        [Dates(order)],
        [] if order else [Dates("dmy"), Dates("mdy")],
        [Times(), Booleans()],
    ]

    def is_likely(rule: ColumnRule) -> bool:
        return bool(rule.parse(sample).null_count < _MOST_MISFITS * len(sample))

    return [likely for rules in families if (likely := list(filter(is_likely, rules)))]


def are_long(values: np.ndarray) -> bool:
    """Whether floats may no longer tell some of these whole numbers apart."""
    sizes = np.abs(values)
    return bool(np.count_nonzero((sizes >= 2**53) & (sizes < np.inf)))


def _as_fitting(cells: pa.Array, rule: ColumnRule, values: pa.Array) -> Choice:
    if isinstance(rule, Numbers) and rule.unit:
        return Choice(rule, values, f"is read as numbers, without their {quote(rule.unit)}.")
    is_long = isinstance(rule, Numbers) and are_long(values.to_numpy(False))
    if is_long and not matches(cells, r"^-?\d+$").false_count:
        if (values := LongIntegers().parse(cells)).null_count > cells.null_count:
            return _as_text(cells, "is read as text: its numbers are too long to be quantities.")
        return Choice(LongIntegers(), values)
    if isinstance(rule, Dates):
        far = cells.filter(pc.greater_equal(pc.year(values), _FAR_YEAR))
        if far := far.filter(matches(far, SHORT_YEAR)):
            doubt = f"leaves the century of {quote(far[0].as_py())} open: two-digit years are"
            return Choice(rule, values, f"{doubt} 1969 to 2068. If not, save four digits.")
    return Choice(rule, values)


def _as_text(cells: pa.Array, note: str) -> Choice:
    return Choice(Text(), Text().parse(cells), note)


def _note_on_words(levels: pa.Array) -> str:
    if len(levels) > _MOST_LEVELS:
        example = find_quantity(levels)
        return example and f"is read as text: cells such as {example} share no known spelling."
    twins = find_twins(Text().parse(levels).drop_null().unique().to_pylist())
    advice = "count as different values. If they mean the same, spell them alike."
    return f"has levels that look alike: {list_names(twins)} {advice}" if twins else ""


def find_quantity(cells: pa.Array) -> str:
    """An example, if most cells look like amounts or dates, and more differ than in a category."""
    sample = spread(cells, _SAMPLE).unique()
    alike = sample.filter(matches(sample, _QUANTITY))
    return quote(alike[0].as_py()) if len(alike) > max(len(sample) / 2, _MOST_LEVELS) else ""
