"""The base class of every selector."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import is_dask_dataframe
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from shadowsift.estimator import TableEstimator, named_categories
from shadowsift.methods import is_public, method_of, refusal, short_name
from shadowsift.runtime.backends import start_executor
from shadowsift.runtime.executor import Executor
from shadowsift.selection import Selection
from shadowsift.selection.migration import upgrade_fitted
from shadowsift.selection.steps import selection_of
from shadowsift.selector.cutoff import requested_count
from shadowsift.selector.display import summary_html
from shadowsift.table import ColumnChoice, RowValues, Table, TableLike, Target, take_columns
from shadowsift.table.choices import find_given, find_labelled
from shadowsift.table.convert import as_array
from shadowsift.table.dependence import examine_rows
from shadowsift.table.output import as_indexable
from shadowsift.table.table import NEEDS_NUMBERS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from shadowsift.plots.style import Canvas


class SelectionWarning(UserWarning):
    """A selection is valid but not what was hoped for: empty, or shorter than asked."""


def warn(message: str) -> None:
    """A `SelectionWarning` that points at the caller's own line."""
    warnings.warn(message, SelectionWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))


class Selector(SelectorMixin, TableEstimator):
    """What selectors share. Each class lists the parameters that it has, and its own attributes.

    A subclass's `fit` calls `_read` or `_read_table`, decides, and calls `_conclude`. The private
    attributes that these set last only until then.

    Parameters
    ----------
    keep : list, default=None
        Columns that are always kept, by name or position, or as a mask.
    given : list, default=None
        Columns that are known already, by name or position, or as a mask. The others count only for
        what they tell beyond these, which stay in the output. `CalibratedBoruta` and `MinimalSet`
        take it.
    min_features : int, default=0
        Add the best-ranked columns until this many are kept.
    task : {"auto", "classification", "regression", "survival"}, default="auto"
        "auto" follows a given estimator. Otherwise text, two values and small whole-number labels
        are classes, and a structured `y` of (event, time) is a survival target. "survival" also
        takes two columns, (time, event).
    time_ordered : bool or "auto", default="auto"
        True says that the rows are a series, and False that their order means nothing. "auto"
        takes them for one if `fit` is given `time`, or if neighbouring rows are alike. In a series,
        p-values allow for the dependence, shadows slide instead of being shuffled, and subsamples
        are whole stretches. Folds train on earlier rows, or hold out stretches if "auto" found it.
    importance_getter : "auto", "shap", str or callable, default="auto"
        How to read an outside estimator. "auto" is `feature_importances_`, else `coef_`, else
        held-out permutation importance. Or "shap" for XGBoost, LightGBM and CatBoost, an attribute
        path, or a function of `(model)`, `(model, X)` or `(model, X, y)`.
    categorical_features : "auto" or list, default="auto"
        Numeric columns to treat as categories. Text always is.
    n_jobs : int or None, default=-1
        Threads; -1 is every core.
    random_state : int, RandomState, Generator or None
        An integer gives the same result every time. The default is 0 where rows are dealt to folds
        or subsamples, and it also seeds an estimator that has no seed; elsewhere it is None.
        Methods without chance lack it.
    verbose : int, default=0
        Print the progress to standard error.

    Attributes
    ----------
    selection_ : Selection
        The result as plain data.
    support_, scores_, ranking_ : ndarray of shape (n_features_in_,)
        Whether each column is kept. A higher score and a lower rank are better.
    n_features_ : int
        The number that are kept.
    task_ : str
        Of a method that read a target.
    dependence_ : str
        Of a method with `time_ordered`: what was allowed for about the rows; empty if nothing.
    """

    keep: ColumnChoice
    min_features: int
    selection_: Selection
    _row_arguments: tuple[str, ...]
    _warnings: tuple[str, ...]

    def __new__(cls, *arguments: Any, **parameters: Any) -> Self:
        if "given" in parameters and is_public(cls) and not method_of(cls).takes_given:
            raise TypeError(refusal(cls.__name__, "given"))
        return super().__new__(cls)

    def transform(self, X: TableLike) -> Any:
        """The selected columns of `X`, in the same kind of container with the same types."""
        mask, X = self._get_support_mask(), as_indexable(X)
        header = X._meta if is_dask_dataframe(X) else X
        validate_data(self, header, skip_check_array=True, reset=False)
        unnamed = isinstance(X, pd.DataFrame) and not hasattr(self, "feature_names_in_")
        if unnamed and self.selection_.has_labels:  # scikit-learn checks only names that are text
            for found, expected in zip(X.columns.tolist(), self.selection_.names, strict=True):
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

    def inverse_transform(self, X: TableLike) -> Any:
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
        """A row for each input column, best first, with its decision, evidence and effect."""
        return selection_of(self).summary()

    def effects(self, by_partner: bool = False) -> pd.DataFrame:
        """The target in each range or level of the selected columns. The filters record none.

        Parameters
        ----------
        by_partner : bool, default=False
            Give the interactions instead: each range once for each side of the column's partner.

        Returns
        -------
        DataFrame
            The `feature`, and the `part` of a date or a text; the `range` or level and its `rows`;
            the target's `mean` there, with a 95% interval from `lower` to `upper`; and `measure`,
            which says what that mean is. Numbers run from `low` up to, but without, `high`.
        """
        return selection_of(self).ranges(by_partner)

    def plot(
        self, ax: "Canvas" = None, kind: str | None = None, columns: str | Sequence[str] = ()
    ) -> "Axes":
        """Draw a picture, and return its axes. `~shadowsift.plots.plot_selector` lists kinds."""
        from shadowsift.plots import plot_selector

        return plot_selector(self, ax, kind, columns)

    def _html_repr(self) -> str:
        """What a notebook shows: scikit-learn's diagram, and once fitted the summary."""
        is_fitted = self.__sklearn_is_fitted__()
        return super()._html_repr() + (summary_html(selection_of(self)) if is_fitted else "")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "selection_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _read(
        self,
        X: TableLike,
        y: RowValues,
        sample_weight: RowValues | None = None,
        groups: RowValues | None = None,
        time: RowValues | None = None,
    ) -> tuple[Table, Target]:
        """The first step of a `fit` that has a target."""
        if is_dask_dataframe(X):
            self._forget()
            X, (y, sample_weight, groups, time) = self._bin(X, y, sample_weight, groups, time)
        table = self._read_table(X)
        target = self._read_target(y, table, sample_weight, groups, time)
        self._row_arguments = tuple(target.rows.fit_arguments())
        return table, target

    def _forget(self) -> None:
        """So that a fit that fails leaves no stale selection."""
        stale = self._attributes(self.selection_) if self.__sklearn_is_fitted__() else {}
        for name in (*stale, "selection_", "task_", "dependence_"):
            self.__dict__.pop(name, None)

    def _read_table(self, X: TableLike) -> Table:
        self._forget()
        table = super()._read_table(self._bin(X)[0] if is_dask_dataframe(X) else X)
        self._begin(table.names, isinstance(table.frame, pd.DataFrame))
        self._always_kept[find_labelled(self.keep, table, "keep")] = True
        if method_of(type(self)).takes_given:
            self._is_given[find_given(self.given, table)] = True
        return table

    def _begin(self, names: Sequence[str], has_labels: bool) -> None:
        self._names, self._has_labels = np.array(names, dtype=object), has_labels
        self._always_kept, self._is_given = np.zeros((2, len(names)), bool)
        self._row_arguments, self._warnings = (), ()

    def _bin(self, X: Any, *vectors: RowValues | None) -> tuple[Table, list[RowValues]]:
        from shadowsift.table.streamed.frames import bin_frame

        if not self._works_on_bins():
            raise TypeError(NEEDS_NUMBERS)
        self._validate_params()
        return bin_frame(X, vectors, named_categories(self))

    def _works_on_bins(self) -> bool:
        """Whether, with its present parameters, it can do without the values themselves."""
        model = getattr(self, "estimator", None)
        return method_of(type(self)).on_bins and isinstance(model, TableEstimator | None)

    def _examine_rows(self, table: Table, target: Target) -> Target:
        """Find how the rows belong together, as `time_ordered` says, and set `dependence_`."""
        target = examine_rows(table, target, self.time_ordered)
        self.dependence_ = target.rows.describe()
        return target

    def _pass_over_rows(self, cause: str) -> None:
        """For a fit that tests nothing and holds nothing out: say so if told about the rows."""
        self.dependence_ = ""
        told = list(self._row_arguments)
        if self.time_ordered is True:
            told.append("time_ordered=True")
        if told:
            self._warn(
                f"{' and '.join(told)} made no difference: {cause}, no rows are held out and "
                "nothing is tested against chance."
            )

    def _start_executor(self, table: Table) -> AbstractContextManager[Executor]:
        return start_executor(self.n_jobs, type(self).__name__, self.verbose, table.cluster)

    def _warn(self, message: str) -> None:
        """It is raised with the result, and stored in it."""
        self._warnings += (message,)

    def _requested_count(self) -> int | None:
        return requested_count(self.n_features_to_select, self.n_features_in_)

    def _warn_of_shortfall(self, selected: np.ndarray, cause: str = "") -> None:
        """If `selected` are fewer than were asked for. `cause` holds for the other columns."""
        count, found = self._requested_count(), int(selected.sum())
        if count is not None and found < count:
            cause = "X has no more" if selected.all() else cause
            self._warn(
                f"{count} columns were asked for, but only {found} can be selected: {cause}."
            )

    def _conclude(
        self, selected: np.ndarray, scores: np.ndarray, reasons: ArrayLike, **details: Any
    ) -> Self:
        """The last step of a `fit`. It takes the arguments of `_selection`."""
        return self._adopt(self._selection(selected, scores, reasons, **details))

    def _conclude_on_nothing(self) -> Self:
        """Fit a step of a chain that no column has reached, so that `transform` works."""
        self._begin([], has_labels=False)
        self.n_features_in_, none = 0, np.empty(0, bool)
        return self._adopt(replace(self._selection(none, none, []), warnings=()))

    def _selection(
        self,
        selected: np.ndarray,
        scores: np.ndarray,
        reasons: ArrayLike,
        *,
        ranking: np.ndarray | None = None,
        strengths: np.ndarray | None = None,
        decisions: np.ndarray | None = None,
        evidence: Mapping[str, ArrayLike] | None = None,
        if_empty: str = "",
        **records: Any,
    ) -> Selection:
        """The method's verdict on each column, with `keep` and `min_features` applied.

        A higher score is better. Without `ranking`, the selected columns rank first, by score.
        Columns of one rank go by `strengths`, then by score. `evidence` holds further columns of
        `summary()`, `if_empty` the cause of an empty selection, and `records` other fields.
        """
        selected, scores = np.array(selected, bool), np.asarray(scores, np.float64)
        if ranking is None:
            ranking = np.argsort(np.lexsort((-scores, ~selected))) + 1
        if decisions is None:
            decisions = np.array(["dropped", "kept"], object)[selected.astype(np.intp)]
        words, why = np.array(decisions, object), np.array(reasons, object)
        by_merit = np.lexsort((-scores, -scores if strengths is None else -strengths, ranking))

        def force(columns: np.ndarray, reason: str) -> None:
            selected[columns], words[columns], why[columns] = True, "forced", reason

        selected[self._is_given], words[self._is_given] = True, "given"
        why[self._is_given] = "the other columns are judged beyond it"
        by_merit = by_merit[np.argsort(~self._is_given[by_merit], kind="stable")]
        force(self._always_kept & ~selected, "named in keep")
        shortfall = max(int(self.min_features) - int(selected.sum()), 0)
        force(by_merit[~selected[by_merit]][:shortfall], "added to reach min_features")
        if len(selected) < self.min_features:
            self._warn(f"min_features={self.min_features}, but X has {len(selected)} columns.")
        elif not selected.any():
            remedy = if_empty or "Set min_features to keep the best-ranked columns anyway."
            self._warn(f"No column was selected, so transform returns none. {remedy}")
        return Selection(
            short_name(type(self)),
            self._names,
            selected,
            words,
            why,
            scores,
            np.asarray(ranking, np.int64),
            by_merit,
            {name: np.asarray(values) for name, values in (evidence or {}).items()},
            getattr(self, "task_", None),
            getattr(self, "dependence_", None),
            self._row_arguments,
            self._has_labels,
            self._warnings,
            **records,
        )

    def _adopt(self, selection: Selection) -> Self:
        del self._names, self._has_labels, self._always_kept, self._is_given
        del self._row_arguments, self._warnings
        self.selection_ = selection
        self.__dict__.update(self._attributes(selection))
        for message in selection.warnings:
            warn(f"{type(self).__name__}: {message}")
        return self

    def _attributes(self, selection: Selection) -> dict[str, Any]:
        """The fitted attributes that show parts of the selection. A subclass may add its own."""
        found: dict[str, object] = {
            "support": selection.selected,
            "scores": selection.scores,
            "ranking": selection.ranks,
            "n_features": selection.n_selected,
            "task": selection.task,
            "dependence": selection.dependence,
            "threshold": selection.threshold,
            "n_chance_picks": selection.n_chance_picks,
        }
        for record in filter(None, (selection.rounds, selection.path)):
            found |= record.items()
        if {"p_value", "q_value"} <= selection.evidence.keys():
            found |= {f"{name}s": selection.evidence[name] for name in ("p_value", "q_value")}
        return {f"{name}_": value for name, value in found.items() if value is not None}

    def __getstate__(self) -> dict[str, Any]:
        """Without the attributes that `selection_` holds, which joblib would write twice."""
        held = self._attributes(self.selection_) if self.__sklearn_is_fitted__() else {}
        state = super().__getstate__().items()
        return {name: value for name, value in state if name not in held or held[name] is not value}

    def __setstate__(self, state: dict[str, Any]) -> None:
        examines_rows = "time_ordered" in self._get_param_names()
        state = upgrade_fitted(state, short_name(type(self)), examines_rows)
        held = self._attributes(state["selection_"]) if "selection_" in state else {}
        super().__setstate__(held | state)
