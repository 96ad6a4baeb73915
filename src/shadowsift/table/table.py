"""The one form in which algorithms see a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from shadowsift.table.coded import HiddenValues
from shadowsift.table.infinity import StandIns


@dataclass(frozen=True)
class Table:
    """Columns as numbers. The values may be the caller's own array: never write to them.

    A gap is NaN, a date or duration is in seconds, a Boolean is 0 or 1, and a category holds the
    numbers of its levels, from 0. No value is infinite: a finite one stands in for it.
    """

    # (rows, columns), float32 or float64: an array in any layout, or a CSC array. Of a table that
    # was binned as it was read: `HiddenValues`.
    values: Any
    names: Sequence[str]
    n_levels: np.ndarray  # per column; 0 unless it is a category
    has_gaps: np.ndarray  # per column
    frame: Any = None  # the caller's data frame, for models that take its types
    # By position, for the numeric columns that held infinity.
    stand_ins: Mapping[int, StandIns] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.values.shape[1])

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.values))

    @property
    def is_category(self) -> np.ndarray:
        return self.n_levels > 0

    @property
    def is_binned(self) -> bool:
        return isinstance(self.values, HiddenValues)

    def __getitem__(self, where: tuple[slice, np.ndarray]) -> "Table":
        """`table[:, positions]`, which is how a binned table passes along a chain."""
        rows, columns = where
        values = self.values.take(columns) if self.is_binned else self.values[rows, columns]
        names = [self.names[column] for column in columns]
        moves = enumerate(columns) if self.stand_ins else ()
        stand_ins = {new: self.stand_ins[old] for new, old in moves if old in self.stand_ins}
        n_levels, has_gaps = self.n_levels[columns], self.has_gaps[columns]
        return Table(values, names, n_levels, has_gaps, stand_ins=stand_ins)


def find_columns(wanted: Any, names: Sequence[str], parameter: str) -> np.ndarray:
    """Positions of the columns that `parameter` gives by name, by position or as a mask."""
    if wanted is None:
        return np.empty(0, np.intp)
    items = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else [*wanted]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(
                f"{parameter} is a mask of {len(items)} values, but X has {len(names)} columns."
            )
        return np.flatnonzero(items)
    by_name = {name: position for position, name in enumerate(names)}
    positions = []
    for item in items:
        if isinstance(item, Integral) and -len(names) <= int(item) < len(names):
            positions.append(int(item) % len(names))
        elif isinstance(item, str) and item in by_name:
            positions.append(by_name[item])
        else:
            nearest = get_close_matches(item, names, n=1) if isinstance(item, str) else []
            remedy = (
                f"Did you mean {nearest[0]!r}?"
                if nearest
                else f"Give a column's name, or its position from 0 to {len(names) - 1}."
            )
            raise ValueError(f"{parameter} names {item!r}, which is not a column. {remedy}")
    return np.array(positions, np.intp)
