"""Data frames as rows of text."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class TextTable(NamedTuple):
    headers: list[str]
    is_number: list[bool]
    rows: list[tuple[str, ...]]


def text_table(frame: pd.DataFrame) -> TextTable:
    """Numbers are written so that the page's script can read them back for sorting."""
    columns = [frame.iloc[:, position].infer_objects() for position in range(frame.shape[1])]
    return TextTable(
        [str(header) for header in frame.columns],
        [column.dtype.kind in "iuf" for column in columns],
        list(zip(*map(_texts, columns), strict=True)),
    )


def _texts(column: pd.Series) -> list[str]:
    if column.dtype.kind == "f" and (column.dropna() % 1 == 0).all() and column.abs().max() < 1e9:
        column = column.astype("Int64")  # counts become floats where a chain leaves gaps
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return ["" if is_gap else _text(value) for value, is_gap in pairs]


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if value == 0 or 99.95 <= abs(value) < 1e9 else f"{value:#.3g}"
    return str(value)
