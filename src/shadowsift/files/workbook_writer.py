"""Write a workbook in which text stays text and numbers stay exact."""

import datetime as dt
import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import xlsxwriter
from python_calamine import CellError
from xlsxwriter.exceptions import XlsxFileError

from shadowsift.files.source import Source
from shadowsift.files.storage import typed_batches
from shadowsift.files.workbook import Workbook
from shadowsift.wording import quote

MAX_ROWS, MAX_COLUMNS, MAX_TEXT_LENGTH = 1_048_575, 16_384, 32_767  # Excel's
_MOST_DIGITS = 15  # Excel's; it turns further ones into zeros
_NUMBER_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[hh]:mm:ss",
}


def write_workbook(source: Source, names: Sequence[str], path: Path) -> int:
    if len(names) > MAX_COLUMNS:
        raise _too_large(f"{MAX_COLUMNS:,} columns")
    rows = source.original_rows(names) if isinstance(source, Workbook) else _rows(source, names)
    with tempfile.TemporaryDirectory(prefix="shadowsift-") as scratch:
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(names) - 1, 18)  # a date in a narrow column shows as ####
        formats = {
            kind: book.add_format({"num_format": code}) for kind, code in _NUMBER_FORMATS.items()
        }
        try:
            for row, values in enumerate(chain([names], rows)):
                if row > MAX_ROWS:
                    raise _too_large(f"{MAX_ROWS:,} rows")
                for column, value in enumerate(values):
                    _write_cell(sheet, (row, column), value, formats, names[column])
            book.close()
        except XlsxFileError as error:
            raise OSError(str(error)) from None
        finally:
            sheet.row_data_fh.close()
    return row


def _rows(source: Source, names: Sequence[str]) -> Iterator[Sequence[Any]]:
    for batch in typed_batches(source, names):
        yield from zip(*map(_values, batch.columns), strict=True)


def _values(cells: pa.Array) -> list[Any]:
    if cells.type == pa.float32():  # through text, 0.1 stays 0.1
        cells = cells.cast(pa.string()).cast(pa.float64())
    try:
        return list(cells.to_pylist())
    except OverflowError:  # a date past the year 9999, which only text can hold
        if len(cells) == 1:
            return list(cells.cast(pa.string()).to_pylist())
        return _values(cells[: len(cells) // 2]) + _values(cells[len(cells) // 2 :])


class _AllDigits(float):
    """XlsxWriter would spell 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).upper().removesuffix(".0")


def _write_cell(sheet: Any, at: tuple[int, int], value: Any, formats: dict, name: str) -> None:
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(*at, value)
    elif _is_exact_number(value):
        sheet.write_number(*at, _AllDigits(value))
    elif isinstance(value, tuple(formats)) and _is_in_calendar(value):
        kind = next(kind for kind in formats if isinstance(value, kind))
        sheet.write_datetime(*at, value, formats[kind])
    elif isinstance(value, list | dict | bytes):
        raise ValueError(f"Column {quote(name)} holds values that a sheet cannot. Write Parquet.")
    else:
        text = value.value if isinstance(value, CellError) else str(value)
        if len(text) > MAX_TEXT_LENGTH:
            raise _too_large(f"{MAX_TEXT_LENGTH:,} characters in a cell of column {quote(name)}")
        if text.startswith("<r>") and text.endswith("</r>"):
            sheet.write_rich_string(*at, text[0], text[1], text[2:])  # else it is taken as XML
        else:
            sheet.write_string(*at, text)


def _is_exact_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal):
        return len(value.normalize().as_tuple().digits) <= _MOST_DIGITS
    return isinstance(value, int) and abs(value) < 10**_MOST_DIGITS


def _is_in_calendar(value: object) -> bool:
    """Excel has no time zones, nothing below a millisecond, and wrong days before March 1900."""
    too_early = isinstance(value, dt.date) and (value.year, value.month) < (1900, 3)
    too_fine = re.search(r"\.\d{3}0*[1-9]", str(value))
    return not too_early and not too_fine and getattr(value, "tzinfo", None) is None


def _too_large(limit: str) -> ValueError:
    return ValueError(f"A sheet holds at most {limit}. Write CSV or Parquet instead.")
