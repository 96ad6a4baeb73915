"""What a report says, as plain values for the template."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from shadowsift import chains
from shadowsift.evaluation import Comparison
from shadowsift.methods import METHODS, UNKNOWN
from shadowsift.plots.selectors import plot_kinds
from shadowsift.report.figures import Figure, comparison_figure, selection_figure
from shadowsift.report.recipe import comparison_code, lacks_seed, selection_code
from shadowsift.report.tables import TextTable, text_table
from shadowsift.selection import Selection
from shadowsift.selection.file import parameters_of
from shadowsift.selection.steps import is_chain, named_steps, selection_of
from shadowsift.selector import Selector
from shadowsift.wording import count_of, score_in_words

_HEADERS = {
    "feature": "column",
    "n_features": "columns",
    "p_value": "p-value",
    "q_value": "q-value",
    "score_std": "spread",
}


@dataclass
class Section:
    heading: str
    text: str = ""
    figures: list[Figure] = field(default_factory=list)
    table: TextTable | None = None
    searchable: bool = False


@dataclass
class Content:
    title: str
    answer: str
    lists: list[tuple[str, str, list[str]]]  # a label, a decision for its look, and column names
    explanation: list[str]
    sections: list[Section]
    facts: dict[str, str]
    python: str
    parameters: dict[str, dict[str, Any]]
    lacks_seed: bool


def content_of(
    result: BaseEstimator | Comparison, comparison: Comparison | str | None = None
) -> Content:
    if not isinstance(result, Comparison):
        return _selection_content(result, comparison)
    first, *others = result.selectors.values()
    if others or not all(isinstance(step, Selector) for _, step in named_steps(first)):
        return _comparison_content(result)
    # With one method there is nothing to set side by side, and room for its own evidence.
    return replace(_selection_content(first, result), python=comparison_code(result))


def _selection_content(selector: BaseEstimator, comparison: Comparison | str | None) -> Content:
    selection, summary = selection_of(selector), chains.summarize(selector)
    steps = list(selection.by_step.items())
    names = summary.groupby("decision")["feature"].agg(list).to_dict()
    n_given = len(selection.given)
    n_selected, n_columns = int(summary["selected"].sum()) - n_given, len(summary) - n_given
    verb = "confirmed" if "confirmed" in names and "forced" not in names else "selected"
    columns = count_of(n_columns, "other column" if n_given else "column")
    answer = f"{n_selected:,} of {columns} {'is' if n_selected == 1 else 'are'} {verb}."
    labels = {
        "confirmed": "Confirmed",
        "kept": "Kept",
        "given": "Given, so that the others count only for what they add",
        "forced": "Kept on request",
        "tentative": "Tentative, with too little evidence either way",
    }
    explanation = [
        f"Step {at}, {name}: {_meaning(step)}" if len(steps) > 1 else _meaning(step)
        for at, (name, step) in enumerate(steps, 1)
        if n_selected
    ]
    if n_selected and any(
        step.fdr is not None and any(earlier.task for _, earlier in steps[:at])
        for at, (_, step) in enumerate(steps)
    ):
        explanation.append(
            "An earlier step had already seen the target, which can raise the share of false picks."
        )
    sections = [Section("The evidence", figures=_figures(selection))]
    question = "Does a model do as well without the rest?"
    if isinstance(comparison, str):
        sections.append(Section(question, f"The held-out score is left out. {comparison}"))
    elif comparison is not None:
        texts = [_held_out(comparison, method) for method in comparison.selectors]
        guess = _guess(comparison)
        figures = [comparison_figure(comparison, "scores")]
        sections.append(Section(question, " ".join([*texts, guess]), figures))
        if n_selected and len(texts) == 1:
            explanation.append(_verdict(comparison, n_selected < n_columns))
    # The reason goes last, where it has room to wrap, and already says what the evidence is.
    told = ["reason", "evidence", "role", "stand_ins", "covered_by"]
    shown = summary.drop(columns=["selected", *told], errors="ignore")
    shown["reason"] = summary["reason"]
    sections.append(Section("Every column", table=text_table(_worded(shown)), searchable=True))
    facts = {"Method": selection.method, "Task": selection.task, "Dependence": selection.dependence}
    return Content(
        title="Which columns matter",
        answer=answer if n_selected else f"None of the {columns} is selected.",
        lists=[(label, kind, names[kind]) for kind, label in labels.items() if kind in names],
        explanation=explanation or ["The method found no column worth keeping on these rows."],
        sections=sections,
        facts={label: fact for label, fact in facts.items() if fact},
        python=selection_code(selector, selection.row_arguments),
        parameters={name: parameters_of(step) for name, step in named_steps(selector)},
        lacks_seed=lacks_seed(selector),
    )


def _comparison_content(comparison: Comparison) -> Content:
    scores, selections, best = comparison.scores, comparison.selections, comparison.best
    columns, n_folds = count_of(len(selections), "column"), comparison.fold_scores.shape[1]
    lists = []
    if not _beats_a_guess(comparison):
        answer = f"No choice of columns predicts clearly better than {_to_beat(comparison)}."
        explanation = []
    elif best in selections:
        answer = f"{scores['n_features'][best]:,} of {columns} will do, as chosen by {best}."
        lists.append((f"Kept by {best}", "kept", list(selections.index[selections[best]])))
        explanation = [
            "No method keeps fewer and still scores within a standard error of the best.",
            _held_out(comparison, best),
        ]
    else:
        answer = f"A model does best with all {columns}."
        explanation = [_held_out(comparison, scores["score"].iloc[1:].idxmax())]
    explanation.append(_guess(comparison))
    if selections.shape[1] > 1 and (agreed := list(selections.index[selections.all(axis=1)])):
        lists.append(("Kept by every method", "kept", agreed))
    kinds = ["selections", "agreement"] if selections.shape[1] > 1 else ["selections"]
    return Content(
        title="Selection methods compared",
        answer=answer,
        lists=lists,
        explanation=explanation,
        sections=[
            Section(
                "Held-out scores",
                "Spread is the standard deviation over the folds, and gain the score minus that of "
                "all columns. Stability is 1 if every fold chose the same columns.",
                [comparison_figure(comparison, "scores")],
                text_table(_worded(scores.reset_index())),
            ),
            Section("What each keeps", figures=[comparison_figure(comparison, k) for k in kinds]),
            Section("Every column", table=_votes(selections), searchable=True),
        ],
        facts={
            "Rows": f"{comparison.n_rows:,}",
            "Task": comparison.task,
            **({"Given": ", ".join(comparison.given)} if comparison.given else {}),
            "Model": comparison.model,
            "Score": f"{comparison.scoring}, {n_folds} folds",
            **({"Dependence": comparison.dependence} if comparison.dependence else {}),
        },
        python=comparison_code(comparison),
        parameters={
            f"{label}: {name}" if is_chain(selector) else label: parameters_of(step)
            for label, selector in comparison.selectors.items()
            for name, step in named_steps(selector)
        },
        lacks_seed=False,
    )


def _guess(comparison: Comparison) -> str:
    guess = (
        "A model of the given columns alone" if comparison.given else "A guess without any column"
    )
    guess += f" scores {comparison.chance:.3g}."
    if not comparison.dependence:
        return guess
    return f"{guess} The folds allow for this: {comparison.dependence}"


def _to_beat(comparison: Comparison) -> str:
    return comparison.baseline if comparison.given else "a guess"


def _beats_a_guess(comparison: Comparison) -> bool:
    top = comparison.scores.loc[comparison.scores["score"].idxmax()]
    return bool(top["score"] - comparison.chance > top["score_std"])


def _verdict(comparison: Comparison, has_rest: bool) -> str:
    everything, own = comparison.scores["score"]
    scoring = score_in_words(comparison.scoring)
    if not _beats_a_guess(comparison):
        return f"On new rows, though, a model predicts no better than {_to_beat(comparison)}."
    if not has_rest:
        return f"On new rows, a model's {scoring} is {everything:.3g}."
    figures = f"its {scoring} is {own:.3g} with these columns, and {everything:.3g} with all."
    if comparison.best in comparison.selectors:
        return f"On new rows, a model does about as well or better without the rest: {figures}"
    return f"On new rows, though, a model does better with all the columns: {figures}"


def _worded(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=lambda name: _HEADERS.get(name, name.replace("_", " ")))


def _meaning(step: Selection) -> str:
    meaning = METHODS.get(step.method, UNKNOWN).meaning
    if step.fdr is not None:
        meaning += f" On average no more than about {100 * step.fdr:g}% of them are false picks."
    if step.n_chance_picks is not None:
        meaning += f" Here, chance alone would give about {step.n_chance_picks:.1f}."
    return meaning


def _figures(selection: Selection) -> list[Figure]:
    figures = [selection_figure(selection, "steps", "chain")] if selection.steps else []
    for name, step in selection.by_step.items():
        # The calibrated rule decides in its last round, so its rounds make a dull picture.
        kinds = plot_kinds(step)[: None if step.fdr is None else 1]
        figures += [
            selection_figure(step, kind, name, name in selection.fair_curves) for kind in kinds
        ]
    return figures


def _held_out(comparison: Comparison, method: str) -> str:
    own, everything = comparison.scores.loc[method], comparison.scores.iloc[0]
    return (
        f"On rows that it has not seen, a model's {score_in_words(comparison.scoring)} is "
        f"{own['score']:.3g} ± {own['score_std']:.2g} with the columns of {method}, and "
        f"{everything['score']:.3g} ± {everything['score_std']:.2g} with all of them."
    )


def _votes(selections: pd.DataFrame) -> TextTable:
    marks = pd.DataFrame(np.where(selections, "kept", ""), selections.index, selections.columns)
    votes = pd.concat([selections.sum(axis=1).rename("kept by"), marks], axis=1)
    order = (-votes.iloc[:, 0].to_numpy()).argsort(kind="stable")
    return text_table(votes.iloc[order].reset_index(names="column", allow_duplicates=True))
