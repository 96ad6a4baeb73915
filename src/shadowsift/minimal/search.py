"""Put the columns in an order of which every beginning is a good set, from some rows alone.

all columns --tests--> 256 --halving by credit--> 20 --pairs, and what these miss--> refits
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from shadowsift.boruta.evidence import Evidence, gather_evidence
from shadowsift.models.judges import plain_outcome, screen
from shadowsift.models.trials import (
    QUICK,
    Attempt,
    Checks,
    Effort,
    Trials,
    inner_splits,
    thin,
    training_sample,
)
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.stats import pairs
from shadowsift.stats.folds import Split
from shadowsift.stats.outcome import Outcome
from shadowsift.table import BinnedTable, Quantity, Survival, Target
from shadowsift.table.cells import sample_rows

N_SHORTLISTED = 256  # a longer list found no better sets, and the rest can still enter as missed
N_CANDIDATES = 20  # each costs about three refits
_MAX_PAIRED = _MAX_MISSED = 8
# A column with one value in nearly all rows, as a rare word has, is not searched for pairs: an
# interaction shows in it alone.
_LOPSIDED, _GLANCE_ROWS = 0.04, 256
_PAIR_ROWS = 2**14  # these show a pair that explains a quarter of a percent
_SLOWER_FROM = 30  # columns; below twice this, a step drops a quarter of them rather than half
_HALVING = Effort(0.2)  # among many columns, each needs its turn in some trees
_FALSE_ALARMS = 0.05  # over all columns; one costs a few refits
_HOPEFUL = 0.05  # a column with a larger p-value is not tested on the next residuals
_HOPEFUL_BEYOND = 0.2  # a q-value beyond the given columns; a fold has fewer rows to show it
_CREDIT_SHARE = 0.2  # at 1, copies stay together; at 0, noise in the refits decides
_MOST_HEAD_START = 0.02  # of the gain; a larger cost stands out from the noise
_MOST_COST = 4  # times the credit; in an interaction, one column's loss undoes several
# A fold's own search only places the curve. The final one checks each set in more fits, and among
# its last columns tries every one at every step, which gains about 0.004 at five and at ten.
_FINAL_CHECKS, _LAST_COLUMNS = Checks(5, 2**14), 14
_ROWS_TO_TRY_ALL = 500  # on fewer, so many tries follow the noise of the held-out rows
_CLEARLY_SHORT = 0.1  # of the loss, which is far beyond the noise of a refit
_MAX_CELLS, _LEAST_ROWS = 2**28, 2**12  # each search holds a copy of its rows' codes


class Bench(NamedTuple):
    """The rows that one search sees, and the splits of them on which it tries sets."""

    binned: BinnedTable
    target: Target
    splits: list[Split]
    seed: int
    is_final: bool
    wanted_share: float  # as in `Ordering`

    def evidence(self, threads: Executor) -> Evidence:
        outcomes = Outcome.versions_of(self.target, self.binned)
        return gather_evidence(self.binned, self.target, outcomes, threads, with_bar=False)

    def trials(self, columns: np.ndarray, tick: Tick) -> Trials:
        """They know a column by its place in `columns`."""
        part = self.binned.dense_part(columns, np.arange(self.binned.n_rows))
        checks = _FINAL_CHECKS if self.is_final else Checks()
        return Trials(part, self.target, self.splits, checks, self.seed, tick)


@dataclass(frozen=True)
class Ordering:
    binned: BinnedTable  # with its places
    target: Target
    splits: list[Split]
    first: np.ndarray  # columns that are in from the start
    n_shortlisted: int
    seed: int
    # Of the gain, if only the fewest columns that reach it count; 0 if the whole order does.
    wanted_share: float = 0.0

    def bench(self, fold: int | None) -> Bench:
        """The training rows of a fold, or for None all rows."""
        binned = self.binned
        rows = np.arange(binned.n_rows) if fold is None else self.splits[fold][0]
        most = max(_MAX_CELLS * binned.n_rows // max(binned.codes.size, 1), _LEAST_ROWS)
        rows, target = training_sample(self.target, rows, self.seed, most)
        splits = [
            (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
            for train, test in (self.splits[::-1] if fold is None else [])
        ]
        return Bench(
            binned if len(rows) == binned.n_rows else binned.take_rows(rows),
            target.without_outliers(),
            [split for split in splits if all(map(len, split))] or inner_splits(target, self.seed),
            self.seed,
            is_final=fold is None,
            wanted_share=self.wanted_share,
        )


def order_columns(search: Ordering, fold: int | None, tick: Tick) -> np.ndarray:
    bench = search.bench(fold)
    if bench.target.given is None:
        return _order(bench, search.first, search.n_shortlisted, tick)
    # Trees follow a smooth effect of the given columns only roughly, and would gain from any column
    # that sums them up. So only those that the tests give some hope take part.
    evidence = bench.evidence(Executor())
    rest = np.lexsort((evidence.combined.log_p, evidence.is_determined))
    columns = with_first(search.first, rest[find_hopeful(evidence)[rest]])
    bench = bench._replace(binned=bench.binned.take(columns))
    order = _order(bench, np.arange(len(search.first)), search.n_shortlisted, tick)
    return with_first(columns[order], rest)


def find_hopeful(evidence: Evidence) -> np.ndarray:
    return (evidence.combined.q_values <= _HOPEFUL_BEYOND) | evidence.may_cancel


def _order(bench: Bench, first: np.ndarray, n_shortlisted: int, tick: Tick) -> np.ndarray:
    (log_p, paired), n_first = _test(bench), len(first)
    order = with_first(first, np.argsort(log_p, kind="stable"))
    shortlist = order[: n_first + n_shortlisted]
    places, of_shortlist = _halve(bench, shortlist, n_first, tick)
    shortlist[:] = shortlist[places]
    # Trees seldom meet a pure interaction among hundreds of columns, so such pairs pass unasked.
    candidates = _add_missed(bench, with_first(order[: n_first + N_CANDIDATES], paired), tick)
    if of_shortlist and _fall_short(bench, candidates, of_shortlist, tick):
        return with_first(candidates, order)
    return with_first(candidates[_step_back(bench, candidates, n_first, tick)], order)


def with_first(first: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.append(first, columns[~np.isin(columns, first)])


def _test(bench: Bench) -> tuple[np.ndarray, np.ndarray]:
    """A log p-value for each column, and the columns that show clearly, and best, in a pair."""
    binned, log_p = bench.binned, screen(bench.binned, bench.target)
    codes = np.sort(binned.codes_at(slice(None), sample_rows(binned.n_rows, _GLANCE_ROWS)))
    edge = int(_LOPSIDED * codes.shape[1])
    varied = np.flatnonzero(codes[:, edge] < codes[:, -1 - edge])
    if not 1 < len(varied) <= pairs.MAX_COLUMNS:
        return log_p, varied[:0]
    rows, target = thin(bench.target, np.arange(binned.n_rows), bench.seed, _PAIR_ROWS)
    binned, alone = binned.take_rows(rows).take(varied), log_p[varied]
    line = np.log(_FALSE_ALARMS / len(varied))
    in_pairs = pairs.examine_pairs(
        binned, plain_outcome(binned, target), alone < line, np.zeros(len(varied), bool), Executor()
    ).log_p
    is_paired = in_pairs < np.minimum(alone, line)
    paired = varied[is_paired]
    log_p[paired] = in_pairs[is_paired]
    return log_p, paired[np.argsort(log_p[paired], kind="stable")][:_MAX_PAIRED]


def _halve(
    bench: Bench, columns: np.ndarray, n_first: int, tick: Tick
) -> tuple[np.ndarray, Attempt | None]:
    """Places in `columns`, best first, from fits on ever fewer of them; and any fit on all."""
    trials, order = bench.trials(columns, tick), np.arange(len(columns))
    n_left, draw, of_all = len(columns) - n_first, 0, None
    while n_left > N_CANDIDATES:
        attempt = trials.run(order[: n_first + n_left], draw, _HALVING)
        left, of_all = order[n_first : n_first + n_left], of_all or attempt
        left[:] = left[np.argsort(-attempt.credits()[left], kind="stable")]
        n_left, draw = max(n_left // 2, min(n_left * 3 // 4, _SLOWER_FROM)), draw + 1
    return order, of_all


def _add_missed(bench: Bench, candidates: np.ndarray, tick: Tick) -> np.ndarray:
    """Near-copies of strong columns can crowd out a weaker one. The residuals show it."""
    binned, columns = bench.binned, np.arange(bench.binned.n_columns)
    line = np.log(_FALSE_ALARMS / len(columns))
    for _ in range(min(_MAX_MISSED, len(columns) - len(candidates))):
        log_p = screen(binned, _residuals(bench, candidates, tick))
        log_p[np.isin(columns, candidates)] = 0
        if log_p.min() > line:
            break
        candidates = np.append(candidates, columns[log_p.argmin()])
        hopeful = np.flatnonzero(log_p < np.log(_HOPEFUL))
        binned, columns = binned.take(hopeful), columns[hopeful]
    return candidates


def _residuals(bench: Bench, columns: np.ndarray, tick: Tick) -> Quantity:
    """Of classes, along the direction in which they vary most."""
    trials, target = bench.trials(columns, tick), bench.target
    places = np.arange(len(columns))
    responses = trials.responses(trials.model(places, trials.run(places), QUICK))
    if isinstance(target, Quantity):
        return Quantity(values=target.values - responses[:, 0], weights=target.weights)
    if isinstance(target, Survival):
        expected = target.expected * np.exp(responses[:, 0])
        return Quantity(values=target.events - expected, weights=target.weights)
    responses[np.arange(len(responses)), target.values] -= 1
    direction = np.linalg.eigh(responses.T @ responses)[1][:, -1]
    return Quantity(values=responses @ direction, weights=target.weights)


def _fall_short(bench: Bench, candidates: np.ndarray, many: Attempt, tick: Tick) -> bool:
    """Whether clearly more columns will be kept, so that the order of the candidates is idle."""
    if not bench.wanted_share or many.n_columns <= len(candidates):
        return False
    few = bench.trials(candidates, tick).run(np.arange(len(candidates)), 0, _HALVING)
    return 0 < few.gain < bench.wanted_share * many.gain - _CLEARLY_SHORT * many.loss


def _step_back(bench: Bench, columns: np.ndarray, n_first: int, tick: Tick) -> np.ndarray:
    """Places in `columns`, best first: drop the one that is missed least, again and again.

    A column is only missed more as others go, so its last cost is a bound. Only the one that looks
    cheapest is refitted, until it still does. Refits are noisy, while a column's credit is steady
    but blind to copies. So the credit limits the cost, and a little of it is added.
    """
    trials, left, dropped = bench.trials(columns, tick), np.arange(len(columns)), []
    costs, is_measured = np.zeros(len(columns)), np.zeros(len(columns), bool)
    shares, tries_all = None, bench.is_final and bench.binned.n_rows >= _ROWS_TO_TRY_ALL
    while len(left) > n_first + 1:
        run = partial(trials.run, draw=len(left))
        whole = run(left)
        credits = whole.credits()
        now = credits / (np.abs(credits).sum() or 1)
        shares = now if shares is None else (shares + now) / 2
        limits = whole.gain * _MOST_COST * shares.clip(0)
        head_starts = whole.gain * np.minimum(_CREDIT_SHARE * shares, _MOST_HEAD_START)
        free = left[n_first:][::-1]  # of equals, the later goes
        is_settled = limits == 0
        if tries_all and len(free) <= _LAST_COLUMNS:
            costs[:], is_measured[:] = np.where(is_settled, 0, -np.inf), False
            head_starts[~is_settled] = 0
        while True:
            weakest = free[(np.minimum(costs, limits) + head_starts)[free].argmin()]
            if is_settled[weakest]:
                break
            cost = run(left[left != weakest]).loss - whole.loss
            costs[weakest] = (costs[weakest] + cost) / 2 if is_measured[weakest] else cost
            is_measured[weakest] = is_settled[weakest] = True
        left = left[left != weakest]
        dropped.append(weakest)
    return np.append(left, dropped[::-1]).astype(np.intp)
