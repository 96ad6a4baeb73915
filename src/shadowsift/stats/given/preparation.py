"""Turn the given columns into terms, and find the candidates that follow or repeat them."""

from dataclasses import replace

import numpy as np

from shadowsift.runtime import limits
from shadowsift.stats.given.determined import find_linear, find_monotone
from shadowsift.stats.given.projection import Design, Projection, standardised
from shadowsift.stats.given.terms import Market, offer_curves, offer_products, offer_steps
from shadowsift.table import Table, Target
from shadowsift.table.cells import sample_counted
from shadowsift.table.given import Given
from shadowsift.table.outliers import find_fences
from shadowsift.table.table import level_slots
from shadowsift.wording import quote

_CELLS, _LEAST_ROWS, _MOST_ROWS = 2**22, 256, 2**12  # that are read; only a clear tie matters
_CURVES, _MOST_FOLLOWED, _MOST_FOLLOWERS = 8, 32, 64
_MARGIN = 10  # of chi-square, beyond the largest that chance gives among all columns and terms
_LEAST_SHARE = 0.01  # of a column's variance; a target would need a far larger tie to it as well
_COPIES_OF_TERMS = 5  # that a fit holds at once


def with_given(target: Target, table: Table, columns: np.ndarray) -> Target:
    """It reads cells, so call it where the table is."""
    if not len(columns):
        return target
    given = _plain_terms(table, columns)
    design, counted = Design(given.levels, given.terms), target.counted
    _require_rows_left(design, counted, table, columns)
    is_determined = find_monotone(table, given, counted)
    is_determined[columns] = True
    design = design.plus(*_followed_terms(table, given, ~is_determined, target))
    is_determined |= find_linear(table, design, ~is_determined, counted)
    return replace(target, given=given._replace(terms=design.terms, is_determined=is_determined))


def _plain_terms(table: Table, columns: np.ndarray) -> Given:
    values, is_category = table.cells(columns).astype(np.float64), table.is_category[columns]
    numbers = values[~is_category]
    categories = [
        np.unique(level_slots(own), return_inverse=True)[1] for own in values[is_category]
    ]
    categories.sort(key=np.max)
    levels = categories.pop() if categories else np.zeros(table.n_rows, np.intp)
    gaps = np.isnan(numbers)
    # A code such as -9999 would leave the other values no slope, so what lies far out has its own.
    tamed = numbers.clip(*(fence[:, None] for fence in find_fences(numbers)))
    excess = np.nan_to_num(numbers - tamed)
    plain = [tamed, excess[excess.any(axis=1)], gaps[gaps.any(axis=1)]]
    n_terms = sum(map(len, plain)) + sum(map(np.max, categories))
    remedy = "Name fewer columns in given, or merge rare levels."
    what = "given numbers and levels, besides those of the largest category"
    limits.require_at_most(n_terms, limits.MAX_GIVEN_TERMS, what, remedy)
    n_bytes = 8 * _COPIES_OF_TERMS * n_terms * table.n_rows
    limits.require_memory(n_bytes, "Adjusting for the given columns", remedy)
    marks = [own == np.arange(1, own.max() + 1)[:, None] for own in categories]
    terms = standardised(np.vstack([*plain, *marks]))
    ranks = np.zeros(numbers.shape, np.int32)
    for out, own, is_gap in zip(ranks, numbers, gaps, strict=True):
        out[~is_gap] = 1 + np.unique(own[~is_gap], return_inverse=True)[1]
    return Given(columns, np.empty(0, bool), levels, terms, len(terms), ranks)


def _require_rows_left(
    design: Design, counted: np.ndarray, table: Table, columns: np.ndarray
) -> None:
    n_used = len(np.unique(design.levels[counted])) + len(design.terms)
    if (n_rows := np.count_nonzero(counted)) < n_used + 3:
        largest = table.names[columns[table.n_levels[columns].argmax()]]
        culprit = f"{quote(largest)} has a level for nearly every row. " * (
            2 * len(design.terms) < n_used - 1
        )
        raise ValueError(
            f"The given columns need {n_used:,} parameters, which leaves nothing to test in "
            f"{n_rows:,} rows. {culprit}Name fewer columns in given, or merge rare levels."
        )


def _followed_terms(
    table: Table, given: Given, is_candidate: np.ndarray, target: Target
) -> list[np.ndarray]:
    """A column that follows a curve inherits any tie of the target to it, however faint."""
    rows = sample_counted(
        target.counted, np.clip(_CELLS // table.n_columns, _LEAST_ROWS, _MOST_ROWS)
    )
    design, columns = Design(given.levels, given.terms), np.flatnonzero(is_candidate)
    projection = Projection(design.take(rows), np.ones(len(rows)))
    offers = [*offer_curves(given.ranks, _CURVES), offer_products(design, given.n_plain)]
    market = Market(offers, projection, rows, target.rows.subjects)
    if not (len(market.bars) and len(columns)):
        return []
    bar = 2 * np.log(len(market.bars) * len(columns)) + _MARGIN

    def rests_of(block: np.ndarray) -> np.ndarray:
        rests = projection.residuals(standardised(block).astype(np.float32))
        return rests / (rests.std(axis=1, keepdims=True) + np.float32(1e-3))

    merits = np.empty(len(columns))
    for span, block in table.batches(columns, rows):
        ties, bars = _ties(market, rests_of(block), bar)
        merits[span] = (ties**2 / bars / market.sizes[:, None]).max(axis=0)
    best = np.argsort(-merits, kind="stable")[:_MOST_FOLLOWERS]
    if not len(followers := columns[best[merits[best] > 1]]):
        return []
    rests = rests_of(table.cells(followers, rows))
    offers.append(offer_steps(given.ranks, rows, rests, np.ones(len(rows))))
    market = Market(offers, projection, rows, target.rows.subjects)
    return market.choose(*_ties(market, rests, bar), _MOST_FOLLOWED)


def _ties(market: Market, rests: np.ndarray, bar: float) -> tuple[np.ndarray, np.ndarray]:
    """For `Market.choose`. A sandwich estimate allows for a rare value at the end of a curve."""
    n_rows = rests.shape[1]
    spreads = market.rests**2 @ (rests**2).T / market.sizes[:, None].astype(np.float32)
    bars = bar / n_rows * (np.maximum(spreads, 1) + market.inflations(rests))
    return market.rests @ rests.T / n_rows**0.5, np.maximum(bars, _LEAST_SHARE)
