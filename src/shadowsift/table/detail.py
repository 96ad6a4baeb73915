"""One column in more detail than bins keep: its exact times, or thousands of its levels."""

from dataclasses import replace

import numpy as np

from shadowsift.table.cells import scramble
from shadowsift.table.table import Table, level_slots

MAX_LEVELS = 2**16 - 2  # what two bytes hold, beside a gap and the rest


def commonest_levels(counts: np.ndarray) -> np.ndarray:
    """The numbers of the levels that are told apart, rising. Among equals it draws lots."""
    lots = scramble(np.arange(1, len(counts) + 1))
    return np.sort(np.lexsort((lots, -counts))[:MAX_LEVELS])


def level_labels(names: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Those of the `kept` levels. If there are others, they share a last level, named None."""
    return names if len(kept) == len(names) else np.append(names[kept].astype(object), [None])


def in_detail(table: Table, column: int) -> Table:
    """The column as a dense table of its own, alike whether `table` was loaded or streamed."""
    own = table[:, np.array([column])]
    names, held = own.levels.get(0), own.values.details[0] if table.is_binned else None
    values = own.column(0).astype(np.float64) if held is None else held.get()
    if held is not None and names is not None:
        values = np.where(values > 0, values - 1.0, np.nan)
    elif own.n_levels[0] > MAX_LEVELS:
        slots, names = level_slots(values), own.level_names(0)
        kept = commonest_levels(np.bincount(slots, minlength=len(names) + 1)[1:])
        numbers = np.append(np.nan, np.full(len(names), len(kept)))
        numbers[1 + kept] = np.arange(len(kept))
        values, names = numbers[slots], level_labels(names, kept)
    if names is None:
        return replace(own, values=values[:, None])
    return replace(own, values=values[:, None], n_levels=np.array([len(names)]), levels={0: names})
