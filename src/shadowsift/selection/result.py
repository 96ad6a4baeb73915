"""The result of one selector, or of a chain."""

from dataclasses import dataclass, field, fields
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from shadowsift.methods import METHODS, UNKNOWN, PickledByPublicName
from shadowsift.selection.effects import Effects, by_column, ranges_of, shown_ranges

# Of the pickled form. A new field with a default needs no new version; any other change does.
VERSION = 1
_EFFECT_COLUMNS = ("direction", "strength", "effect", "partner", "family")


class Rounds(TypedDict):
    """As the Boruta classes' attributes of these names."""

    importance_history: np.ndarray
    shadow_history: np.ndarray
    hits: np.ndarray
    decided_at: np.ndarray


class Curve(TypedDict):
    """As the `curve_` of `MinimalSet` and the wrappers."""

    n_features: np.ndarray
    mean_score: np.ndarray
    standard_error: np.ndarray


class PenaltyPath(TypedDict):
    """As `L1Selection`'s attributes of these names."""

    alphas: np.ndarray
    coef_path: np.ndarray
    alpha: float


@dataclass(frozen=True, eq=False, repr=False)
class Selection(metaclass=PickledByPublicName):
    """What a fit found: a selector's `selection_`. It holds plain arrays, and no rows of the data.

    `summary()`, the plots, the report, the selection file and pickles are all made from it.

    Attributes
    ----------
    method : str
        The short name, such as "greedy"; the names of a chain are joined by commas.
    names, selected, decisions, reasons, scores, ranks : ndarray of shape (n_features,)
        The columns of `summary()`, in the order of the table.
    order : ndarray of shape (n_features,)
        The positions of the columns: the selected ones, then the others, each best first.
    evidence : dict of ndarray
        The further columns of `summary()`.
    task, dependence : str or None
        As `task_` and `dependence_`; None where the method reads no target, or counts rows alike.
    row_arguments : tuple of str
        Which of "groups" and "time" the fit was given.
    has_labels : bool
        Whether the names are the labels of a pandas frame.
    warnings : tuple of str
        Those that the fit gave as `SelectionWarning`.
    threshold, fdr, n_chance_picks : float or None
        The cut-off on the scores, `CalibratedBoruta`'s limit on false picks, and `GreedyBoruta`'s
        estimate of them.
    rounds, path, curve : dict or None
        The record of the Boruta classes, of `L1Selection`, and of `MinimalSet` and the wrappers.
    curve_score : str
        The name of the score in `curve`.
    steps : dict of Selection
        Of a chain, each step that was given any column.
    effects : mapping or None
        What `summary()` and `effects()` say of the selected columns; None for the filters.

    Examples
    --------
    >>> from shadowsift import VarianceFilter
    >>> selection = VarianceFilter().fit([[0, 1], [0, 2]]).selection_
    >>> selection
    <Selection by variance: 1 of 2 columns>
    >>> selection.reasons.tolist()
    ['constant', 'varies']
    """

    method: str
    names: np.ndarray
    selected: np.ndarray
    decisions: np.ndarray
    reasons: np.ndarray
    scores: np.ndarray
    ranks: np.ndarray
    order: np.ndarray
    evidence: dict[str, np.ndarray] = field(default_factory=dict)
    task: str | None = None
    dependence: str | None = None
    row_arguments: tuple[str, ...] = ()
    has_labels: bool = False
    warnings: tuple[str, ...] = ()
    threshold: float | None = None
    fdr: float | None = None
    n_chance_picks: float | None = None
    rounds: Rounds | None = None
    path: PenaltyPath | None = None
    curve: Curve | None = None
    curve_score: str = ""
    steps: dict[str, Selection] = field(default_factory=dict)
    effects: Effects | None = None

    def __post_init__(self) -> None:
        selected_first = np.argsort(~self.selected[self.order], kind="stable")
        object.__setattr__(self, "order", self.order[selected_first])

    @property
    def n_selected(self) -> int:
        """The number of columns that are kept."""
        return int(self.selected.sum())

    @property
    def given(self) -> list[str]:
        """The names of the columns beyond which the others were judged."""
        return self.names[self.decisions == "given"].tolist()

    @property
    def by_step(self) -> dict[str, Selection]:
        """The steps; one selector is a chain of one."""
        return self.steps or {self.method: self}

    @property
    def fair_curves(self) -> dict[str, Curve]:
        """By step, the curves whose held-out rows had no say in the order of the columns."""
        for name, step in self.by_step.items():
            if step.task:  # any later step is given columns that have seen the target
                is_fair = METHODS.get(step.method, UNKNOWN).has_fair_curve
                return {name: step.curve} if is_fair and step.curve else {}
        return {}

    @property
    def listing(self) -> np.ndarray:
        """`order` as `summary()` has it: neighbours of one rank go by their strength."""
        if self.effects is None:
            return self.order
        strengths = by_column(self.effects, self.names, self.selected)["strength"][self.order]
        order, is_told = self.order.copy(), ~np.isnan(strengths)
        runs = np.cumsum(np.diff(self.ranks[order[is_told]], prepend=0) != 0)
        order[is_told] = order[is_told][np.lexsort((-strengths[is_told].round(9), runs))]
        return order

    def summary(self) -> pd.DataFrame:
        """A row for each column, best first, with the decision, its evidence and its effect."""
        columns = {
            "feature": self.names,
            "selected": self.selected,
            "decision": self.decisions,
            "score": self.scores,
            "rank": self.ranks,
            "reason": self.reasons,
            **self.evidence,
        }
        if self.effects is not None:
            found = by_column(self.effects, self.names, self.selected)
            if "partner" in columns:  # a filter has named the column that each dropped one repeats
                found["partner"] = np.where(
                    found["partner"] == "", columns["partner"], found["partner"]
                )
            columns |= {name: found[name] for name in _EFFECT_COLUMNS}
        return pd.DataFrame(columns).iloc[self.listing].reset_index(drop=True)

    @property
    def leading(self) -> list[str]:
        """The columns with an effect, best first, without those that repeat a better one."""
        if self.effects is None:
            return []
        told = pd.DataFrame(by_column(self.effects, self.names, self.selected)).iloc[self.listing]
        is_new = told["is_loose"] | ~told["family"].duplicated()
        return told["feature"][is_new & (told["effect"] != "")].tolist()

    def ranges(self, by_partner: bool = False) -> pd.DataFrame:
        """What a selector's `effects()` gives."""
        if self.effects is None:
            raise ValueError(
                f"This selection by {self.method} holds no effects. The filters only screen "
                "columns, and release 0.1.0 recorded none. Fit any other selector, such as "
                "CalibratedBoruta, or give write_report the X and y."
            )
        best = self.names[self.listing[: self.n_selected]]
        return shown_ranges(ranges_of(self.effects, best), by_partner)

    def __repr__(self) -> str:
        return f"<Selection by {self.method}: {self.n_selected:,} of {len(self.names):,} columns>"

    def __getstate__(self) -> dict[str, Any]:
        return {"version": VERSION, **vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > VERSION:
            raise ValueError(
                f"This selection has version {state['version']}, and this release reads up to "
                f"{VERSION}. Upgrade shadowsift."
            )
        known = {field.name: state[field.name] for field in fields(self) if field.name in state}
        vars(self).update(vars(Selection(**known)))


def name_curve_score(scoring: object, estimator: object, task: str | None) -> str:
    """`curve_score` for a wrapper with these parameters."""
    if isinstance(scoring, str):
        return scoring
    if scoring is None and task == "survival":
        return "concordance"
    if scoring is not None or estimator is not None:
        return "Score"
    return "R²" if task == "regression" else "1 − Brier score"
