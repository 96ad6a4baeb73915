"""The rules, on made-up importances."""

import numpy as np
import pytest
from scipy import stats

from shadowsift.boruta.calibration import importance_log_p_values
from shadowsift.boruta.rounds import CONFIRMED, REJECTED, TENTATIVE, Game, Record, play
from shadowsift.boruta.rules import ClassicRule, GreedyRule, greedy_rounds
from shadowsift.runtime.executor import Executor


def run(rule, hits, lookahead=1):
    """Play rounds in which column `c` beats the shadows if `hits[round, c]`."""

    def importance(active, number, rng, threads):
        return np.append(2.0 * hits[number, active], np.ones(5))

    # In place of shadows, this sampler passes on the number of the round.
    game, record = Game([(importance, lambda number, *_: number)], 0), Record(hits.shape[1], 100)
    with Executor(lookahead) as executor:
        play(rule, record, game, executor, True, lambda record: None)
    return record


def classic_by_scipy(hits, alpha, two_step):
    decisions = np.full(hits.shape[1], TENTATIVE)
    counts = np.zeros(hits.shape[1], int)
    for rounds, row in enumerate(hits, 1):
        active = np.flatnonzero(decisions != REJECTED)
        counts[active] += row[active]
        coin = stats.binom(rounds, 0.5)
        tails = {CONFIRMED: coin.sf(counts[active] - 1), REJECTED: coin.cdf(counts[active])}
        for decision, p in tails.items():
            if two_step:
                passed = (stats.false_discovery_control(p) <= alpha) & (p <= alpha / rounds)
            else:
                passed = p <= alpha / len(decisions)
            decisions[active[passed & (decisions[active] == TENTATIVE)]] = decision
    return decisions


@pytest.mark.parametrize("lookahead", [1, 4])
@pytest.mark.parametrize("two_step", [True, False])
def test_classic_rule_is_the_binomial_test(two_step, lookahead):
    hits = np.random.default_rng(0).random((40, 80)) < np.linspace(0, 1, 80)
    record = run(ClassicRule(80, 0.05, two_step, 40, None), hits, lookahead)
    assert set(record.decisions) == {CONFIRMED, TENTATIVE, REJECTED}
    np.testing.assert_array_equal(record.decisions, classic_by_scipy(hits, 0.05, two_step))


def test_early_stopping_counts_rounds_without_a_decision():
    hits = np.column_stack([np.arange(100) % 2, np.zeros(100)]).astype(bool)
    record = run(ClassicRule(2, 0.05, True, 100, 20), hits)
    assert record.decisions.tolist() == [TENTATIVE, REJECTED]
    assert record.n_rounds == record.decided_at[1] + 20


def test_greedy_confirms_on_one_hit():
    hits = np.zeros((8, 3), bool)
    hits[7, 0] = hits[2, 1] = True
    record = run(GreedyRule(8), hits)
    assert record.decisions.tolist() == [CONFIRMED, CONFIRMED, REJECTED]
    assert record.decided_at.tolist() == [8, 3, 8]


def test_greedy_rounds():
    alphas = [0.1, 0.01, 0.001, 0.0001, 0.00001]
    assert [greedy_rounds(alpha, "rounds", 500) for alpha in alphas] == [6, 10, 14, 18, 22]
    assert greedy_rounds(0.01, "features", 500) == 16
    assert greedy_rounds(0.25, "none", 500) == 2


def test_importances_hold_their_level_when_columns_are_like_their_shadows():
    rng = np.random.default_rng(0)
    sizes = rng.lognormal(size=3000)
    real = np.tile(sizes * rng.exponential(size=3000), (60, 1))
    p_values = np.exp(importance_log_p_values(real, sizes * rng.exponential(size=(60, 3000))))
    for part in (sizes < 1, sizes > 1):
        for level in (0.01, 0.05):
            assert stats.binomtest((p_values[part] <= level).sum(), part.sum(), level).pvalue > 1e-3


def test_importances_past_the_best_shadow_do_not_tie_and_are_not_overrated():
    shadows = np.random.default_rng(0).exponential(size=(60, 50))
    means = np.append([12, 16, 30], np.ones(47))
    log_p = importance_log_p_values(np.tile(means, (60, 1)), shadows)[:3]
    assert (np.diff(log_p) < 0).all()
    assert (log_p > stats.expon.logsf(means[:3]) - 1).all()
