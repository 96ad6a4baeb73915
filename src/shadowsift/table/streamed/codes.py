"""The second pass: turn values into the codes of their bins, and the codes into a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from shadowsift.runtime import limits
from shadowsift.table import Table
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.bins import Bins
from shadowsift.table.coded import CodedValues
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Piece, as_piece_table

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
        self._starts = np.cumsum([0, *(len(outline.group.names) for outline in outlines)])

    def __getstate__(self) -> dict[str, Any]:
        return {"codes": self.codes, "exact": self.exact}  # all that `paste` reads

    def fill(self, number: int, pieces: Iterable[Piece]) -> None:
        """Code the group with this number."""
        outline, start = self._outlines[number], 0
        codes, names = self.codes[slice(*self._starts[number : number + 2])], outline.group.names
        copied = {at: self.exact[name] for at, name in enumerate(names) if name in self.exact}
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
        if start < codes.shape[1]:
            raise ValueError(_CHANGED)

    def paste(self, parts: Iterable[Codes]) -> None:
        start = 0
        for part in parts:
            rows = slice(start, start := start + part.codes.shape[1])
            self.codes[:, rows] = part.codes
            for name, values in part.exact.items():
                self.exact[name][rows] = values

    def as_table(self) -> Table:
        exact = np.full(len(self._names), None)
        for name, cells in self.exact.items():
            exact[self._names.index(name)] = cells
        bins = Bins.join([outline.bins for outline in self._outlines])
        moments, level_counts = self._joined("moments"), self._joined("level_counts")
        values = CodedValues(self.codes, bins, moments, level_counts, exact)
        n_levels, has_gaps = self._joined("n_levels"), moments[:, 0] < self.codes.shape[1]
        return Table(values, self._names, n_levels, has_gaps, stand_ins=bins.stand_ins)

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
