"""Cut delimited text into records and cells. Only this module knows the rules of quoting.

A quote at the start of a cell, spaces aside, protects separators and line ends up to the quote
that closes it, and "" within stands for one quote. The quotes come off if they enclose the whole
cell, so `"Blue" album` keeps them. Arrow's reader drops those, and takes neither spaces before a
quote nor the short lines above a header; Python's is too slow for large files.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.cells import contains, matches, without

_QUOTE, _SPACE, _CR, _LF = b'" \r\n'
_ENCLOSED = r'^ *"(?:[^"]|"")*" *$'


class Records(NamedTuple):
    pieces: pa.Array  # cells and the delimiters after them in turn, so that no text is copied
    starts: np.ndarray  # the number of each record's first cell, and then the count of cells
    lines: np.ndarray  # the line of each record, and then that of `rest`
    rest: str  # from the first record in which a quote is not closed

    def cells(self, numbers: np.ndarray) -> pa.Array:
        """As they are spelled, with their quotes. An empty one is null."""
        return pc.call_function("take", [self.pieces, pa.array(2 * numbers)])


def split_records(text: str, separator: str, first_line: int = 1) -> Records:
    """`text` must end a line. If the separator is a space, several count as one."""
    data, token = np.frombuffer(text.encode(), np.uint8), separator.encode()
    is_break = data == _LF
    if "\r" in text:
        is_break |= (data == _CR) & ~np.append(is_break[1:], False)
    is_end = data == token[-1]  # the last byte of a delimiter
    for back, byte in enumerate(token[-2::-1], 1):
        is_end &= np.roll(data, back) == byte
    is_end |= is_break
    ends = np.flatnonzero(is_end).astype(np.int32)
    breaks = ends[is_break[ends]]
    # Only after an odd number of quotes can one be open.
    if '"' in text and np.logical_xor.accumulate(data == _QUOTE)[ends].any():
        ends = ends[~_are_quoted(ends, data, is_end)]

    last_cells = np.flatnonzero(is_break[ends])
    bounds = np.zeros(2 * len(ends) + 1, np.int32)
    bounds[1::2], bounds[2::2] = ends + 1 - len(token), ends + 1
    at = ends[last_cells]
    bounds[2 * last_cells + 1] = np.where((data[at] == _LF) & (data[at - 1] == _CR), at - 1, at)
    if separator == " ":
        stays = (bounds[1::2] > bounds[:-1:2]) | is_break[ends]
        bounds = np.append(bounds[:-1].reshape(-1, 2)[stays], bounds[-1])
        last_cells = np.flatnonzero(is_break[ends[stays]])
    filled = pa.py_buffer(np.packbits(bounds[1:] > bounds[:-1], bitorder="little"))
    pieces = pa.StringArray.from_buffers(
        len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(data), filled
    )

    # A stray quote swallows the lines below it, and shows by not enclosing its cell.
    spanning = np.searchsorted(bounds, np.setdiff1d(breaks, at, assume_unique=True), "right") - 1
    spanning = np.unique(spanning[spanning < len(pieces)])
    is_stray = ~np.asarray(matches(pieces.take(spanning), _ENCLOSED), bool)
    if is_stray.any():
        at = at[: np.searchsorted(last_cells, spanning[is_stray][0] // 2)]
    lines = first_line + np.append(0, np.searchsorted(breaks, at) + 1)
    rest = data[at[-1] + 1 :].tobytes().decode() if len(at) else text
    return Records(pieces, np.append(0, last_cells[: len(at)] + 1), lines, rest)


def _are_quoted(places: np.ndarray, data: np.ndarray, is_end: np.ndarray) -> np.ndarray:
    """Which of the places lie between quotes.

    A run of an even number of quotes changes nothing. An odd run closes an open quote, and
    otherwise opens one if it follows a delimiter.
    """
    quotes = np.flatnonzero(data == _QUOTE).astype(np.int32)
    runs = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    odd = quotes[runs[np.diff(runs, append=len(quotes)) & 1 == 1]]
    before = odd - 1
    while (is_padding := (data[before] == _SPACE) & ~is_end[before]).any():
        before[is_padding] -= 1
    may_open = is_end[before]
    n_seen = np.cumsum(may_open, dtype=np.int32)
    n_in_a_row = n_seen - np.maximum.accumulate(np.where(may_open, 0, n_seen))
    return np.append(False, n_in_a_row & 1 == 1)[np.searchsorted(odd, places)]


def unquote(cells: pa.Array) -> pa.Array:
    if not contains(cells, b'"'):
        return cells
    bare = pc.ascii_trim(cells, " ") if contains(cells, b" ") else cells
    inner = pc.binary_slice(bare.view(pa.binary()), 1, -1).view(pa.string())
    is_enclosed = pc.and_(pc.starts_with(bare, '"'), pc.ends_with(bare, '"'))
    if contains(inner, b'"'):
        inner, is_enclosed = pc.replace_substring(inner, '""', '"'), matches(cells, _ENCLOSED)
    cells = pc.if_else(is_enclosed, inner, cells) if is_enclosed.false_count else inner
    return without(cells, pc.equal(cells, ""))


def spell(cells: pa.Array, separator: str) -> pa.Array:
    """The cells with quotes where any reader needs them."""
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(matches(cells, f'[{separator}"\r\n]'), quoted, cells)
