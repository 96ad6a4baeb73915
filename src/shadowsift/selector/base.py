"""The base class of every selector."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from shadowsift.estimator import TableEstimator
from shadowsift.table import Table, take_columns
from shadowsift.table.convert import as_array, find_labelled
from shadowsift.table.output import as_header, as_indexable


class SelectionWarning(UserWarning):
    """A selection is valid but not what was hoped for: empty, or shorter than asked."""


class Selector(SelectorMixin, TableEstimator):
    """A subclass's `fit` calls `_read_table` and `_read_target`, decides, and calls `_conclude`.

    Fitted state is plain arrays and numbers, never rows of the data.
    """

    keep: Any
    min_features: int
    _has_labels = False
    _strengths: np.ndarray | None = None  # what orders columns of one rank, if not their scores

    def transform(self, X: Any) -> Any:
        """The selected columns of `X`, in the same kind of container with the same types."""
        return self._reduce(X, self._get_support_mask())

    def inverse_transform(self, X: Any) -> Any:
        """An array, or a sparse matrix, with zeros in place of the columns that were dropped."""
        if sparse.issparse(X):
            return super().inverse_transform(X)
        mask, values = self._get_support_mask(), as_array(X)
        if values.shape[1] != self.n_features_:
            raise ValueError(
                f"X has {values.shape[1]} columns, but {self.n_features_} were selected. Pass what "
                "transform returned."
            )
        restored = np.zeros((len(values), len(mask)), values.dtype)
        restored[:, mask] = values
        return restored

    def summary(self) -> pd.DataFrame:
        """A row for each input column, best first, with the decision and its evidence."""
        check_is_fitted(self)
        columns = {
            "feature": self._names,
            "selected": self.support_,
            "decision": self._decisions,
            "score": self.scores_,
            "rank": self.ranking_,
            "reason": self._reasons,
            **self._evidence,
        }
        return pd.DataFrame(columns).iloc[self._best_first()].reset_index(drop=True)

    def plot(self, ax: Any = None) -> Any:
        """Draw the evidence for the selection, and return the Matplotlib axes."""
        from shadowsift.plots import plot_selector

        check_is_fitted(self)
        return plot_selector(self, ax)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "support_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _reduce(self, X: Any, mask: np.ndarray) -> Any:
        X = as_indexable(X)
        validate_data(self, as_header(X), skip_check_array=True, reset=False)
        unnamed = isinstance(X, pd.DataFrame) and not hasattr(self, "feature_names_in_")
        if unnamed and self._has_labels:  # scikit-learn checks only names that are text
            for found, expected in zip(X.columns.tolist(), self._names, strict=True):
                if str(found) != expected:
                    raise ValueError(
                        f"X has the column {found!r} where the table given to fit had {expected}. "
                        "Give the same columns in the same order."
                    )
        reduced = take_columns(X, np.flatnonzero(mask))
        if unnamed and all(isinstance(name, str) for name in reduced):
            # After a fit on an array, scikit-learn wants the names of `get_feature_names_out`.
            return reduced.set_axis([f"x{position}" for position in np.flatnonzero(mask)], axis=1)
        return reduced

    def _read_table(self, X: Any) -> Table:
        self.__dict__.pop("support_", None)  # a fit that fails leaves no stale selection
        table = super()._read_table(X)
        self._always_kept = np.zeros(table.n_columns, bool)
        self._always_kept[find_labelled(self.keep, table, "keep")] = True
        self._has_labels = isinstance(table.frame, pd.DataFrame)
        return table

    def _pass_over_rows(self, cause: str) -> None:
        """For a fit that tests nothing and holds nothing out: say so if told about the rows."""
        self.dependence_ = ""
        told = [*self._row_arguments]
        told += ["time_ordered=True"] * (getattr(self, "time_ordered", False) is True)
        if told:
            self._warn(
                f"{' and '.join(told)} made no difference: {cause}, no rows are held out and "
                "nothing is tested against chance."
            )

    def _conclude(
        self,
        selected: np.ndarray,
        scores: np.ndarray,
        reasons: ArrayLike,
        *,
        ranking: np.ndarray | None = None,
        decisions: np.ndarray | None = None,
        evidence: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Store the method's verdict on each column, then apply `keep` and `min_features`.

        A higher score is better. Without `ranking`, the selected columns rank first, by score.
        `evidence` holds further columns of `summary()`.
        """
        self.scores_ = np.asarray(scores, dtype=np.float64)
        if ranking is None:
            ranking = np.argsort(np.lexsort((-self.scores_, ~selected))) + 1
        self.ranking_ = np.asarray(ranking, dtype=np.int64)
        if decisions is None:
            decisions = np.array(["dropped", "kept"], dtype=object)[selected.astype(np.intp)]
        self._decisions = np.array(decisions, dtype=object)
        self._reasons = np.array(reasons, dtype=object)
        self._evidence = {name: np.asarray(values) for name, values in (evidence or {}).items()}

        self.support_ = np.array(selected, dtype=bool)
        self._force(np.flatnonzero(self._always_kept & ~self.support_), "named in keep")
        shortfall = int(self.min_features) - int(self.support_.sum())
        if shortfall > 0:
            order = self._best_first()
            self._force(order[~self.support_[order]][:shortfall], "added to reach min_features")
        self.n_features_ = int(self.support_.sum())
        if self.n_features_ < self.min_features:
            self._warn(f"min_features={self.min_features}, but X has {self.n_features_} columns.")
        elif self.n_features_ == 0:
            self._warn(f"No column was selected, so transform returns none. {self._if_empty()}")

    def _if_empty(self) -> str:
        """The cause of an empty selection, if one is known, and what to do."""
        return "Set min_features to keep the best-ranked columns anyway."

    def _force(self, positions: np.ndarray, reason: str) -> None:
        self.support_[positions] = True
        self._decisions[positions] = "forced"
        self._reasons[positions] = reason

    def _best_first(self) -> np.ndarray:
        strengths = self.scores_ if self._strengths is None else self._strengths
        return np.lexsort((-self.scores_, -strengths, self.ranking_, ~self.support_))

    def _warn(self, message: str) -> None:
        warnings.warn(f"{type(self).__name__}: {message}", SelectionWarning, stacklevel=4)
