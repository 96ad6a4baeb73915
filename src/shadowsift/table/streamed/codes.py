"""The second pass: turn values into the codes of their bins, and the codes into a table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from shadowsift.runtime import limits
from shadowsift.runtime.executor import Held
from shadowsift.table import Table
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.bins import Bins
from shadowsift.table.coded import CodedValues
from shadowsift.table.shared import SharedCodes
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Piece, Stacker, as_piece_table
from shadowsift.table.table import level_slots

_MOST_IDENTIFIERS, _MOST_EXACT, _KEY_CANDIDATES = 3, 8, 64  # an exact cell takes eight bytes
_CHANGED = "The table changed while it was being read. Try again once nothing writes to it."


class Codes:
    """Room for the codes of some rows of some groups, and for their columns that are `exact`."""

    def __init__(self, outlines: Sequence[Outline], exact: Collection[str], n_rows: int) -> None:
        self._outlines, self._starts = outlines, _starts(outlines)
        names, types = _names(outlines), detail_types(outlines)
        limits.require_binned(n_rows, len(names))
        self.codes = np.empty((len(names), n_rows), np.uint8)
        self.exact: dict[str, np.ndarray] = {
            name: np.empty(n_rows) for name in names if name in exact
        }
        n_bytes = n_rows * sum(np.dtype(kind).itemsize for kind in types.values())
        limits.require_memory(n_bytes, "Keeping the dates and levels", "Leave some of them out.")
        self.details: dict[str, np.ndarray] = {
            name: np.empty(n_rows, kind) for name, kind in types.items()
        }

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("codes", "exact", "details")}  # for `paste`

    def __sizeof__(self) -> int:
        """Dask asks this in order to decide what to move."""
        others = [*self.exact.values(), *self.details.values()]
        return self.codes.nbytes + sum(own.nbytes for own in others)

    def fill(self, number: int, pieces: Iterable[Piece]) -> None:
        """Code the group with this number."""
        outline, start, stack = self._outlines[number], 0, Stacker()
        codes, names = self.codes[slice(*self._starts[number : number + 2])], outline.group.names
        copied = {at: self.exact[name] for at, name in enumerate(names) if name in self.exact}
        detailed = {at: self.details[name] for at, name in enumerate(names) if name in self.details}
        labels = {at: pd.Index(outline.labels.get(at, ()), object) for at in detailed}
        for cells, numbers in pieces:
            rows = slice(start, start := start + len(numbers))
            if start > codes.shape[1]:
                raise ValueError(_CHANGED)
            piece = as_piece_table(outline.group, cells, stack)
            codes[:, rows] = outline.bins.transform(piece).codes
            for at, whole in copied.items():
                whole[rows] = piece.column(at)
                if at in outline.bins.stand_ins:
                    outline.bins.stand_ins[at].put_into(whole[rows])
            for at, whole in detailed.items():
                whole[rows] = _level_numbers(piece, at, labels[at])
        if start < codes.shape[1]:
            raise ValueError(_CHANGED)

    def paste(self, parts: Iterable[Codes]) -> None:
        start = 0
        for part in parts:
            rows = slice(start, start := start + part.codes.shape[1])
            self.codes[:, rows] = part.codes
            for own, theirs in ((self.exact, part.exact), (self.details, part.details)):
                for name, values in theirs.items():
                    own[name][rows] = values

    def as_table(self) -> Table:
        details = {name: Held(own) for name, own in self.details.items()}
        return coded_table(self._outlines, self.codes, self.exact, details)


def coded_table(
    outlines: Sequence[Outline],
    codes: np.ndarray | SharedCodes,
    exact: Mapping[str, np.ndarray],
    details: Mapping[str, Held[np.ndarray]],
) -> Table:
    names = _names(outlines)
    kept = np.full((2, len(names)), None)
    for at, name in enumerate(names):
        kept[0, at], kept[1, at] = exact.get(name), details.get(name)
    bins, moments = Bins.join([own.bins for own in outlines]), _joined(outlines, "moments")
    values = CodedValues(codes, bins, moments, _joined(outlines, "level_counts"), *kept)
    n_levels, has_gaps = _joined(outlines, "n_levels"), moments[:, 0] < codes.shape[1]
    entries = bins.stand_ins, _placed(outlines, "labels"), _placed(outlines, "units")
    return Table(values, names, n_levels, has_gaps, None, *entries)


def choose_exact(outlines: Sequence[Outline]) -> set[str]:
    """Bins cannot show that a column is an ID, or that two rows are the same; these can.

    They are the likely IDs and the most varied other column, each with its copies.
    """
    may_identify, n_distinct = _joined(outlines, "may_identify"), _joined(outlines, "n_distinct")
    key = np.where(may_identify, 0, n_distinct)[:_KEY_CANDIDATES].argmax()
    chosen = [key, *np.flatnonzero(may_identify)[:_MOST_IDENTIFIERS]]
    means, names = _joined(outlines, "moments")[:, 3], _names(outlines)
    exact = np.flatnonzero(np.isin(means, means[chosen]) & (n_distinct > MAX_BINS))[:_MOST_EXACT]
    return {names[at] for at in exact}


def detail_types(outlines: Sequence[Outline]) -> dict[str, type]:
    """Of the columns that are kept in more detail than their bins."""
    types: dict[str, type] = {}
    for outline in outlines:
        for at, name in enumerate(outline.group.names):
            if outline.n_levels[at] > MAX_BINS:
                types[name] = np.uint16
            elif at in outline.units and outline.units[at].kind == "date":
                types[name] = np.float64
    return types


def _names(outlines: Sequence[Outline]) -> list[str]:
    return [name for outline in outlines for name in outline.group.names]


def _starts(outlines: Sequence[Outline]) -> list[int]:
    return [*accumulate((len(outline.group.names) for outline in outlines), initial=0)]


def _placed(outlines: Sequence[Outline], field: str) -> dict[int, Any]:
    return {
        first + at: entry
        for first, outline in zip(_starts(outlines), outlines, strict=False)
        for at, entry in getattr(outline, field).items()
    }


def _joined(outlines: Sequence[Outline], field: str) -> np.ndarray:
    return np.concatenate([getattr(outline, field) for outline in outlines])


def _level_numbers(piece: Table, column: int, labels: pd.Index) -> np.ndarray:
    """As `CodedValues.details` holds them. A level without a label is the last; a date stays."""
    if not len(labels):
        return piece.column(column)
    numbers = labels.get_indexer(piece.level_names(column)) % len(labels) + 1
    return np.append(0, numbers)[level_slots(piece.column(column))]
