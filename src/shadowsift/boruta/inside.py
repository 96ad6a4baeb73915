"""P-values for what is inside a column: its calendar, its words, and more levels than bins."""

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.stats.columns import examine_columns, starting_shares
from shadowsift.stats.many_levels import examine_changes, examine_levels
from shadowsift.stats.multiple import combine_tests
from shadowsift.stats.outcome import Outcome
from shadowsift.table import BinnedTable, bin_table
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.detail import in_detail
from shadowsift.table.inside import CALENDAR, Insides
from shadowsift.table.table import level_slots

# Starting shares of the error rate, beside those of the shapes.
PART_SHARES = dict.fromkeys(("date", *CALENDAR), 0.3) | {"words": 1.0, "levels": 0.5}
_PLACES = {part: at for at, part in enumerate(PART_SHARES)}


def examine_insides(
    insides: Insides, outcomes: list[Outcome], is_tested: np.ndarray, threads: Executor
) -> np.ndarray:
    """Log p-values, (columns, parts). NaN where a column has no such part."""
    table, candidates = insides.table, insides.candidates()
    log_p = np.full((table.n_columns, len(PART_SHARES)), np.nan)
    for column in candidates[is_tested[candidates]].tolist():
        if insides.is_date(column):
            parts = insides.calendar(column)
            found = _each_part(bin_table(parts, threads, with_places=True), outcomes, threads)
            log_p[column, [_PLACES[part] for part in parts.names]] = found
            if not table.is_category[column]:  # it has been tested as a number already
                log_p[column, _PLACES["date"]] = np.nan
        elif insides.is_text(column) and len((words := insides.words(column)).names):
            read = [own.take(words.rows) for own in outcomes if own.weights[words.rows].any()]
            if read:
                log_p[column, _PLACES["words"]] = _any_of(_each_part(words.binned, read, threads))
        if table.is_category[column]:
            slots = level_slots(in_detail(table, column).column(0))
            tests = [examine_changes, examine_levels][: 1 + (table.n_levels[column] > MAX_BINS)]
            of_levels = [test(slots, outcome) for test in tests for outcome in outcomes]
            log_p[column, _PLACES["levels"]] = _any_of(np.array(of_levels))
    return log_p


def _each_part(parts: BinnedTable, outcomes: list[Outcome], threads: Executor) -> np.ndarray:
    log_p = np.hstack([examine_columns(parts, outcome, threads).log_p for outcome in outcomes])
    return _combined(log_p, starting_shares(outcomes))


def _any_of(log_p: np.ndarray) -> float:
    return float(_combined(log_p[None], np.ones(len(log_p)))[0])


def _combined(log_p: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each row of tests; NaN if none of them applies."""
    combined = combine_tests(log_p, shares, n_ballots=0).log_p
    return np.where(np.isnan(log_p).all(axis=1), np.nan, combined)
