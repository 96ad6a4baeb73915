"""The words of a text column that tell most, and how much all of them explain."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from shadowsift.effects import sentences
from shadowsift.effects.estimates import Counts, estimate
from shadowsift.effects.gauges import ClassGauges, Gauge
from shadowsift.effects.profiles import Profile
from shadowsift.effects.scales import Span
from shadowsift.effects.sentences import Point
from shadowsift.effects.strength import TINY, choose_gauges, explain_gauge
from shadowsift.table.inside import Words
from shadowsift.wording import quote

_EACH_WAY = 5  # words that are shown
_STANDS_OUT = 1.0  # widths of its interval, or four standard errors: beyond the best of noise
_FOLDS, _STEPS, _DAMPING = 3, 15, 5.0  # a word of 25 rows is believed by half


def profile_words(
    column: int, words: Words, levels: np.ndarray, gauges: Sequence[Gauge | ClassGauges]
) -> Profile | None:
    """The `gauges` and the column's `levels` are of the rows that were read."""
    binned, best = words.binned, None
    for gauge, chosen, _ in choose_gauges(gauges, binned):
        part = binned.take(chosen)
        size = explain_gauge(gauge, gauge.tally(part), part).share.max()
        best = (size, gauge) if best is None or size > best[0] else best
    assert best is not None
    gauge = best[1]
    tally = gauge.tally(binned)
    pulls = tally.sums[:, 2] / np.sqrt(tally.weights[:, 1] * tally.weights[:, 2] + TINY)
    order = np.argsort(-pulls.round(12), kind="stable")
    order = (
        order if len(order) <= 2 * _EACH_WAY else np.append(order[:_EACH_WAY], order[-_EACH_WAY:])
    )
    counts = Counts.of(gauge, binned.take(order))
    noise = explain_gauge(gauge, counts.tally, counts.binned).noise
    numbers = estimate(counts, np.tile([0, 1, 2], (len(order), 1)), 3, noise).of_points
    points = [
        Point(Span(word, quote(word)), *own[2])
        for word, own in zip(words.names[order].tolist(), numbers.tolist(), strict=True)
        if own[1][0] and own[2][0]
    ]
    if not points:
        return None
    ends = [points[0], points[-1]]
    sizes = [abs(own.mean - gauge.centre) / (own.upper - own.lower + TINY) for own in ends]
    if min(sizes) > _STANDS_OUT and len(points) > 1:
        finding = sentences.of_words(ends[0], ends[1], gauge.centre)
    else:
        finding = sentences.of_words(ends[int(np.argmax(sizes))], None, gauge.centre)
    if words.is_sample:
        finding = finding._replace(form=f"{finding.form}, in a sample of {len(words.rows):,} rows")
    strength = _held_out_share(words.present.T.tocsr(), levels % _FOLDS, gauge)
    return Profile(column, "words", gauge, strength, dict(enumerate(points, 1)), finding)


def _held_out_share(present: sparse.csr_array, folds: np.ndarray, gauge: Gauge) -> float:
    """Of a ridge regression on all words. A text that comes twice stays in one fold."""
    weights = gauge.exposed
    targets = gauge.sample.weights * gauge.residuals / (weights + 1e-9)
    present = sparse.hstack([present, np.ones((len(folds), 1))], format="csr", dtype=np.float64)
    fitted, roots = np.zeros(len(folds)), np.sqrt(weights / weights.mean())
    weighted = sparse.diags_array(roots) @ present
    for fold in range(_FOLDS):
        known = folds != fold
        if known.any():
            slopes = lsqr(weighted[known], (targets * roots)[known], _DAMPING, iter_lim=_STEPS)[0]
            fitted[~known] = (present @ slopes)[~known]
    fitted -= np.average(fitted, weights=weights)
    gained = max(weights @ (fitted * targets), 0) ** 2 / (weights @ fitted**2 + TINY)
    total = gained + weights.sum() if gauge.kind == "ratio" else weights @ targets**2 + TINY
    return float(gained / total)
