"""Which columns are related to which, whatever the target."""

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
    kin = np.full(binned.n_columns, -1)
    if not len(leaders):
        return kin
    rows = sample_counted(weights, np.clip(_CELLS // len(kin), _LEAST_ROWS, _MOST_ROWS))

    def read(columns: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Centred codes, and their lengths."""
        codes = binned.codes_at(columns, rows).astype(np.float32)
        codes -= codes.mean(axis=1, keepdims=True)
        return codes, np.sqrt(np.vecdot(codes, codes) + 1e-9)[:, None]

    of_leaders = np.divide(*read(leaders))
    least = -ndtri(_P_VALUE / 2 / len(leaders)) / len(rows) ** 0.5
    for span in spans(len(kin), 2**20 // len(rows)):
        codes, lengths = read(span)
        correlations = np.abs(codes @ of_leaders.T) / lengths
        correlations[np.arange(span.start, span.stop)[:, None] == leaders] = 0
        best = leaders[correlations.argmax(axis=1)]
        kin[span] = np.where(correlations.max(axis=1) > least, best, -1)
    return kin
