"""A table as one-byte codes, for the forest, the tests and the filters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shadowsift.runtime.cluster import DaskExecutor
from shadowsift.runtime.threads import spans
from shadowsift.table.shared import SharedCodes, read_codes

GAP = 0
MAX_BINS = 255  # what a byte holds, beside the gap
_BLOCK_CELLS = 2**22  # copied at a time


@dataclass(frozen=True)
class BinnedTable:
    """Code 0 is a gap; codes 1 to `n_bins` rise with the value, unless the column is a category."""

    # uint8, (columns, rows). Of a sparse table: a CSR array of the same shape, whose unstored
    # cells have the code `zero_codes[column]`. On a cluster: `SharedCodes`.
    codes: Any
    n_bins: np.ndarray
    has_gaps: np.ndarray
    is_category: np.ndarray
    zero_codes: np.ndarray | None = None
    # float32, (columns, codes), if asked for: each bin's middle value, from 0 for the lowest to 1.
    places: np.ndarray | None = None

    @property
    def n_columns(self) -> int:
        return int(self.codes.shape[0])

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[1])

    @property
    def cluster(self) -> DaskExecutor | None:
        """The one whose workers hold the codes."""
        return self.codes.cluster if isinstance(self.codes, SharedCodes) else None

    def by_columns(
        self,
        job: Callable[..., np.ndarray],
        columns: np.ndarray,
        *entries: np.ndarray,
        then: Callable[[np.ndarray], Any] | None = None,
    ) -> Any:
        """`job(table, columns, *entries)` where the codes are, and `then` on all that it gives.

        The `entries` and the result have an entry for each of the columns, so that on a cluster
        each worker can do the job for its own.
        """
        if self.cluster is None or not len(columns):
            found = job(self, columns, *entries)
            return found if then is None else then(found)
        part = self.take(columns)
        kinds = {name: own for name, own in vars(part).items() if isinstance(own, np.ndarray)}
        on_block = partial(_on_block, job, [*kinds])
        return part.codes.collect(on_block, *kinds.values(), *entries, then=then)

    def dense_codes(self, columns: np.ndarray | slice) -> np.ndarray:
        """The codes of some columns, (columns, rows)."""
        if self.zero_codes is None:
            return read_codes(self.codes, columns, slice(None))
        part = self.codes[columns]
        codes = np.repeat(self.zero_codes[columns], self.n_rows).reshape(part.shape)
        codes[np.repeat(np.arange(len(codes)), np.diff(part.indptr)), part.indices] = part.data
        return codes

    def take(self, columns: np.ndarray | slice) -> BinnedTable:
        kept = {name: part[columns] for name, part in vars(self).items() if part is not None}
        return BinnedTable(**kept)

    def take_dense(self, columns: np.ndarray | slice) -> BinnedTable:
        """A few columns as an array in this process."""
        return replace(self.take(columns), codes=self.dense_codes(columns), zero_codes=None)

    def codes_at(self, columns: np.ndarray | slice, rows: np.ndarray) -> np.ndarray:
        """The codes of some columns at some rows, (columns, rows)."""
        if self.zero_codes is None:
            return read_codes(self.codes, columns, rows)
        part = replace(
            self, codes=self.codes[columns][:, rows], zero_codes=self.zero_codes[columns]
        )
        return part.dense_codes(slice(None))

    def take_rows(self, rows: np.ndarray) -> BinnedTable:
        if self.cluster is not None:
            return replace(
                self, codes=self.codes.rewrite(partial(read_codes, rows=rows), len(rows))
            )
        is_dense = self.zero_codes is None
        return replace(self, codes=self.codes.take(rows, 1) if is_dense else self.codes[:, rows])

    def dense_part(self, columns: np.ndarray, rows: np.ndarray) -> BinnedTable:
        kinds = self.n_bins[columns], self.has_gaps[columns], self.is_category[columns]
        return BinnedTable(self.by_columns(partial(_copy_codes, rows), columns), *kinds)

    def get_places(self) -> np.ndarray:
        """`places`, or zeros if they were not kept."""
        if self.places is None:
            return np.zeros((self.n_columns, MAX_BINS + 1), np.float32)
        return self.places


def _copy_codes(rows: np.ndarray, binned: BinnedTable, columns: np.ndarray) -> np.ndarray:
    codes = np.empty((len(columns), len(rows)), np.uint8)
    for span in spans(len(columns), _BLOCK_CELLS // binned.n_rows):
        binned.dense_codes(columns[span]).take(rows, 1, codes[span], "clip")
    return codes


def _on_block(
    job: Callable[..., np.ndarray],
    fields: list[str],
    block: np.ndarray,
    places: np.ndarray,
    *entries: np.ndarray,
) -> np.ndarray:
    """The first `entries` describe the chosen columns. The block's others are never read."""
    sources = np.zeros(len(block), np.intp)
    sources[places] = np.arange(len(places))
    kinds = {name: own[sources] for name, own in zip(fields, entries, strict=False)}
    return job(BinnedTable(block, **kinds), places, *entries[len(fields) :])
