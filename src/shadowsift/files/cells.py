"""What holds for any column of text: padding, gaps, and the ways to look at it quickly."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_SHEET_ERRORS = [
    *["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"],
    *["#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!", "#EXTERNAL!"],
    *["#TIMEOUT!", "#GETTING_DATA", "#ERROR!", *(f"Err:{code}" for code in range(501, 541))],
]
_GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", *_SHEET_ERRORS]
# Among numbers or dates these are gaps too, in any case; among words they may be levels.
LOOSE_GAPS = {
    *(gap.lower() for gap in _GAPS),
    *["none", "nil", "missing", "n.a.", "n.a", "n/d", "?", ".", "..", "...", "-", "--", "–", "—"],
}
GAPS, _LOOSE_GAP_SET = pa.array(_GAPS), pa.array(LOOSE_GAPS)
_PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"
_SPACES = dict.fromkeys(map(ord, "\xa0\u2007\u2009\u202f\u3000"), " ")
_NARROW = _SPACES | {code + 0xFEE0: chr(code) for code in range(ord("!"), ord("~") + 1)}


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _PADDING)


def tidy(cells: pa.Array) -> pa.Array:
    """Cells that should be numbers or dates, trimmed and with null for every spelling of a gap."""
    cells = trim(cells)
    return without(cells, pc.is_in(pc.ascii_lower(cells), _LOOSE_GAP_SET))


def normalize(cells: pa.Array, narrow: bool = False) -> pa.Array:
    """With composed accents and plain spaces; if `narrow`, full-width signs become ASCII too."""
    if not pc.string_is_ascii(cells).false_count:
        return cells
    encoded, table = cells.dictionary_encode(), _NARROW if narrow else _SPACES
    words = encoded.dictionary.to_numpy(False)
    words = [unicodedata.normalize("NFC", word).translate(table) for word in words]
    return pa.array(words, pa.string()).take(encoded.indices)


def without(cells: pa.Array, unwanted: pa.Array) -> pa.Array:
    if not unwanted.true_count:
        return cells
    return pc.if_else(unwanted, pa.scalar(None, cells.type), cells)


def without_gaps(cells: pa.Array, gaps: Sequence[str]) -> pa.Array:
    """Null for the values given with --na."""
    if not gaps:
        return cells
    if pa.types.is_dictionary(cells.type):
        indices = without(cells.indices, without_gaps(cells.dictionary_decode(), gaps).is_null())
        return pa.DictionaryArray.from_arrays(indices, cells.dictionary, ordered=cells.type.ordered)
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        numbers = pd.to_numeric(pd.Series(gaps, dtype=object), errors="coerce").dropna()
        return without(cells, pa.array(np.isin(cells.to_numpy(False), numbers)))
    if cells.type in (pa.string(), pa.large_string()):
        return without(cells, pc.is_in(trim(cells), trim(pa.array(gaps, cells.type))))
    return cells


def matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def contains(cells: pa.Array, text: bytes) -> bool:
    """Whether `text` may occur in a cell: a quick look at the memory behind them all."""
    memory = cells.buffers()[2]
    return memory is not None and text in memory.to_pybytes()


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
