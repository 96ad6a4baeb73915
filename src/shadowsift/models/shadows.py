"""Put shadows beside a model's columns, so that it treats each like the column that it copies."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from shadowsift.estimator.cloning import unfitted
from shadowsift.models import pipelines
from shadowsift.models.adapter import Adapter
from shadowsift.models.containers import renamed, side_by_side, subset_columns
from shadowsift.models.encoding import with_short_indices
from shadowsift.models.references import References
from shadowsift.stats.shuffles import Shadows
from shadowsift.table import ModelData, RowValues, Table
from shadowsift.table.convert import numbered


def beside_shadows(
    adapter: Adapter, active: np.ndarray, shadows: Shadows, rng: np.random.Generator
) -> tuple[Adapter, np.ndarray]:
    """An adapter for the `active` columns and their shadows, and the place of each among them.

    The shadows are whole copies of `active`, one after another. With the real columns as copy 0,
    a *slot* is a column of a copy, and the result has the slots in a random order, because many
    models favour the earlier of two equally good columns.
    """
    if adapter.references.obstacle:
        raise ValueError(
            f"The estimator's {adapter.references.obstacle} refers to columns in a way that cannot "
            "be extended to their shadows. Leave it out, or use RecursiveElimination or "
            "PermutationImportance, which keep every column in its place."
        )
    real = adapter.select(active)
    columns, starts, widths = np.unique(real.owners, return_index=True, return_counts=True)
    n_copies = 1 + len(shadows.columns) // len(active)
    slots = np.arange(n_copies * len(columns)).reshape(n_copies, -1)
    # A pipeline's encoders need each copy whole.
    order = rng.permutation(slots if real.references.has_encoders else slots.ravel()).ravel()
    copies, places = np.divmod(order, len(columns))
    owners = np.repeat(np.arange(len(order)), widths[places])
    within = np.arange(len(owners)) - np.searchsorted(owners, owners)
    inputs = starts[places][owners] + within

    # A column that stays as a constant has no shadow, and borrows the shuffle of another.
    ranks = np.minimum(np.searchsorted(active, columns), len(active) - 1)
    shadow_of = ((copies - 1) * len(active) + ranks[places])[owners]
    X = _gathered(real.X, inputs, shadow_of, shadows)
    joined = replace(real, X=X, owners=owners, origins=real.origins[inputs], n_columns=len(order))
    if real.references.has_encoders:
        joined = _with_encoders_for_each(joined, n_copies, _labels(real.X))
    is_active = np.isin(columns, active)
    return joined, np.argsort(order)[slots[:, is_active].ravel()]


def _gathered(
    X: ModelData, inputs: np.ndarray, shadow_of: np.ndarray, shadows: Shadows
) -> ModelData:
    """Some inputs, each shuffled like one of the shadows; or as it is, for a negative number."""
    if isinstance(X, Table):
        values = _gathered(X.values, inputs, shadow_of, shadows)
        return Table(values, numbered(len(inputs)), X.n_levels[inputs], X.has_gaps[inputs])
    n_rows, is_shadow = X.shape[0], shadow_of >= 0
    orders = np.vstack([np.arange(n_rows), shadows.orders])
    order_of, shifts = np.zeros((2, len(inputs)), np.intp)
    order_of[is_shadow] = 1 + shadows.order_of[shadow_of[is_shadow]]
    shifts[is_shadow] = shadows.shifts[shadow_of[is_shadow]]
    if sparse.issparse(X):
        return _gathered_sparse(X[:, inputs], orders, order_of, shifts)

    def rows_of(chosen: Any) -> np.ndarray:
        return (orders[order_of[chosen]].T + shifts[chosen]) % n_rows

    if isinstance(X, np.ndarray):
        return X[rows_of(slice(None)), inputs]
    if isinstance(X, pd.DataFrame):
        return _gathered_pandas(X, inputs, rows_of)
    frame = nw.from_native(X, eager_only=True)
    series = (frame[:, int(source)][rows_of(at)] for at, source in enumerate(inputs))
    return nw.from_dict(dict(zip(numbered(len(inputs)), series, strict=True))).to_native()


def _gathered_pandas(
    X: pd.DataFrame, inputs: np.ndarray, rows_of: Callable[[Any], np.ndarray]
) -> pd.DataFrame:
    """The commonest type of number moves as a block, since pandas is slow column by column."""
    numeric = Counter(
        kind for kind in X.dtypes if isinstance(kind, np.dtype) and kind.kind in "iuf"
    )
    usual = max(numeric, key=numeric.__getitem__, default=np.dtype(float))
    is_usual = np.array([kind == usual for kind in X.dtypes])
    block = np.zeros(X.shape, usual, order="F")
    block[:, is_usual] = X.loc[:, is_usual]
    joined = pd.DataFrame(
        block[rows_of(slice(None)), inputs], columns=numbered(len(inputs)), copy=False
    )
    for at in np.flatnonzero(~is_usual[inputs]).tolist():
        joined.isetitem(at, X.iloc[:, inputs[at]].take(rows_of(at)).set_axis(joined.index))
    return joined


def _gathered_sparse(
    X: sparse.csc_array, orders: np.ndarray, order_of: np.ndarray, shifts: np.ndarray
) -> sparse.csc_array:
    cells = X.tocoo()
    rows = ((cells.row - shifts[cells.col]) % X.shape[0]).astype(cells.row.dtype)
    rotated = sparse.csc_array((cells.data, (rows, cells.col)), cells.shape)
    blocks = [rotated[:, order_of == number][rows] for number, rows in enumerate(orders)]
    back = np.argsort(np.argsort(order_of, kind="stable"))
    return with_short_indices(type(X)(sparse.hstack(blocks, format="csc")[:, back]))


def _labels(X: Any) -> Sequence[Any]:
    if isinstance(X, pd.DataFrame):
        return X.columns
    is_frame = nw.dependencies.is_into_dataframe(X)
    return nw.from_native(X, eager_only=True).columns if is_frame else ()


def _with_encoders_for_each(adapter: Adapter, n_copies: int, labels: Sequence[Hashable]) -> Adapter:
    model = unfitted(adapter.model)
    adapter.references.write(model, adapter.origins)  # now, since the model gains parts below
    for pipeline in [part for part in pipelines.readers(model) if isinstance(part, Pipeline)]:
        own = pipelines.encoders(pipeline)
        for at, (name, step) in enumerate(pipeline.steps):
            if any(step is encoder for encoder in own):
                pipeline.steps[at] = name, ForEachCopy(step, n_copies, labels, step is own[-1])
    return replace(adapter, model=model, references=References())


class ForEachCopy(BaseEstimator):
    """Fits a step of a pipeline to each copy of the table, under the table's own labels.

    The copies pass from one such step to the next as a list, until one `joins` them.
    """

    def __init__(
        self, step: BaseEstimator, n_copies: int, labels: Sequence[Hashable], joins: bool
    ) -> None:
        self.step, self.n_copies, self.labels, self.joins = step, n_copies, labels, joins

    def set_params(self, **settings: Any) -> Self:
        """A search addresses the step as the caller wrote it."""
        self.step.set_params(**settings)
        return self

    def fit(self, X: ModelData, y: RowValues | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ModelData, y: RowValues | None = None) -> ModelData:
        self.steps_ = [unfitted(self.step) for _ in range(self.n_copies)]
        return self._passed_on([_fit(step, copy, y) for step, copy in self._pairs(X)])

    def transform(self, X: ModelData) -> ModelData:
        return self._passed_on([step.transform(copy) for step, copy in self._pairs(X)])

    def _pairs(self, X: ModelData) -> list[tuple[Any, Any]]:
        if not isinstance(X, list):
            blocks = np.split(np.arange(X.shape[1]), self.n_copies)
            X = [renamed(subset_columns(X, block), self.labels) for block in blocks]
        return list(zip(self.steps_, X, strict=True))

    def _passed_on(self, copies: list[Any]) -> ModelData:
        return side_by_side(copies) if self.joins else copies


def _fit(step: BaseEstimator, X: ModelData, y: RowValues) -> ModelData:
    return (
        step.fit_transform(X, y) if hasattr(step, "fit_transform") else step.fit(X, y).transform(X)
    )
