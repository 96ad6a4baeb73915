"""Find the rows that sum up a table or remark on it, and so are no part of its data."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.cells import is_text, tidy, trim
from shadowsift.files.numerals import Numbers
from shadowsift.files.source import Batch

_MOST_FOOTER_ROWS, _NEARBY_ROWS = 12, 20
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|totale|totaal|sum|summe|gesamt|итого|всего|합계|총계|合計|合计|总计"
    r"|average|mean|median)( ?:| \(.*\))?",
    re.I,
)
_FURTHER = re.compile(r"(min|max|count|n|sd|std)\W*", re.I)  # only below totals: Max is a name


def find_footer(batch: Batch, mark: str | None) -> np.ndarray:
    """Which rows of the last batch are totals (last or first), or remarks set apart below."""
    start = n_rows = len(batch.lines)
    for row in range(n_rows - 1, max(n_rows - 1 - _MOST_FOOTER_ROWS, 1), -1):
        label = _label(cells := _cells(batch, row))
        is_remark = len(cells) > 2 and label != "" and cells.count("") == len(cells) - 1
        is_apart = batch.lines[row] > batch.lines[row - 1] + 1
        if (is_remark and is_apart) or _is_totals(batch, row, slice(0, row), mark):
            start = row
        elif not (is_remark or _SUMMARY.fullmatch(label) or _FURTHER.fullmatch(label)):
            break
    footer = np.arange(n_rows) >= start
    footer[0] = start > 2 and _is_totals(batch, 0, slice(1, start), mark)
    return footer


def find_subtotals(batch: Batch) -> np.ndarray:
    """Which rows are called "Subtotal", or "North Total" below the rows of "North" as in Excel."""
    found = np.zeros(len(batch.lines), bool)
    for labels in filter(is_text, batch.columns[:3]):
        if not pc.ends_with(labels, "otal").true_count:
            continue
        named = pc.is_in(labels, pa.array(["Subtotal", "subtotal"])).to_numpy(False)
        follows = pc.equal(labels[1:], pc.binary_join_element_wise(labels[:-1], "Total", " "))
        named[1:] |= follows.fill_null(False).to_numpy(False)
        for row in np.flatnonzero(named).tolist():
            found[row] = "" in _cells(batch, row)
    return found


def _is_totals(batch: Batch, row: int, others: slice, mark: str | None) -> bool:
    """Whether a row holds just sums, or is called a total and has a sum or many empty cells."""
    cells = _cells(batch, row)
    label, n_empty = _label(cells), cells.count("")
    filled = [column for column, cell in zip(batch.columns, cells, strict=True) if cell]
    sums = (_is_sum(column[row : row + 1], column[others], mark) for column in filled)
    if _SUMMARY.fullmatch(label):
        is_a_level = pc.equal(trim(filled[0][others]), label).true_count
        return not is_a_level and ((row > 0 and n_empty > len(cells) / 4) or any(sums))
    if label:
        next(sums)
    n_sums = len(filled) - bool(label)
    return n_sums > 0 and n_sums + n_empty > 1 and all(sums)


def _is_sum(cell: pa.Array, others: pa.Array, mark: str | None) -> bool:
    nearby = _numbers(pa.concat_arrays([cell, others[-_NEARBY_ROWS:]]), mark)
    if abs(nearby[0]) <= np.abs(nearby[1:]).max():  # which spares most files a pass
        return False
    parts = _numbers(others, mark)
    return bool(np.count_nonzero(parts) > 4 and np.isclose(parts.sum(), nearby[0], rtol=1e-3))


def _numbers(cells: pa.Array, mark: str | None) -> np.ndarray:
    """With 0 for whatever is not a number."""
    if is_text(cells):
        cells = tidy(cells)
        cells = Numbers(mark or ".").with_usual_unit(cells[:_NEARBY_ROWS]).parse(cells)
    if cells.type not in (pa.float64(), pa.int64()):
        return np.zeros(len(cells))
    return cells.fill_null(0).to_numpy().astype(float)


def _cells(batch: Batch, row: int) -> list[str]:
    values = (column[row].as_py() for column in batch.columns)
    return ["" if value is None else str(value).strip() for value in values]


def _label(cells: list[str]) -> str:
    """The first cell that is not empty, if it starts as a word."""
    first = next(filter(None, cells), "")
    return first if first.lstrip("*#( ")[:1].isalpha() else ""
