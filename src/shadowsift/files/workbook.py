"""One sheet of an Excel or OpenDocument workbook."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from shadowsift.files.head import Row
from shadowsift.files.names import match_name
from shadowsift.files.numerals import Numbers, find_usual_numbers
from shadowsift.files.options import ReadOptions
from shadowsift.files.sheet import Sheet
from shadowsift.files.source import Batch
from shadowsift.wording import list_names, quote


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
        self.form.append(f"sheet {quote(sheet.name)}")
        if others:
            self.form[-1] += f" of {len(others) + 1}"
            self.advice = f"That is sheet {quote(sheet.name)}; --sheet picks {list_names(others)}."

        top = sheet.start[0] if sheet.start else 0
        rows = _cells_of(sheet)
        self._lay_out(
            Row(line, [(_as_text(cell) or "").strip() for cell in cells])
            for line, cells in enumerate(rows, top + 1)
            if line > (options.skip_rows or 0)
        )
        self._rows = rows[self._head[0].line - top - 1 :]
        columns = zip(*self._rows[: len(self._head)], strict=True)
        self.usual_numbers = find_usual_numbers(columns, None)
        has_values = (any(_as_text(row[at]) for row in self._rows) for at in range(sheet.width))
        named = zip(self.names, has_values, strict=True)
        if empty := [name for name, filled in named if not filled and name not in self.unnamed]:
            self.notes["formulas"] = (
                f"There are no values below {list_names(empty)}. If formulas stand there, open "
                "the workbook in a spreadsheet and save it, so that their results are stored."
            )

    def original_rows(self, names: Sequence[str]) -> Iterator[list[Any]]:
        """The cells with their own types, for another workbook."""
        positions, gaps = self.positions(names), {gap.strip() for gap in self.options.na}
        for line in next(self.batches([])).lines:
            cells = (self._rows[line - self._head[0].line][position] for position in positions)
            yield [None if (_as_text(cell) or "").strip() in gaps else cell for cell in cells]

    def _read(self) -> Iterator[Batch]:
        yield Batch(self._columns, np.arange(len(self._rows)) + self._head[0].line)

    @cached_property
    def _columns(self) -> list[pa.Array]:
        return [self._as_array(cells) for cells in zip(*self._rows, strict=True)]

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
        own = find_usual_numbers([cells], None)
        mark = (self.numbers.point or ".") if own == Numbers(".") else (own.point or ",")
        mark = self.options.decimal or mark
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
            return _load(book, name)
        for entry in book.sheets_metadata:
            if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible:
                sheet = _load(book, entry.name)
                if sheet.width > 1 and sheet.height > 1:
                    return sheet
        return _load(book, names[0])


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _cells_of(sheet: CalamineSheet) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
    top, left = sheet.start or (0, 0)
    # Cells that are merged down a column show one value for all their rows.
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, last_column) in sheet.merged_cell_ranges:
            if column == last_column and first >= top and 0 <= column - left < sheet.width:
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = rows[first - top][column - left]
    return rows


def _as_text(cell: object, mark: str = ".") -> str | None:
    if cell is None or isinstance(cell, str):
        return cell or None
    if isinstance(cell, float):
        return str(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, dt.datetime) and cell.microsecond:
        return cell.isoformat(" ", "milliseconds")
    return cell.value if isinstance(cell, CellError) else str(cell)
