"""The layout that people give a grid of cells: titles, a header, units, empty rows, totals."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shadowsift import limits
from shadowsift.files.cells import LOOSE_GAPS, is_blank
from shadowsift.files.names import require_distinct
from shadowsift.files.numerals import looks_like_number
from shadowsift.files.source import Batch, Source, count_of, quote
from shadowsift.files.totals import find_footer, find_subtotals

HEAD_ROWS = 200  # the header must lie within these, unless --skip-rows says where it is
_PROBED_COLUMNS = 200


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def has_number(self) -> bool:
        return any(looks_like_number(cell.strip()) for cell in self.cells[:_PROBED_COLUMNS])


class Sheet(Source):
    """A subclass finds the header in its first rows, names the columns, and provides `_read`."""

    _last_line_above_data = 0

    @abstractmethod
    def _read(self) -> Iterator[Batch]:
        """Every column of the rows below the header."""

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        positions = self.positions(names)
        for batch in self._data_batches():
            yield Batch([batch.columns[position] for position in positions], batch.lines)

    def _find_header(self, head: list[Row]) -> tuple[Row, list[Row]]:
        """The header and the rows below it, out of the first rows that are not empty."""
        if not head:
            below = " below the skipped rows" if self.options.skip_rows else ""
            raise ValueError(f"{self.label} is empty{below}. Check how it was saved.")
        position = 0 if self.options.skip_rows is not None else _header_position(head)
        header, body = head[position], head[position + 1 :]
        if header.line > 1:
            self.form.append(f"header on {self.line_word} {header.line}")
        self._last_line_above_data = header.line
        if _starts_with_units(body):
            units = body.pop(0)
            self._last_line_above_data = units.line
            example = next(cell for cell in units.cells if cell.strip().lower() not in LOOSE_GAPS)
            self.notes["units"] = (
                f"Left out {self.line_word} {units.line}, which holds units or captions such as "
                f"{quote(example.strip())} in place of numbers."
            )
        return header, body

    def _name_columns(self, cells: list[str], body: list[Row]) -> None:
        limits.require_at_most(len(cells), limits.MAX_COLUMNS, "columns", "Split the file.")
        self.names = [cell.strip(" \ufeff").strip() for cell in cells]
        for position, name in enumerate(self.names):
            if not name:
                self.names[position] = f"(column {position + 1})"
                self.unnamed.add(self.names[position])
        require_distinct(self.names, self.label)
        first = self.names[0]
        if first in self.unnamed or first == "Unnamed: 0":
            labels = [row.cells[0].strip() for row in body]
            # A frame that was joined from parts repeats its row numbers.
            if all(labels) and (len(set(labels)) == len(labels) or "".join(labels).isdigit()):
                self.index.add(first)
        some = self.names[:_PROBED_COLUMNS]
        if sum(map(looks_like_number, some)) > len(some) / 2:
            self.advice = "The first row must name the columns."
        elif not self.advice:
            self.advice = "If those are not the names, use --skip-rows."

    def _data_batches(self) -> Iterator[Batch]:
        held, n_empty = None, 0  # a batch is held back until we know whether it is the last
        extras: list[int] = []  # the lines of totals and remarks
        for batch in self._read():
            below = batch.lines > self._last_line_above_data
            empty = _empty_rows(batch.columns) & below
            subtotals = find_subtotals(_probed(batch)) & below
            n_empty += int(empty.sum())
            extras += batch.lines[subtotals].tolist()
            batch = _keep_rows(batch, below & ~empty & ~subtotals)
            if len(batch.lines):
                if held is not None:
                    yield held
                held = batch
        if held is None:
            raise ValueError(f"{self.label} has no rows below its header. Check how it was saved.")
        if n_empty:
            self.notes["empty"] = f"Left out {count_of(n_empty, 'empty row')}."
        footer = find_footer(_probed(held), self.decimal.mark)
        if extras := sorted([*extras, *held.lines[footer]]):
            shown = ", ".join(map(str, extras[:12])) + ", ..." * (len(extras) > 12)
            where = f"{self.line_word}{'s' * (len(extras) > 1)} {shown}"
            self.notes["totals"] = f"Left out the totals or remarks on {where}."
        yield _keep_rows(held, ~footer)


def _header_position(head: list[Row]) -> int:
    """The first row that is neither a comment nor a title."""
    filled = [row.n_filled for row in head]
    usual = np.median(filled[len(filled) // 2 :])
    for position, row in enumerate(head):
        if row.cells[0].startswith("#") and len(row.cells) != len(head[-1].cells):
            continue
        if filled[position] >= usual:
            return position
        # A row with gaps is the header unless it is nearly empty, or better names follow.
        fuller = next(at for at in range(position, len(head)) if filled[at] > filled[position])
        numbers_below = any(other.has_number for other in head[fuller + 1 : fuller + 4])
        names_follow = numbers_below and not head[fuller].has_number and fuller - position <= 10
        is_index = not row.cells[0].strip() and filled[position] == len(row.cells) - 1
        spans_numbers = row.cells[-1].strip() and not row.has_number and head[fuller].has_number
        spans_numbers = spans_numbers and len(row.cells) == len(head[fuller].cells)
        if is_index or spans_numbers or not (names_follow or filled[position] <= usual / 2):
            return position
    return 0


def _starts_with_units(body: list[Row]) -> bool:
    """Whether the first row has words of its own, and no number, where the others have numbers."""
    if len(body) < 4 or body[0].has_number:
        return False
    n_units = n_words = 0
    for position, cell in enumerate(body[0].cells[:_PROBED_COLUMNS]):
        if cell.strip().lower() in LOOSE_GAPS:
            continue
        below = [row.cells[position].strip() for row in body[1:] if position < len(row.cells)]
        below = [other for other in below if other.lower() not in LOOSE_GAPS]
        if len(set(below)) > 2 and all(map(looks_like_number, below)):
            n_units += not re.match(r"\W*\d", cell)
        elif cell.strip() in below:
            return False
        else:
            n_words += 1
    return n_units > n_words


def _empty_rows(columns: list[pa.Array]) -> np.ndarray:
    empty = is_blank(columns[0])
    for column in columns[1:]:
        if not empty.any():
            break
        empty = empty & is_blank(column)
    return empty


def _probed(batch: Batch) -> Batch:
    return Batch(batch.columns[:_PROBED_COLUMNS], batch.lines)


def _keep_rows(batch: Batch, mask: np.ndarray) -> Batch:
    if mask.all():
        return batch
    kept = pa.record_batch(batch.columns, [""] * len(batch.columns)).filter(mask)
    return Batch(kept.columns, batch.lines[mask])
