"""The first rows of a grid of cells, and which of them are titles, the header and units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shadowsift.files.cells import LOOSE_GAPS

# The rows that show the layout. Of a wide table, fewer rows and some columns are enough.
_HEAD_ROWS, _HEAD_CELLS, _FEWEST_HEAD_ROWS, PROBED_COLUMNS = 200, 100_000, 6, 200
is_value = re.compile(r"\W*(\d[\d\W]*(e[-+]?\d+)?|inf(inity)?|∞)", re.I).fullmatch


class Row(NamedTuple):
    line: int
    cells: list[str]  # without spaces around them


def take_head(rows: Iterable[Row]) -> list[Row]:
    head, n_cells = [], 0.0
    for row in (row for row in rows if any(row.cells)):
        head.append(row)
        n_cells += min(sum(map(bool, row.cells)), _HEAD_CELLS / _FEWEST_HEAD_ROWS)
        if len(head) == _HEAD_ROWS or n_cells >= _HEAD_CELLS:
            break
    return head


def count_titles(head: list[Row]) -> int:
    """The header is the first full row, if that has words above numbers.

    Otherwise it is the first row that fills most of the columns, or the last of them.
    """
    width = len(head[-1].cells)
    counts = [1 + sum(map(bool, row.cells[1:])) for row in head]  # an index has no name
    usual = np.median(counts[len(head) // 2 :])
    is_comment = [row.cells[0].startswith("#") and len(row.cells) != width for row in head]
    rows = np.flatnonzero(np.logical_not(is_comment)).tolist()
    full = next((at for at in rows if counts[at] >= usual), rows[0])
    if sort_words(head[full], head[full + 1 :])[0]:
        return full
    rows = [at for at in rows if counts[at] > usual / 2 or any(head[at].cells[width - 1 :])]
    return min([*rows, full])


def fit_header(names: list[str], body: list[Row]) -> list[str]:
    """Allow for a separator that ends only the header or only the rows, and for R's row names."""
    widths = {len(row.cells) for row in body}
    if widths == {len(names) + 1} and not any(row.cells[-1] for row in body):
        return [*names, ""]
    if widths == {len(names) + 1} and len({row.cells[0] for row in body}) == len(body) > 2:
        return ["", *names]
    return names if any(names[max(widths) :]) else names[: max(widths)]


def sort_words(row: Row, below: list[Row]) -> tuple[set[str], set[str]]:
    """The words above numbers, and the other words; none if any cell could be data."""
    captions, others = set[str](), set[str]()
    for position, cell in enumerate(row.cells[:PROBED_COLUMNS]):
        if cell.lower() not in LOOSE_GAPS:
            column = column_of(below, position)
            if is_value(cell) or cell in column:
                return set(), set()
            words = [other for other in column if not is_value(other)]
            has_numbers = len(words) <= min(2, len(column) // 4) < len(column)  # or a footer
            (captions if has_numbers else others).add(cell)
    return captions, others


def column_of(rows: list[Row], position: int) -> list[str]:
    cells = (row.cells[position] for row in rows if position < len(row.cells))
    return [cell for cell in cells if cell.lower() not in LOOSE_GAPS]
