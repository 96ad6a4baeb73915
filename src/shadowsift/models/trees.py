"""Predictions of fitted trees under many shuffles, without predicting from scratch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from sklearn import ensemble, tree
from sklearn.base import BaseEstimator, is_classifier

from shadowsift.models.families import HISTOGRAM_BOOSTING, splits_categories
from shadowsift.models.kernels.paths import NODE, SHUFFLES_PER_WALK, add_changes, add_leaves
from shadowsift.models.predictors import CodeResponder
from shadowsift.runtime.threads import spans
from shadowsift.stats.kernels.softmax import as_probabilities
from shadowsift.table import ModelData, take_rows
from shadowsift.trees.booster import Boosted

_SINGLE_TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_CLASSIC_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_MAX_CELLS = 2**22  # 32 MB of sums at a time
_WALKS_PER_CALL = 2**19  # some milliseconds, after which Ctrl-C is heard
_FEW_COLUMNS = 32  # our booster predicts again for each of so many sooner than paths are walked
_N_CHECKED_ROWS = 64  # a misread layout would get nearly every row wrong


@dataclass(frozen=True)
class FlatTrees:
    """A fitted model laid out for the kernel, with the rows that it is to predict."""

    nodes: np.ndarray
    level_sets: np.ndarray
    leaf_values: np.ndarray  # (nodes, outputs of one tree)
    roots: np.ndarray
    first_outputs: np.ndarray
    link: Callable[[np.ndarray], np.ndarray]  # from sums of leaves, which it may overwrite
    X: np.ndarray
    places: np.ndarray  # where each column of the model's input is in X

    def shuffled(self, blocks: Sequence[np.ndarray], shuffles: np.ndarray) -> Iterator[np.ndarray]:
        """Responses (shuffles, rows, outputs): first one without shuffling, then for each block.

        Each may be overwritten by the next.
        """
        by_row, sums = shuffles.T.copy(), self._sums(self.X)
        yield self.link(sums[None].copy())
        parts = spans(len(blocks), _MAX_CELLS // (shuffles.size * self._n_outputs))
        room = np.empty((parts[0].stop, len(shuffles), *sums.shape))
        for span in parts:
            own = room[: span.stop - span.start]
            own[:] = sums
            self._add_changes(blocks[span], by_row, own)
            yield from map(self.link, own)

    @property
    def columns_read(self) -> np.ndarray:
        return np.isin(self.places, self.nodes["feature"])

    def first_responses(self, n_rows: int) -> np.ndarray:
        return self.link(self._sums(self.X[:n_rows]))

    @property
    def _n_outputs(self) -> int:
        return int(self.first_outputs.max() + self.leaf_values.shape[1])

    def _sums(self, X: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(X), self._n_outputs))
        model = self.nodes, self.level_sets, self.leaf_values, self.roots, self.first_outputs
        for rows in spans(len(X), _WALKS_PER_CALL // len(self.roots)):
            add_leaves(*model, X[rows], sums[rows])
        return sums

    def _add_changes(
        self, blocks: Sequence[np.ndarray], shuffles: np.ndarray, sums: np.ndarray
    ) -> None:
        block_of = np.full(self.X.shape[1], -1, np.int32)
        for number, block in enumerate(blocks):
            block_of[self.places[block]] = number
        is_moved = np.isin(self.nodes["feature"], np.flatnonzero(block_of >= 0))
        trees = np.logical_or.reduceat(is_moved, self.roots)
        roots = self.roots[trees]
        model = self.nodes, self.level_sets, self.leaf_values, roots, self.first_outputs[trees]
        detours = np.empty((np.diff(self.roots, append=len(self.nodes)).max(), 3), np.int64)
        n_shuffles = shuffles.shape[1]
        for rows in spans(len(self.X), _WALKS_PER_CALL // (len(roots) * n_shuffles)):
            for wanted in spans(n_shuffles, SHUFFLES_PER_WALK):
                ranges = (rows.start, rows.stop), (wanted.start, wanted.stop)
                met = np.full((len(blocks), 2), -1)
                add_changes(*model, self.X, *ranges, block_of, shuffles, met, detours, sums)


def flatten(fitted: BaseEstimator, X: ModelData) -> FlatTrees | None:
    """For our booster or exactly one of scikit-learn's tree models, on a dense `X`; else None.

    The layout of scikit-learn's trees is not a public promise, so it is checked against the
    model's own predictions.
    """
    if sparse.issparse(X):
        return None
    if isinstance(responder := getattr(fitted, "responder_", None), CodeResponder):
        return _flatten_own(responder.model, X) if X.shape[1] > _FEW_COLUMNS else None
    try:
        if type(fitted) in HISTOGRAM_BOOSTING:
            flat = _flatten_boosting(fitted, X)
        elif splits_categories(fitted):
            return None
        elif type(fitted) in (*_SINGLE_TREES, *_FORESTS) and fitted.n_outputs_ == 1:
            flat = _flatten_forest(fitted, X)
        else:
            return None
    except AttributeError, KeyError, ValueError, TypeError:
        return None
    rows = take_rows(X, np.arange(min(_N_CHECKED_ROWS, len(flat.X))))
    expected = (
        fitted.predict_proba(rows) if is_classifier(fitted) else fitted.predict(rows)[:, None]
    )
    slack = 1e-9 * np.abs(expected).max()
    return flat if np.allclose(flat.first_responses(len(expected)), expected, 0, slack) else None


def columns_read(fitted: BaseEstimator, n_columns: int) -> np.ndarray:
    """A mask of the columns on which a prediction can depend."""
    if splits_categories(fitted):  # it may number its columns in another order
        return np.ones(n_columns, bool)
    if type(fitted) in _SINGLE_TREES:
        trees = [fitted]
    elif type(fitted) in _FORESTS or (type(fitted) in _CLASSIC_BOOSTING and fitted.init is None):
        trees = list(np.ravel(fitted.estimators_))
    else:
        return np.ones(n_columns, bool)
    return np.isin(np.arange(n_columns), np.concatenate([one.tree_.feature for one in trees]))


def _nodes(sizes: list[int], **fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = np.empty(sum(sizes), NODE)
    for name, values in fields.items():
        nodes[name] = values + np.repeat(roots, sizes) if name in ("left", "right") else values
    return nodes, roots


def _summable(values: np.ndarray, n_trees: int) -> np.ndarray:
    """Round leaves to a grid on which their sums are exact, so that tied rows stay tied."""
    unit = np.spacing(4 * n_trees * np.abs(values).max())
    return np.ascontiguousarray(np.rint(values / unit) * unit)


def _flatten_own(model: Boosted, codes: ModelData) -> FlatTrees:
    """Each tree has a node for every split that it might make, and then one for every leaf."""
    n_splits, splits, movers, _, values = (part[: model.n_trees] for part in model.trees)
    n_trees, most = splits.shape[:2]
    nodes = np.zeros((n_trees, 2 * most + 1), NODE)
    nodes["feature"] = nodes["level_set"] = -1
    numbers = np.arange(nodes.size).reshape(nodes.shape)
    tops = numbers[:, most:].copy()  # of each leaf, the highest node that has grown from it
    for split in reversed(range(most)):
        made = np.flatnonzero(n_splits > split)
        leaf, column, last = splits[made, split].T
        node = nodes[:, split]
        node["feature"][made], node["threshold"][made] = column, last
        node["left"][made], node["right"][made] = tops[made, leaf], tops[made, split + 1]
        node["level_set"][made] = np.where(last < 0, made * most + split, -1)
        tops[made, leaf] = numbers[made, split]
    leaf_values = np.zeros((*nodes.shape, model.n_outputs))
    is_leaf = np.arange(most + 1) <= n_splits[:, None]
    leaf_values[:, most:][is_leaf] = values[is_leaf, : model.n_outputs]
    leaf_values[0] += model.start[: model.n_outputs]
    return FlatTrees(
        nodes.ravel(),
        np.packbits(movers == 0, -1, bitorder="little").view("<u4").reshape(-1, 8),
        _summable(leaf_values.reshape(nodes.size, -1), n_trees),
        tops[:, 0].copy(),
        np.zeros(n_trees, np.intp),
        model.link,
        np.array(codes, np.float64, order="C"),
        np.arange(codes.shape[1]),
    )


def _flatten_forest(fitted: BaseEstimator, X: ModelData) -> FlatTrees:
    trees = [one.tree_ for one in getattr(fitted, "estimators_", [fitted])]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(one, name) for one in trees])

    nodes, roots = _nodes(
        [one.node_count for one in trees],
        threshold=joined("threshold"),
        feature=np.maximum(joined("feature"), -1),
        left=joined("children_left"),
        right=joined("children_right"),
        level_set=np.array(-1),
        gaps_left=joined("missing_go_to_left"),
    )
    values = np.array(np.asarray(X, np.float32), np.float64, order="C")
    return FlatTrees(
        nodes,
        np.empty((0, 8), np.uint32),
        _summable(joined("value")[:, 0], len(trees)),
        roots,
        np.zeros(len(trees), np.intp),
        lambda sums: sums / len(trees),
        values,
        np.arange(values.shape[1]),
    )


def _flatten_boosting(fitted: BaseEstimator, X: ModelData) -> FlatTrees:
    trees = [one for stage in fitted._predictors for one in stage]
    sizes = [len(one.nodes) for one in trees]
    found = np.concatenate([one.nodes for one in trees])
    sets = [one.raw_left_cat_bitsets for one in trees]
    first_sets = np.repeat(np.cumsum([0, *map(len, sets[:-1])]), sizes)
    nodes, roots = _nodes(
        sizes,
        threshold=found["num_threshold"],
        feature=np.where(found["is_leaf"], -1, found["feature_idx"]),
        left=found["left"],
        right=found["right"],
        level_set=np.where(found["is_categorical"], found["bitset_idx"] + first_sets, -1),
        gaps_left=found["missing_go_to_left"],
    )
    values = np.array(fitted._preprocess_X(X, reset=False), np.float64, order="C")
    places = np.arange(values.shape[1])
    if fitted.is_categorical_ is not None:  # it moves the categories to the front
        places = np.argsort(np.argsort(~fitted.is_categorical_, kind="stable"))
    n_outputs, baseline = fitted.n_trees_per_iteration_, fitted._baseline_prediction.ravel()

    def link(sums: np.ndarray) -> np.ndarray:
        raw = sums + baseline
        if not is_classifier(fitted):
            return np.exp(raw) if fitted.loss in ("poisson", "gamma") else raw
        if n_outputs > 1:
            return as_probabilities(raw)
        second = special.expit(raw)
        return np.concatenate([1 - second, second], axis=-1)

    leaf_values = _summable(found["value"][:, None], len(trees))
    outputs = np.arange(len(trees)) % n_outputs
    return FlatTrees(nodes, np.concatenate(sets), leaf_values, roots, outputs, link, values, places)
