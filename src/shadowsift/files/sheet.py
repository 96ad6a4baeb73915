"""A grid of cells as a table: its columns, and its rows without empty ones, totals and remarks."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from shadowsift.files.cells import is_blank
from shadowsift.files.head import (
    PROBED_COLUMNS,
    Row,
    column_of,
    count_titles,
    fit_header,
    is_value,
    sort_words,
    take_head,
)
from shadowsift.files.names import require_distinct
from shadowsift.files.source import Batch, Source
from shadowsift.files.totals import are_called_totals, prove_totals, stands_out
from shadowsift.runtime import limits
from shadowsift.wording import count_of, quote


class Sheet(Source):
    """A subclass gives its rows to `_lay_out`, and provides `_read`."""

    @abstractmethod
    def _read(self) -> Iterator[Batch]:
        """Every column, from `_head` on."""

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        positions = self.positions(names)
        for batch in self._data():
            yield Batch([batch.columns[position] for position in positions], batch.lines)

    def _lay_out(self, rows: Iterable[Row]) -> None:
        head = take_head(rows)
        if not head:
            below = " below the skipped rows" if self.options.skip_rows else ""
            raise ValueError(f"{self.label} is empty{below}. Check how it was saved.")
        header, *body = head[count_titles(head) if self.options.skip_rows is None else 0 :]
        if not body:
            raise ValueError(f"{self.label} has no rows below its header. Check how it was saved.")
        if header.line > 1:
            self.form.append(f"header on {self.line_word} {header.line}")
        captions, others = sort_words(body[0], body[1:])
        if len(body) > 3 and len(captions) > len(others):
            self.notes["units"] = (
                f"Left out {self.line_word} {body.pop(0).line}, which holds units or captions "
                f"such as {quote(min(captions))} in place of numbers."
            )
        self._header_line, self._head = header.line, body
        self._totals, self._examined = list[int](), set[int | None]()  # their lines
        self._name_columns(fit_header(header.cells, body))

    def _name_columns(self, cells: list[str]) -> None:
        limits.require_at_most(len(cells), limits.MAX_COLUMNS, "columns", "Split the file.")
        self.names = [cell or f"(column {number})" for number, cell in enumerate(cells, 1)]
        self.unnamed = set(self.names) - set(cells)
        self.advice = self.advice or "If those are not the names, use --skip-rows."
        some = cells[:PROBED_COLUMNS]
        like_data = [
            c for at, c in enumerate(some) if is_value(c) or c in column_of(self._head, at)
        ]
        if len(like_data) > len(some) / 2:
            self.advice = "The first row must name the columns."
            if len(set(self.names)) < len(self.names):
                raise self._error(self._header_line, f"looks like data. {self.advice}")
        require_distinct(self.names, self.label)
        labels = [row.cells[0] for row in self._head]
        # A frame that was joined from parts repeats its row numbers.
        are_labels = all(labels) and (len(set(labels)) == len(labels) or "".join(labels).isdigit())
        if cells[0] in ("", "Unnamed: 0") and are_labels:
            self.index.add(self.names[0])

    def _error(self, line: int, cause: str) -> ValueError:
        return ValueError(f"{self.line_word.capitalize()} {line} of {self.label} {cause}")

    def _filled(self) -> Iterator[Batch]:
        """The rows that are neither empty nor known to be totals."""
        n_empty = 0
        for batch in self._read():
            empty = batch.lines[_have_at_most(0, batch)].tolist()
            n_empty += len(empty)
            yield without_lines(batch, empty + self._totals)
        if n_empty:
            self.notes["empty"] = f"Left out {count_of(n_empty, 'empty row')}."

    def _examine(self, suspect: Row | None) -> None:
        """Judge the first or last row, or all that are called totals. A proof takes a pass."""
        line = suspect.line if suspect else None
        if line not in self._examined:
            self._examined.add(line)
            others = [row.cells for row in self._head if row.line != line]
            if suspect is None or stands_out(suspect.cells, others, self.numbers):
                self._totals += prove_totals(self._filled(), self.numbers, line)

    def _data(self) -> Iterator[Batch]:
        self._examine(self._head[0])
        held: list[Batch] = []  # from the last batch that has a row with several cells
        for batch in self._filled():
            if len(called := batch.lines[are_called_totals(batch)]):
                self._examine(None)
                batch = without_lines(batch, self._totals)
                if not self._totals:
                    kept = f"Kept {self.line_word} {called[0]} as data: it does not sum up others."
                    self.notes.setdefault("totals", kept)
            if not _have_at_most(1, batch).all():
                yield from held
                held = []
            held += [batch] if len(batch.lines) else []
        yield self._without_footer(_join(held))

    def _without_footer(self, batch: Batch) -> Batch:
        last = np.flatnonzero(~_have_at_most(1, batch)).max(initial=0)
        columns = (cells[last:].to_pylist() for cells in batch.columns)
        tail = [
            Row(line, ["" if cell is None else str(cell).strip() for cell in cells])
            for line, *cells in zip(batch.lines[last:].tolist(), *columns, strict=True)
        ]
        self._examine([tail[0], *(row for row in tail if is_value(max(row.cells)))][-1])
        if self._head[0].line < max(self._totals, default=0) < tail[0].line:
            cause = "holds totals, but more rows follow. Delete it, and any that are not data."
            raise self._error(max(self._totals), cause)
        if lines := sorted(self._totals + self._find_remarks(tail)):
            shown = ", ".join(map(str, lines[:12])) + (", ..." if lines[12:] else "")
            what = f"{count_of(len(lines), 'row')} of totals or remarks"
            self.notes["totals"] = f"Left out {what} ({self.line_word} {shown})."
        return without_lines(batch, lines)

    def _find_remarks(self, tail: list[Row]) -> list[int]:
        """The lines of the lone last words, from the first that can be no part of its column."""
        table = [row for row in self._head if row.line < tail[0].line] + tail[:1]
        spacing = min((row.line - above.line for above, row in pairwise(table)), default=1)
        words = [row.line for row in tail[1:] if not is_value(max(row.cells))]
        for above, row in pairwise(tail if words and len(self.names) > 2 else []):
            text = max(row.cells)
            if is_value(text) or text in (others := column_of(table, row.cells.index(text))):
                continue
            is_apart = row.line > above.line + spacing + "".join(above.cells).count("\n")
            if is_apart or above.line in self._totals or (others and all(map(is_value, others))):
                return words[words.index(row.line) :]
            if others and not any(_punctuation(text) <= _punctuation(other) for other in others):
                raise self._error(
                    row.line,
                    f"holds only {quote(text)}. If that is a remark, delete it or put an empty row "
                    "above it. If it is data, write NA in another of its cells.",
                )
        return []


def _punctuation(text: str) -> Counter[str]:
    return Counter(re.findall(r"\W", text))


def _have_at_most(n_filled: int, batch: Batch) -> np.ndarray:
    counts = np.zeros(len(batch.lines), int)
    for cells in batch.columns:
        counts += ~is_blank(cells)
        if (counts > n_filled).all():
            break
    return counts <= n_filled


def without_lines(batch: Batch, lines: Sequence[int] | np.ndarray) -> Batch:
    stays = ~np.isin(batch.lines, lines)
    if stays.all():
        return batch
    kept = pa.record_batch(batch.columns, [""] * len(batch.columns)).filter(stays)
    return Batch(kept.columns, batch.lines[stays])


def _join(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    columns, lines = zip(*batches, strict=True)
    return Batch(list(map(pa.concat_arrays, zip(*columns, strict=True))), np.concatenate(lines))
