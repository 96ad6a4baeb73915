"""The second pass: turn values into the codes of their bins, and the codes into a table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shadowsift import limits
from shadowsift.binning import GAP, MAX_BINS, binned
from shadowsift.native.threads import spans
from shadowsift.streaming.pieces import Piece, read_columns, stack
from shadowsift.streaming.survey import Survey
from shadowsift.table import Table
from shadowsift.table.coded import CodedValues
from shadowsift.table.columns import read_column

_BLOCK_CELLS = 2**19
_MOST_IDENTIFIERS, _MOST_EXACT, _KEY_CANDIDATES = 3, 8, 64
_CHANGED = "The table changed while it was being read. Try again once nothing writes to it."


class Codebook:
    """The bins of a group of columns. It holds no rows."""

    def __init__(self, survey: Survey) -> None:
        self.group, self.n_rows = survey.group, survey.n_rows
        n_columns = len(survey.group.names)
        self._edges, self.typical = np.full((2, n_columns, 256), np.nan)
        self.n_bins, self.n_levels = np.zeros(n_columns, np.int32), np.zeros(n_columns, np.int64)
        self.level_counts = np.full(n_columns, None)
        self.n_distinct = np.zeros(n_columns, np.int64)  # in the sample
        self.moments, self.stand_ins = survey.moments(), survey.stand_ins()
        self.may_identify = self.moments[:, 0] == survey.n_rows
        self._level_codes: dict[int, tuple[dict[Any, int], int]] = {}

        for span in spans(n_columns, _BLOCK_CELLS // (survey.n_sampled + 256)):
            sample = survey.sample(span)
            for position, cells in enumerate(sample, span.start):
                if position in self.stand_ins:
                    self.stand_ins[position].put_into(cells)
            sample.sort()
            self._bin_numbers(span, sample)
        self.may_identify &= self.n_distinct >= survey.n_sampled
        for position, counts in survey.levels.items():
            if counts:
                self._bin_levels(position, counts)

    def encode(
        self, pieces: Iterable[Piece], codes: np.ndarray, exact: Mapping[str, np.ndarray]
    ) -> None:
        """Fill `codes`, (columns, rows), and copy to `exact` the columns that it names."""
        copied = {at: exact[name] for at, name in enumerate(self.group.names) if name in exact}
        start = 0
        for cells, numbers in pieces:
            columns, place = read_columns(self.group, cells), slice(start, start + len(numbers))
            start = place.stop
            if start > codes.shape[1]:
                raise ValueError(_CHANGED)
            for rows, block in stack(columns):
                for position, stand_ins in self.stand_ins.items():
                    stand_ins.put_into(block[position])
                for position, whole in copied.items():
                    whole[place][rows] = block[position]
                tile = binned.assign_codes(block, self._edges, np.empty(block.shape, np.uint8))
                codes[:, place][:, rows] = tile
            for position, (own, other) in self._level_codes.items():
                _, values, levels, _ = columns[position]
                found = [] if levels is None else [own.get(at, other) for at in levels.tolist()]
                slots = binned.level_slots(values)
                codes[position, place] = np.array([GAP, *found], np.uint8)[slots]
        if start < codes.shape[1]:
            raise ValueError(_CHANGED)

    def _bin_numbers(self, span: slice, ordered: np.ndarray) -> None:
        edges, n_bins = binned.find_edges(ordered, binned.cut_quantiles(MAX_BINS), MAX_BINS)
        self._edges[span], self.n_bins[span] = edges, n_bins
        self.n_distinct[span] = 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
        self.may_identify[span] &= ~(ordered % 1 > 0).any(axis=1)
        self.typical[span] = binned.middle_values(ordered, edges)

    def _bin_levels(self, position: int, found: Counter[Any]) -> None:
        name, n_present = self.group.names[position], found.total()
        if n_present != self.moments[position, 0]:
            raise ValueError(
                f"Column {name!r} holds text in some partitions and only numbers in others. Give "
                "it one type, with astype."
            )
        levels = pd.Categorical.from_codes(np.arange(len(found)), pd.Index([*found], dtype=object))
        ranks = read_column(levels, f"column {name!r}").values.astype(np.intp)
        counts = np.empty(len(found), np.int64)
        counts[ranks] = [*found.values()]
        codes = binned.bin_levels(counts, MAX_BINS)[1:]
        # The levels that occur once may be millions, and then share the last bin.
        last = int(codes.max())
        pairs = zip(found, codes[ranks].tolist(), strict=True)
        self._level_codes[position] = {level: code for level, code in pairs if code != last}, last
        self.n_bins[position], self.n_levels[position] = last, len(counts)
        self.level_counts[position] = np.append(self.n_rows - n_present, counts)
        self.typical[position, 1:] = np.arange(MAX_BINS)
        self.n_distinct[position], self.may_identify[position] = 0, False
        numbers = np.arange(len(counts))
        mean = np.average(numbers, weights=counts)
        variance = np.average((numbers - mean) ** 2, weights=counts)
        self.moments[position, 1:] = 0, numbers[-1], mean, variance, np.sqrt(variance)


class Codes:
    """Room for the codes of some rows of all columns, and for the columns that are kept exact."""

    def __init__(self, books: Sequence[Codebook], n_rows: int) -> None:
        self._books = books
        self._names = [name for book in books for name in book.group.names]
        limits.require_binned(n_rows, len(self._names))
        self.codes = np.empty((len(self._names), n_rows), np.uint8)
        self.exact = {self._names[at]: np.empty(n_rows) for at in self._choose_exact()}
        self._starts = np.cumsum([0, *(len(book.group.names) for book in books)])

    def __getstate__(self) -> dict[str, Any]:
        return {"codes": self.codes, "exact": self.exact}  # all that `paste` reads

    def fill(self, number: int, pieces: Iterable[Piece]) -> None:
        """Code the group with this number."""
        columns = slice(*self._starts[number : number + 2])
        self._books[number].encode(pieces, self.codes[columns], self.exact)

    def paste(self, parts: Iterable["Codes"]) -> None:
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
        fields = map(self._joined, ("n_bins", "typical", "moments", "level_counts"))
        values = CodedValues(self.codes, *fields, exact)  # type: ignore[call-arg]
        has_gaps = values.moments[:, 0] < self.codes.shape[1]
        stand_ins = {
            int(start) + position: own
            for start, book in zip(self._starts[:-1], self._books, strict=True)
            for position, own in book.stand_ins.items()
        }
        return Table(values, self._names, self._joined("n_levels"), has_gaps, stand_ins=stand_ins)

    def _joined(self, field: str) -> np.ndarray:
        return np.concatenate([getattr(book, field) for book in self._books])

    def _choose_exact(self) -> np.ndarray:
        """Bins cannot show that a column is an ID, or that two rows are the same; these can.

        They are the likely IDs and the most varied other column, each with its copies.
        """
        may_identify, n_distinct = self._joined("may_identify"), self._joined("n_distinct")
        key = np.where(may_identify, 0, n_distinct)[:_KEY_CANDIDATES].argmax()
        chosen = [key, *np.flatnonzero(may_identify)[:_MOST_IDENTIFIERS]]
        means = self._joined("moments")[:, 3]
        return np.flatnonzero(np.isin(means, means[chosen]) & (n_distinct > MAX_BINS))[:_MOST_EXACT]
