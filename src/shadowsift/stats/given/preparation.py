"""Turn the given columns into terms, and find the candidates that follow or repeat them."""

from dataclasses import replace

import numpy as np

from shadowsift.runtime import limits
from shadowsift.stats.given.determined import find_formulas, find_monotone
from shadowsift.stats.given.far_ends import find_far_ends
from shadowsift.stats.given.projection import Design, Projection, standardised
from shadowsift.stats.given.sets import TermSets
from shadowsift.stats.given.terms import Market, Offer, offer_curves, offer_products, offer_steps
from shadowsift.table import Rows, Table, Target
from shadowsift.table.cells import sample_counted
from shadowsift.table.given import Given
from shadowsift.table.outliers import find_fences
from shadowsift.wording import quote

_CELLS, _LEAST_ROWS, _MOST_ROWS = 2**22, 256, 2**12  # that are read; only a clear tie matters
_CURVES, _MOST_FOLLOWED, _MOST_FOLLOWERS = 16, 32, 64
_STEP_CELLS, _LEAST_FOLLOWERS = 2**20, 4  # that are read to place steps
_MARGIN = 10  # of chi-square, beyond the largest that chance gives among all columns and terms
_LEAST_SHARE = 0.01  # of a column's variance; a target would need a far larger tie to it as well
_CHANCE_OF_A_SET, _DAY = 0.001, 86_400
_MOST_VISITS, _ROWS_PER_VISIT = 16, 4  # a t-test over more periods has some power
_COPIES_OF_TERMS = 5  # that a fit holds at once


