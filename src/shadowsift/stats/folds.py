"""Divide rows for cross-validation, and draw subsamples."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from shadowsift.table import RowValues, TableLike, Target

type Split = tuple[np.ndarray, np.ndarray]


class Splitter(Protocol):
    def split(self, X: TableLike, y: RowValues, groups: RowValues | None, /) -> Iterable[Split]: ...


type Folds = int | Splitter | Iterable[Split] | None

_STRETCHES_PER_FOLD = 2  # few and long, since the rows at each border resemble those across it
_STRETCHES_TO_DRAW_FROM = 20  # still long, and 16 of them can be drawn in thousands of ways
_PANEL_PARTS = 3  # a fold of a panel tests one in so many groups
_ONE_GROUP = "groups has one value only, so no group can be held out. Leave it out."


def make_splits(cv: Folds, target: Target, seed: int) -> list[Split]:
    """The (train, test) rows of each fold, as a list that can be used any number of times.

    A count (None is 5) gives shuffled folds, stratified by class, that keep each group whole, or
    each stretch of neighbours where an order was inferred. In named time, each fold trains on the
    periods before those that it tests, and in a panel on other groups too. There are fewer folds
    where the rows or groups are too few, and a class that cannot be on both sides trains.

    A splitter or an iterable of splits is used as it is, unless it cuts through a group.
    Rows of weight 0 are in no fold.
    """
    if cv is not None and not isinstance(cv, Integral):
        return _given_splits(cv, target)
    n_folds = 5 if cv is None else int(cv)
    if n_folds < 2:
        raise ValueError(f"cv={cv} is too few folds. Use 2 or more.")
    originals = _Originals(target)
    if (periods := _named_periods(originals.target)) is not None:
        blocks = _cut_in_time(periods, n_folds + 1)
        splits = _forward_splits(blocks, n_folds, originals.target, seed)
    else:
        units = _with_stretches(originals.target, _STRETCHES_PER_FOLD * n_folds)
        splits = [_with_every_class(*fold, units) for fold in _folds(n_folds, units, seed)]
    return _usable(
        [(originals.rows(train), originals.rows(test)) for train, test in splits], target
    )


def holdout_split(target: Target, seed: int) -> Split:
    """Hold out about a third of the rows: at random, or those after a random point in time."""
    rng, originals = np.random.default_rng(seed), _Originals(target)
    if (periods := _named_periods(originals.target)) is None:
        splits = make_splits(3, target, seed)
        return splits[rng.integers(len(splits))]
    places = np.unique(periods, return_inverse=True)[1]
    is_late = places >= max(1, int((places.max() + 1) * rng.uniform(0.55, 0.8)))
    splits = _forward_splits(is_late.astype(np.intp), 1, originals.target, seed)
    usable = _usable([(originals.rows(a), originals.rows(b)) for a, b in splits], target)
    return usable[0]


def subsample(target: Target, fraction: float, seed: int) -> np.ndarray:
    """Rows in their own order: of every class, and whole groups or else stretches of a series."""
    originals = _Originals(target)
    units = _with_stretches(originals.target, _STRETCHES_TO_DRAW_FROM)
    unit_of, strata, order = _shuffled_units(units, seed)
    sizes = np.bincount(strata)
    places = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[strata[order]]
    quotas = np.maximum(np.rint(fraction * sizes), 1 if target.n_strata > 1 else 2)
    drawn = np.empty(len(order), bool)
    drawn[order] = places < quotas[strata[order]]
    return originals.rows(np.flatnonzero(drawn[unit_of]))


class _Originals:
    """The rows to divide: the originals that have weight.

    A copy then enters as its original once more. Itself it might give away a held-out row, because
    an interpolated row has a second parent.
    """

    def __init__(self, target: Target) -> None:
        rows = np.flatnonzero(target.counted)
        self.target, self._rows, self._counts = target.take(rows), rows, None
        if (sources := self.target.rows.sources) is not None:
            firsts, self._counts = np.unique(sources, return_counts=True)
            self.target, self._rows = self.target.take(firsts), rows[firsts]

    def rows(self, chosen: np.ndarray) -> np.ndarray:
        """Positions in the whole table, for some of `target`."""
        rows = self._rows[chosen]
        return rows if self._counts is None else np.repeat(rows, self._counts[chosen])


def _named_periods(target: Target) -> np.ndarray | None:
    periods = None if target.rows.order_is_inferred else target.rows.periods
    return periods if periods is not None and np.ptp(periods) else None


def _cut_in_time(periods: np.ndarray, count: int) -> np.ndarray:
    """For each row one of at most `count` blocks of whole periods, with about equal rows."""
    _, places, sizes = np.unique(periods, return_inverse=True, return_counts=True)
    middles = np.cumsum(sizes) - sizes + sizes // 2
    blocks = middles * min(count, len(sizes)) // len(periods)
    return np.unique(blocks, return_inverse=True)[1][places]


def _with_stretches(target: Target, count: int) -> Target:
    """A series with about `count` stretches of neighbouring rows as its groups."""
    periods = target.rows.steps_in_time
    if periods is None or target.groups is not None or not np.ptp(periods):
        return target
    stretches = _cut_in_time(periods, count)
    if target.n_strata > 1 and target.rows.order_is_inferred:
        classes = target.strata[np.argsort(periods, kind="stable")]
        if np.count_nonzero(np.diff(classes)) + 1 < 2 * target.n_strata:
            # Arranged by class: a small class would lie in one stretch, and never be held out.
            for number in np.unique(classes):
                own = target.strata == number
                stretches[own] = number * count + _cut_in_time(periods[own], max(count // 2, 2))
    return replace(target, rows=replace(target.rows, groups=stretches))


def _shuffled_units(target: Target, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's unit (its group, or itself), each unit's stratum, and the units by stratum."""
    unit_of = np.arange(len(target.values))
    if target.groups is not None:
        unit_of = np.unique(target.groups, return_inverse=True)[1]
    strata = np.zeros(unit_of.max() + 1, np.intp)
    rarity = np.argsort(np.argsort(-np.bincount(target.strata), kind="stable"))
    np.maximum.at(strata, unit_of, rarity[target.strata])  # a group counts as its rarest class
    order = np.random.default_rng(seed).permutation(len(strata))
    return unit_of, strata, order[np.argsort(strata[order], kind="stable")]


