"""Divide rows for cross-validation, and draw subsamples."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from shadowsift.table import Target

Split = tuple[np.ndarray, np.ndarray]


def make_splits(cv: Any, target: Target, seed: int) -> list[Split]:
    """The (train, test) rows of each fold, as a list that can be used any number of times.

    A count (None is 5) gives shuffled folds, stratified by class, that keep each group whole;
    in a series, each fold trains on the rows before its test rows. There are fewer
    folds where the rows or groups are too few, and a class that cannot be on both sides trains.
    A splitter or an iterable of splits is used as it is, unless it cuts through a group.
    Rows of weight 0 are in no fold.
    """
    if cv is not None and not isinstance(cv, Integral):
        return _given_splits(cv, target)
    rows = _counted_rows(target)
    counted = target.take(rows)
    n_folds = 5 if cv is None else int(cv)
    if n_folds < 2:
        raise ValueError(f"cv={cv} is too few folds. Use 2 or more.")
    if target.rows.periods is not None:
        splits = _forward_splits(n_folds, counted)
    else:
        splits = [_with_every_class(*fold, counted) for fold in _folds(n_folds, counted, seed)]
    return _usable([(rows[train], rows[test]) for train, test in splits], target)


def holdout_split(target: Target, seed: int) -> Split:
    """Hold out about a third of the rows: at random, or all those after a random point in time."""
    rng = np.random.default_rng(seed)
    if target.rows.periods is None:
        splits = make_splits(3, target, seed)
        return splits[rng.integers(len(splits))]
    rows = _counted_rows(target)
    counted = target.take(rows)
    units = _units_in_time(counted)
    cut = max(1, int((units.max() + 1) * rng.uniform(0.55, 0.8)))
    return _usable([(rows[units < cut], rows[units >= cut])], target)[0]


def subsample(target: Target, fraction: float, seed: int) -> np.ndarray:
    """Rows drawn without replacement, in their own order: whole groups, and of every class."""
    rows = _counted_rows(target)
    unit_of, strata, order = _shuffled_units(target.take(rows), seed)
    sizes = np.bincount(strata)
    places = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[strata[order]]
    quotas = np.maximum(np.rint(fraction * sizes), 1 if target.n_classes else 2)
    drawn = np.empty(len(order), bool)
    drawn[order] = places < quotas[strata[order]]
    return rows[drawn[unit_of]]


def _counted_rows(target: Target) -> np.ndarray:
    if target.weights is None:
        return np.arange(len(target.values))
    return np.flatnonzero(target.weights)


def _shuffled_units(target: Target, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's unit (its group, or itself), each unit's stratum, and the units by stratum."""
    unit_of = np.arange(len(target.values))
    if target.groups is not None:
        unit_of = np.unique(target.groups, return_inverse=True)[1]
    strata = np.zeros(unit_of.max() + 1, np.intp)
    if target.n_classes:  # a group counts as its rarest class
        rarity = np.argsort(np.argsort(-np.bincount(target.values), kind="stable"))
        np.maximum.at(strata, unit_of, rarity[target.values])
    order = np.random.default_rng(seed).permutation(len(strata))
    return unit_of, strata, order[np.argsort(strata[order], kind="stable")]


def _folds(n_folds: int, target: Target, seed: int) -> list[Split]:
    """Deal the rows or groups to the folds in turn, in the order of their classes."""
    unit_of, _, order = _shuffled_units(target, seed)
    if target.groups is None:
        # Two test rows at least, where possible, because R² is undefined on one.
        n_folds = min(n_folds, max(2, len(order) // 2))
    elif len(order) < 2:
        raise ValueError("groups has one value only, so no group can be held out. Leave it out.")
    fold_of = (np.argsort(order) % n_folds)[unit_of]
    return [
        (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(fold_of.max() + 1)
    ]


def _with_every_class(train: np.ndarray, test: np.ndarray, target: Target) -> Split:
    """Move to the training side the test rows, with their groups, of classes that it lacks."""
    if not target.n_classes:
        return train, test
    trained = np.bincount(target.values[train], minlength=target.n_classes) > 0
    moved = ~trained[target.values[test]]
    if target.groups is not None:
        moved = np.isin(target.groups[test], target.groups[test[moved]])
    return np.sort(np.concatenate([train, test[moved]])), test[~moved]


def _units_in_time(target: Target) -> np.ndarray:
    """For each row its place in time: its own, or that of its group among the groups' starts."""
    if target.groups is None:
        return np.arange(len(target.values))
    _, starts, group_of = np.unique(target.groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(starts))[group_of]


def _forward_splits(n_folds: int, target: Target) -> list[Split]:
    units = _units_in_time(target)
    n_units = units.max() + 1
    blocks = units * min(n_folds + 1, n_units) // n_units
    return [
        (np.flatnonzero(blocks < block), np.flatnonzero(blocks == block))
        for block in range(1, blocks.max() + 1)
    ]


def _usable(splits: list[Split], target: Target) -> list[Split]:
    least = 2 if target.n_classes else 1
    usable = [
        (train, test)
        for train, test in splits
        if len(test) and len(train) and (least == 1 or np.ptp(target.values[train]) > 0)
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
    if weights is not None:
        splits = [(train[weights[train] > 0], test[weights[test] > 0]) for train, test in splits]
    return _usable(splits, target)
