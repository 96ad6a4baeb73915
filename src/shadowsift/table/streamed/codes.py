"""The second pass: turn values into the codes of their bins, and the codes into a table."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shadowsift.runtime import limits
from shadowsift.table import Table
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.bins import Bins
from shadowsift.table.coded import CodedValues
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Piece, as_piece_table
from shadowsift.table.table import level_slots

_MOST_IDENTIFIERS, _MOST_EXACT, _KEY_CANDIDATES = 3, 8, 64  # an exact cell takes eight bytes
_CHANGED = "The table changed while it was being read. Try again once nothing writes to it."


class Codes:
    """Room for the codes of some rows of all columns, and for the columns that are kept exact."""

    def __init__(self, outlines: Sequence[Outline], n_rows: int) -> None:
        self._outlines = outlines
        self._names = [name for outline in outlines for name in outline.group.names]
        limits.require_binned(n_rows, len(self._names))
        self.codes = np.empty((len(self._names), n_rows), np.uint8)
        self.exact = {self._names[at]: np.empty(n_rows) for at in self._choose_exact()}
        types = {name: kind for outline in outlines for name, kind in _detail_types(outline)}
        n_bytes = n_rows * sum(np.dtype(kind).itemsize for kind in types.values())
        limits.require_memory(n_bytes, "Keeping the dates and levels", "Leave some of them out.")
        self.details: dict[str, np.ndarray] = {
            name: np.empty(n_rows, kind) for name, kind in types.items()
        }
        self._starts = np.cumsum([0, *(len(outline.group.names) for outline in outlines)])

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("codes", "exact", "details")}  # for `paste`

    def fill(self, number: int, pieces: Iterable[Piece]) -> None:
        """Code the group with this number."""
        outline, start = self._outlines[number], 0
        codes, names = self.codes[slice(*self._starts[number : number + 2])], outline.group.names
        copied = {at: self.exact[name] for at, name in enumerate(names) if name in self.exact}
        detailed = {at: self.details[name] for at, name in enumerate(names) if name in self.details}
        labels = {at: pd.Index(outline.labels.get(at, ()), object) for at in detailed}
        for cells, numbers in pieces:
            rows = slice(start, start := start + len(numbers))
            if start > codes.shape[1]:
                raise ValueError(_CHANGED)
            piece = as_piece_table(outline.group, cells)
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
        exact, details = np.full((2, len(self._names)), None)
        for at, name in enumerate(self._names):
            exact[at], details[at] = self.exact.get(name), self.details.get(name)
        bins = Bins.join([outline.bins for outline in self._outlines])
        moments, level_counts = self._joined("moments"), self._joined("level_counts")
        values = CodedValues(self.codes, bins, moments, level_counts, exact, details)
        n_levels, has_gaps = self._joined("n_levels"), moments[:, 0] < self.codes.shape[1]
        entries = bins.stand_ins, self._placed("labels"), self._placed("units")
        return Table(values, self._names, n_levels, has_gaps, None, *entries)

    def _placed(self, field: str) -> dict[int, Any]:
        return {
            first + at: entry
            for first, outline in zip(self._starts.tolist(), self._outlines, strict=False)
            for at, entry in getattr(outline, field).items()
        }

    def _joined(self, field: str) -> np.ndarray:
        return np.concatenate([getattr(outline, field) for outline in self._outlines])

    def _choose_exact(self) -> np.ndarray:
        """Bins cannot show that a column is an ID, or that two rows are the same; these can.

        They are the likely IDs and the most varied other column, each with its copies.
        """
        may_identify, n_distinct = self._joined("may_identify"), self._joined("n_distinct")
        key = np.where(may_identify, 0, n_distinct)[:_KEY_CANDIDATES].argmax()
        chosen = [key, *np.flatnonzero(may_identify)[:_MOST_IDENTIFIERS]]
        means = self._joined("moments")[:, 3]
        return np.flatnonzero(np.isin(means, means[chosen]) & (n_distinct > MAX_BINS))[:_MOST_EXACT]


def _detail_types(outline: Outline) -> Iterator[tuple[str, type]]:
    for at, name in enumerate(outline.group.names):
        if outline.n_levels[at] > MAX_BINS:
            yield name, np.uint16
        elif at in outline.units and outline.units[at].kind == "date":
            yield name, np.float64


def _level_numbers(piece: Table, column: int, labels: pd.Index) -> np.ndarray:
    """As `CodedValues.details` holds them. A level without a label is the last; a date stays."""
    if not len(labels):
        return piece.column(column)
    numbers = labels.get_indexer(piece.level_names(column)) % len(labels) + 1
    return np.append(0, numbers)[level_slots(piece.column(column))]
