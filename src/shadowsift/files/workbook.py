"""One sheet of an Excel workbook."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from shadowsift.files.names import match_name
from shadowsift.files.numerals import find_decimal_mark
from shadowsift.files.options import ReadOptions
from shadowsift.files.sheet import HEAD_ROWS, Row, Sheet
from shadowsift.files.source import Batch, DecimalHint, list_names, quote


class Workbook(Sheet):
    """A column whose cells share a type keeps it. Any other is text, and read like a CSV's."""

    line_word = "row"

    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        super().__init__(label, options)
        try:
            with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
                sheet = self._choose_sheet(book)
                others = [name for name in book.sheet_names if name != sheet.name]
        except CalamineError as error:
            raise ValueError(
                f"Cannot read {label} as a workbook: {error}. Save it again as xlsx, without a "
                "password."
            ) from None
        self.form.append(f"sheet {quote(sheet.name)}" + (f" of {len(others) + 1}" * bool(others)))
        if others:
            self.advice = f"That is sheet {quote(sheet.name)}; --sheet picks {list_names(others)}."

        top = sheet.start[0] if sheet.start else 0
        n_skipped = max((options.skip_rows or 0) - top, 0)
        self._rows = _cells_of(sheet)[n_skipped:]
        self._first_line = top + n_skipped + 1
        rows = (
            Row(line, [_as_text(cell) or "" for cell in cells])
            for line, cells in enumerate(self._rows, self._first_line)
        )
        n_head = min(HEAD_ROWS, max(20, 100_000 // max(sheet.width, 1)))
        header, body = self._find_header(list(islice((r for r in rows if r.n_filled), n_head)))
        self._name_columns(header.cells, body)
        n_above = self._last_line_above_data + 1 - self._first_line
        self._rows, self._first_line = self._rows[n_above:], self._first_line + n_above
        if options.decimal is None:
            self.decimal = _decimal_hint(chain.from_iterable(self._rows[:n_head]))
        self._columns = [self._as_array(cells) for cells in zip(*self._rows, strict=True)]
        pairs = zip(self.names, self._columns, strict=False)  # no rows make no columns
        empty = [
            n for n, cells in pairs if cells.null_count == len(cells) and n not in self.unnamed
        ]
        if empty:
            self.notes["formulas"] = (
                f"There are no values below {list_names(empty)}. If formulas stand there, open "
                "the workbook in a spreadsheet and save it, so that their results are stored."
            )

    def original_rows(self, names: Sequence[str]) -> Iterator[list[Any]]:
        """The cells with their own types, for another workbook."""
        positions = self.positions(names)
        for batch in self.batches([]):
            for line in batch.lines:
                cells = self._rows[line - self._first_line]
                yield [cells[position] for position in positions]

    def _read(self) -> Iterator[Batch]:
        if self._rows:
            yield Batch(self._columns, np.arange(len(self._rows)) + self._first_line)

    def _as_array(self, cells: Sequence[Any]) -> pa.Array:
        types = set(map(type, cells)) - {type(None)}
        if types and types <= {int, float}:
            numbers = pa.array(cells, pa.float64())
            with suppress(pa.ArrowInvalid):
                return numbers.cast(pa.int64())
            return numbers
        if types in ({bool}, {dt.date}, {dt.timedelta}):
            return pa.array(cells)
        if dt.datetime in types and types <= {dt.date, dt.datetime}:
            return pa.array(list(map(_as_text, cells))).cast(pa.timestamp("ms"))
        # A true number among text is spelled as that text would be read.
        mark = self.options.decimal or _decimal_hint(cells).mark or self.decimal.mark or "."
        return pa.array([_as_text(cell, mark) for cell in cells], pa.string())

    def _choose_sheet(self, book: CalamineWorkbook) -> CalamineSheet:
        """The sheet asked for, or else the first visible one that has rows and columns."""
        wanted, names = self.options.sheet, book.sheet_names
        if wanted is not None:
            name = match_name(wanted, names)
            if name is None and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
                name = names[int(wanted) - 1]
            if name is None:
                raise ValueError(
                    f"--sheet {wanted!r} is not in {self.label}, which has {list_names(names)}."
                )
            return book.get_sheet_by_name(name, load_merged_cells=True)
        for entry in book.sheets_metadata:
            if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(entry.name, load_merged_cells=True)
                if sheet.width > 1 and sheet.height > 1:
                    return sheet
        return book.get_sheet_by_index(0, load_merged_cells=True)


def _cells_of(sheet: CalamineSheet) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
    top, left = sheet.start or (0, 0)
    # Cells that are merged down a column show one value for all their rows.
    for (first, column), (last, last_column) in sheet.merged_cell_ranges:
        if (
            column == last_column
            and 0 <= first - top < len(rows)
            and 0 <= column - left < sheet.width
        ):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _decimal_hint(cells: Iterable[Any]) -> DecimalHint:
    return find_decimal_mark((cell for cell in cells if isinstance(cell, str)), None)


def _as_text(cell: Any, mark: str = ".") -> str | None:
    if cell is None or isinstance(cell, str):
        return cell or None
    if isinstance(cell, float):
        return str(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, dt.datetime) and cell.microsecond:
        return cell.isoformat(" ", "milliseconds")
    return cell.value if isinstance(cell, CellError) else str(cell)
