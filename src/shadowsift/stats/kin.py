"""Which columns are related to which, whatever the target."""

from functools import partial

import numpy as np
from scipy.special import ndtri

from shadowsift.runtime.threads import spans
from shadowsift.table import BinnedTable
from shadowsift.table.cells import sample_counted

_CELLS = 2**24  # read in all, which bounds the time
_LEAST_ROWS, _MOST_ROWS = 256, 2**15  # these show a correlation of about 0.2, and of 0.02
_P_VALUE = 0.01  # over all leaders


def find_kin(binned: BinnedTable, leaders: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column, the other leader with which its codes correlate beyond chance, or -1."""
    columns = np.arange(binned.n_columns)
    if not len(leaders):
        return np.full(len(columns), -1)
    rows = sample_counted(weights, np.clip(_CELLS // len(columns), _LEAST_ROWS, _MOST_ROWS))
    of_leaders = np.divide(*_centred(binned.codes_at(leaders, rows)))
    return binned.by_columns(partial(_closest, leaders, of_leaders, rows), columns, columns)


def _closest(
    leaders: np.ndarray,
    of_leaders: np.ndarray,
    rows: np.ndarray,
    binned: BinnedTable,
    columns: np.ndarray,
    in_table: np.ndarray,
) -> np.ndarray:
    """`in_table` are the positions of the columns, by which the `leaders` go too."""
    least, kin = -ndtri(_P_VALUE / 2 / len(leaders)) / len(rows) ** 0.5, np.empty_like(columns)
    for span in spans(len(columns), 2**20 // len(rows)):
        codes, lengths = _centred(binned.codes_at(columns[span], rows))
        correlations = np.abs(codes @ of_leaders.T) / lengths
        correlations[in_table[span, None] == leaders] = 0
        best = leaders[correlations.argmax(axis=1)]
        kin[span] = np.where(correlations.max(axis=1) > least, best, -1)
    return kin


def _centred(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With their lengths."""
    codes = codes.astype(np.float32)
    codes -= codes.mean(axis=1, keepdims=True)
    return codes, np.sqrt(np.vecdot(codes, codes) + 1e-9)[:, None]
