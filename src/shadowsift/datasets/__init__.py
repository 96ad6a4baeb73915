"""Seeded tables whose relevant columns are known.

Each generator returns `X, y, relevant`, where `relevant` is a Boolean mask over the columns: true
for those on which the target depends, alone or jointly, redundant copies included. Relevant
columns come first. `task` is "classification" or "regression". `effect` is the size of each
column's effect, in standard deviations of the target's noise. `random_state` is anything that
`numpy.random.default_rng` takes.

>>> X, y, relevant = make_linear(200, 30, n_relevant=4, task="regression")
>>> X.shape, relevant.nonzero()[0].tolist()
((200, 30), [0, 1, 2, 3])
"""

from shadowsift.datasets.columns import make_blocks, make_missing, make_mixed
from shadowsift.datasets.effects import (
    make_dominant,
    make_linear,
    make_noise,
    make_periodic,
    make_quadratic,
    make_tails,
    make_xor,
)
from shadowsift.datasets.examples import make_article, make_drivers
from shadowsift.datasets.rows import make_autocorrelated, make_grouped
from shadowsift.datasets.targets import make_heavy_tailed, make_many_classes, make_rare_positives

__all__ = [
    "make_article",
    "make_autocorrelated",
    "make_blocks",
    "make_dominant",
    "make_drivers",
    "make_grouped",
    "make_heavy_tailed",
    "make_linear",
    "make_many_classes",
    "make_missing",
    "make_mixed",
    "make_noise",
    "make_periodic",
    "make_quadratic",
    "make_rare_positives",
    "make_tails",
    "make_xor",
]