def with_given(target: Target, table: Table, columns: np.ndarray) -> Target:
    """It reads cells, so call it where the table is."""
    if not len(columns):
        return target
    values = table.cells(columns).astype(np.float64)
    numbers, categories = values[~table.is_category[columns]], values[table.is_category[columns]]
    given = _plain_terms(numbers, np.vstack([categories, *_visits(numbers, target.rows)]))
    is_tested = given.is_known & ~find_far_ends(given.ranks, target)
    given = given._replace(columns=columns, is_tested=is_tested)
    counted, subjects = target.counted & given.is_known, target.rows.subjects
    _require_rows_left(given, target, table)
    is_determined = find_monotone(table, given, counted)
    is_determined[columns] = True
    rows = sample_counted(counted, np.clip(_CELLS // table.n_columns, _LEAST_ROWS, _MOST_ROWS))
    design = Design(given.levels, given.terms)
    if len(candidates := np.flatnonzero(~is_determined)):
        design = design.plus(*_followed_sets(table, given, candidates, rows, subjects))
        given = given._replace(terms=design.terms, n_plain=len(design.terms))
        design = design.plus(*_followed_terms(table, given, candidates, rows, counted, subjects))
    is_determined |= find_formulas(table, design, numbers, ~is_determined, counted)
    return replace(target, given=given._replace(terms=design.terms, is_determined=is_determined))


def _visits(numbers: np.ndarray, rows: Rows) -> list[np.ndarray]:
    """A given number that names the few periods of a panel, to serve as a category too.

    What a curve left of their means would be too little to test, and would dilute the other tests.
    """
    if rows.groups is None or (periods := rows.steps_in_time) is None:
        return []
    _, firsts, places = np.unique(periods, return_index=True, return_inverse=True)
    if len(firsts) > min(_MOST_VISITS, len(periods) / _ROWS_PER_VISIT):
        return []
    shared = (own for own in numbers if (own[firsts][places] == own).all())
    return [own for own in shared if len(np.unique(own)) == len(firsts)][:1]


def _plain_terms(numbers: np.ndarray, codes: np.ndarray) -> Given:
    """Of the given numbers and the `codes` of the given categories, both (columns, rows)."""
    n_rows = numbers.shape[1]
    categories = [np.unique(own, return_inverse=True)[1] for own in codes]
    categories.sort(key=np.max)
    levels = categories.pop() if categories else np.zeros(n_rows, np.intp)
    # A code such as -9999 would leave the other values no slope, so what lies far out has its own.
    tamed = numbers.clip(*(fence[:, None] for fence in find_fences(numbers)))
    excess = np.nan_to_num(numbers - tamed)
    plain = [tamed, excess[excess.any(axis=1)]]
    n_terms = sum(map(len, plain)) + sum(map(np.max, categories))
    remedy = "Name fewer columns in given, or merge rare levels."
    what = "given numbers and levels, besides those of the largest category"
    limits.require_at_most(n_terms, limits.MAX_GIVEN_TERMS, what, remedy)
    n_bytes = 8 * _COPIES_OF_TERMS * n_terms * n_rows
    limits.require_memory(n_bytes, "Adjusting for the given columns", remedy)
    marks = [own == np.arange(1, own.max() + 1)[:, None] for own in categories]
    terms = standardised(np.vstack([*plain, *marks]))

    # A date is a whole number of days, in seconds, and its weekday may matter too.
    ranked = [
        *numbers,
        *(own // _DAY % 7 for own in numbers if not np.nan_to_num(own % _DAY).any()),
    ]
    ranks = np.zeros((len(ranked), n_rows), np.int32)
    for out, own in zip(ranks, ranked, strict=True):
        out[~np.isnan(own)] = 1 + np.unique(own[~np.isnan(own)], return_inverse=True)[1]
    return Given.nothing(n_rows)._replace(
        is_known=~(np.isnan(numbers).any(axis=0) | np.isnan(codes).any(axis=0)),
        levels=levels,
        terms=terms,
        n_plain=len(terms),
        ranks=ranks,
    )


def _require_rows_left(given: Given, target: Target, table: Table) -> None:
    """Of each target, so that the tests have something to go by."""
    columns = given.columns
    for part in target.parts.values():
        rows = part.counted & given.is_known
        n_rows, n_levels = int(rows.sum()), len(np.unique(given.levels[rows]))
        is_enough = n_rows >= n_levels + len(given.terms) + 3
        if is_enough and part.varies_in(rows):
            continue
        if is_enough or 2 * n_rows < np.count_nonzero(part.counted):
            emptiest = table.names[columns[np.isnan(table.cells(columns)).sum(axis=1).argmax()]]
            raise ValueError(
                f"Only {n_rows:,} rows have a value in every given column, which leaves nothing to "
                f"test. Fill in the gaps of {quote(emptiest)}, or leave it out of given."
            )
        largest = quote(table.names[columns[table.n_levels[columns].argmax()]])
        culprit = f"{largest} has a level for nearly every row. " * (n_levels > n_rows / 2)
        raise ValueError(
            f"The given columns need {n_levels + len(given.terms):,} parameters, which leaves "
            f"nothing to test in {n_rows:,} rows. {culprit}Name fewer columns in given, or merge "
            "rare levels."
        )


def _rests(projection: Projection, block: np.ndarray) -> np.ndarray:
    """With a variance of 1, unless next to nothing is left."""
    rests = projection.residuals(standardised(block).astype(np.float32))
    return rests / (rests.std(axis=1, keepdims=True) + np.float32(1e-3))


def _followed_sets(
    table: Table, given: Given, columns: np.ndarray, rows: np.ndarray, subjects: np.ndarray | None
) -> list[np.ndarray]:
    sets = TermSets(given, rows, np.ones(len(rows)), subjects)
    if not len(sets):
        return []
    projection = Projection(Design(given.levels, given.terms).take(rows), np.ones(len(rows)))
    rate = _CHANCE_OF_A_SET / len(columns)
    shown = [
        sets.are_shown(_rests(projection, block), rate) for _, block in table.batches(columns, rows)
    ]
    return sets.terms(np.any(shown, axis=0))


def _followed_terms(
    table: Table,
    given: Given,
    columns: np.ndarray,
    rows: np.ndarray,
    counted: np.ndarray,
    subjects: np.ndarray | None,
) -> list[np.ndarray]:
    """A column that follows a curve inherits any tie of the target to it, however faint."""
    design = Design(given.levels, given.terms)
    projection = Projection(design.take(rows), np.ones(len(rows)))
    offers = [*offer_curves(given.ranks, _CURVES), offer_products(design, given.n_plain)]
    market = Market(offers, projection, rows, subjects)
    if not len(market.bars):
        return []
    bar, merits = 2 * np.log(len(market.bars) * len(columns)) + _MARGIN, np.empty(len(columns))
    for span, block in table.batches(columns, rows):
        ties, bars = _ties(market, _rests(projection, block), bar)
        merits[span] = (ties**2 / bars / market.sizes[:, None]).max(axis=0)
    best = np.argsort(-merits, kind="stable")[:_MOST_FOLLOWERS]
    if not len(followers := columns[best[merits[best] > 1]]):
        return []
    rests = _rests(projection, table.cells(followers, rows))
    offers.append(_steps(table, given, followers, counted))
    market = Market(offers, projection, rows, subjects)
    # What the followers share has little noise and was not searched for, so its bar is lower. It
    # shows the many faint terms that would add up to a false tie.
    leading = np.linalg.eigh(rests @ rests.T)[1][:, -1:]
    shared = _ties(market, _rests(projection, leading.T @ rests), 2 * np.log(len(market.bars)))
    ties, bars = map(np.hstack, zip(_ties(market, rests, bar), shared, strict=True))
    return market.choose(ties, bars, _MOST_FOLLOWED)


def _steps(table: Table, given: Given, followers: np.ndarray, counted: np.ndarray) -> Offer:
    """Placed on all rows, since those between a sample's cut and the true one would show a tie."""
    rows = np.flatnonzero(counted)
    weights, count = np.ones(len(rows)), max(_STEP_CELLS // len(rows), _LEAST_FOLLOWERS)
    projection = Projection(Design(given.levels, given.terms).take(rows), weights)
    rests = _rests(projection, table.cells(followers[:count], rows))
    return offer_steps(given.ranks, rows, rests, weights)


def _ties(market: Market, rests: np.ndarray, bar: float) -> tuple[np.ndarray, np.ndarray]:
    """For `Market.choose`. A sandwich estimate allows for a rare value at the end of a curve."""
    n_rows = rests.shape[1]
    spreads = market.rests**2 @ (rests**2).T / market.sizes[:, None].astype(np.float32)
    bars = bar / n_rows * (np.maximum(spreads, 1) + market.inflations(rests))
    return market.rests @ rests.T / n_rows**0.5, np.maximum(bars, _LEAST_SHARE)
