"""Turn a column of text into values, by a rule that is chosen elsewhere."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.numerals import Numbers

_SHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", *_SHEET_ERRORS]
# Among numbers or dates these are gaps too, in any case; among words they may be levels.
LOOSE_GAPS = [
    *(gap.lower() for gap in GAPS),
    *["none", "nil", "missing", "n.a.", "n.a", "n/d", "?", ".", "..", "...", "-", "--", "–", "—"],
]
_GAP_SET, _LOOSE_GAP_SET = pa.array(GAPS), pa.array(LOOSE_GAPS)
_PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"


class Rule(Protocol):
    @property
    def noun(self) -> str: ...

    def parse(self, cells: pa.Array) -> pa.Array:
        """The values of tidy cells, and null where a cell does not fit the rule."""


@dataclass(frozen=True)
class Booleans:
    noun = "truth value"

    def parse(self, cells: pa.Array) -> pa.Array:
        return pc.index_in(pc.utf8_lower(cells), pa.array(["false", "true"])).cast(pa.bool_())


@dataclass(frozen=True)
class Text:
    """Levels of a category. With `verbatim`, only an empty cell is a gap."""

    verbatim: bool = False
    noun = "text"

    def parse(self, cells: pa.Array) -> pa.Array:
        cells = without(cells, pc.is_in(cells, pa.array([""]) if self.verbatim else _GAP_SET))
        if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
            return cells
        return pc.replace_substring(pc.utf8_normalize(cells, "NFC"), "\xa0", " ")


@dataclass(frozen=True)
class PlainNumbers:
    """Numbers as programs write them, which need no pattern."""

    noun = "number"

    def parse(self, cells: pa.Array) -> pa.Array:
        values = cast_floats(cells)
        return pa.nulls(len(cells), pa.float64()) if values is None else values


def convert(cells: pa.Array, rule: Rule) -> pa.Array | None:
    """The values of `cells`, or None if one of them is neither a gap nor fits the rule."""
    if isinstance(rule, Text):
        return rule.parse(trim(cells))
    takes_plain = rule in (PlainNumbers(), Numbers("."))
    if takes_plain and (values := cast_floats(cells)) is not None:
        return values
    if rule == Numbers(",") and not contains(cells, b"."):
        values = cast_floats(pc.replace_substring(cells, ",", "."))
        if values is not None:
            return values
    cells = tidy(cells)
    if takes_plain and ((values := cast_floats(cells)) is not None or rule == PlainNumbers()):
        return values
    values = rule.parse(cells)
    return values if values.null_count == cells.null_count else None


def cast_floats(cells: pa.Array) -> pa.Array | None:
    try:
        if len(cells) > 500:
            pc.cast(cells[:50], options=_TO_FLOATS)  # each cell that fails is slow, so look first
        return pc.call_function("cast", [cells], _TO_FLOATS)
    except pa.ArrowInvalid:
        return None


_TO_FLOATS = pc.CastOptions(pa.float64())


def contains(cells: pa.Array, text: bytes) -> bool:
    """Whether `text` may occur in a cell: a quick look at the memory behind them all."""
    memory = cells.buffers()[2]
    return memory is not None and text in memory.to_pybytes()


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _PADDING)


def tidy(cells: pa.Array) -> pa.Array:
    """Cells that should be numbers or dates, trimmed and with null for every spelling of a gap."""
    cells = trim(cells)
    return without(cells, pc.is_in(pc.ascii_lower(cells), _LOOSE_GAP_SET))


def without(cells: pa.Array, unwanted: pa.Array) -> pa.Array:
    if not unwanted.true_count:
        return cells
    return pc.if_else(unwanted, pa.scalar(None, cells.type), cells)


def is_blank(cells: pa.Array) -> np.ndarray:
    blank = pc.equal(trim(cells), "").fill_null(True) if is_text(cells) else cells.is_null()
    return np.asarray(blank)


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type))


def spread(cells: pa.Array, count: int) -> pa.Array:
    """At most `count` of the cells that are not null, from all over the column."""
    cells = cells.drop_null()
    if len(cells) <= count:
        return cells
    return cells.take(np.linspace(0, len(cells) - 1, count).astype(np.int64))