def _folds(n_folds: int, target: Target, seed: int) -> list[Split]:
    """Deal the rows or groups to the folds in turn, in the order of their classes."""
    unit_of, _, order = _shuffled_units(target, seed)
    if target.groups is None:
        # Two test rows at least, where possible, because R² is undefined on one.
        n_folds = min(n_folds, max(2, len(order) // 2))
    elif len(order) < 2:
        raise ValueError(_ONE_GROUP)
    fold_of = (np.argsort(order) % n_folds)[unit_of]
    return [
        (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(fold_of.max() + 1)
    ]


def _with_every_class(train: np.ndarray, test: np.ndarray, target: Target) -> Split:
    """Move to the training side the test rows, with their groups, of classes that it lacks."""
    trained = np.bincount(target.strata[train], minlength=target.n_strata) > 0
    moved = ~trained[target.strata[test]]
    if target.groups is not None:
        moved = np.isin(target.groups[test], target.groups[test[moved]])
    return np.sort(np.concatenate([train, test[moved]])), test[~moved]


def _forward_splits(blocks: np.ndarray, n_folds: int, target: Target, seed: int) -> list[Split]:
    """Test each block of time but the first, and train on those before it."""
    n_tested = int(blocks.max())
    if target.groups is None:
        return [
            (np.flatnonzero(blocks < block), np.flatnonzero(blocks == block))
            for block in range(1, n_tested + 1)
        ]
    _, starts, group_of = np.unique(target.groups, return_index=True, return_inverse=True)
    if len(starts) < 2:
        raise ValueError(_ONE_GROUP)
    unit_of, _, order = _shuffled_units(target, seed)
    n_parts = min(_PANEL_PARTS, len(starts))
    parts = (np.argsort(order) % n_parts)[unit_of]
    places = np.argsort(np.argsort(starts))[group_of]
    # With no times given, groups that follow one another in the file may do so in time too.
    in_turn = target.rows.periods_are_places and (np.diff(places) >= 0).all()
    splits = []
    n_folds = min(n_folds, n_tested * n_parts)
    for fold in range(n_folds):
        block = 1 + fold * n_tested // n_folds
        if in_turn:
            held_out = places >= int(len(starts) * (0.5 + 0.25 * fold / n_folds))
        else:  # a group without earlier rows costs the training nothing
            held_out = (parts == fold % n_parts) | ~np.isin(group_of, group_of[blocks < block])
        train, test = (blocks < block) & ~held_out, (blocks == block) & held_out
        splits.append((np.flatnonzero(train), np.flatnonzero(test)))
    return splits


def _usable(splits: list[Split], target: Target) -> list[Split]:
    usable = [
        (train, test)
        for train, test in splits
        if len(test) and len(train) and (target.n_strata == 1 or np.ptp(target.strata[train]))
    ]
    if not usable:
        raise ValueError(
            f"No rows can be held out of these {len(target.values)} samples and leave a model "
            "something to learn: the rows or groups are too few for the classes, or the earlier "
            "rows have one class. Add rows, or merge rare classes."
        )
    return usable


def _given_splits(cv: Any, target: Target) -> list[Split]:
    everything = np.arange(len(target.values))
    if hasattr(cv, "split"):
        with warnings.catch_warnings():
            # What matters is whether a group is cut, which is checked below.
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            try:
                pairs = list(cv.split(everything[:, None], target.values, target.groups))
            except ValueError as error:
                raise ValueError(
                    f"cv={type(cv).__name__} cannot split these rows ({error}) Give cv as a number "
                    "of folds, or pass groups to fit if the splitter needs them."
                ) from error
    else:
        pairs = list(cv)
    if not pairs:
        raise ValueError("cv holds no splits. A generator is used up by one fit: pass list(cv).")
    try:
        splits = [(everything[train], everything[test]) for train, test in pairs]
    except (IndexError, ValueError, TypeError) as error:
        raise ValueError(
            f"cv must give pairs of row positions within the {len(everything)} rows of X ({error})."
        ) from None
    groups, weights = target.groups, target.weights
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in splits):
        raise ValueError(
            "cv puts rows of one group on both sides of a split. Give cv as a number of folds, "
            "or as a splitter that knows groups, such as GroupKFold."
        )
    periods = _named_periods(target)
    if periods is not None and any(
        len(a) and len(b) and periods[a].max() >= periods[b].min() for a, b in splits
    ):
        warnings.warn(
            "cv trains on rows that are no earlier than those it tests, and is used as given. For "
            "folds that follow the time, give cv as a number.",
            stacklevel=2,
        )
    if weights is not None:
        splits = [(train[weights[train] > 0], test[weights[test] > 0]) for train, test in splits]
    return _usable(splits, target)
