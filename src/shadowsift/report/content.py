"""What a report says, as plain values for the template."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from shadowsift import chains
from shadowsift.evaluation import Comparison
from shadowsift.evaluation.notes import Note, drift_notes
from shadowsift.minimal import MinimalSet
from shadowsift.plots.selectors import method_kinds
from shadowsift.report.answer import Enough, NameList, explain, headline, how_few, name_lists
from shadowsift.report.cards import Card, Family, describe_kin, gather_families, make_cards
from shadowsift.report.figures import Figure, comparison_figure, selection_figure
from shadowsift.report.paper import MethodsText, describe_methods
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
    lists: list[NameList]
    explanation: list[str]
    sections: list[Section]
    facts: dict[str, str]
    python: str
    parameters: dict[str, dict[str, Any]]
    lacks_seed: bool
    enough: Enough | None = None
    cards: list[Card] = field(default_factory=list)
    families: dict[str, Family] | None = None  # by head; None if none were sought
    notes: list[Note] = field(default_factory=list)
    methods: MethodsText | None = None


def content_of(
    result: BaseEstimator | Comparison,
    comparison: Comparison | str | None,
    minimal: MinimalSet | str | None,
    target: str,
) -> Content:
    if not isinstance(result, Comparison):
        return _selection_content(result, comparison, minimal, target)
    if (only := only_selector(result)) is None:
        return _comparison_content(result)
    return replace(
        _selection_content(only, result, minimal, target), python=comparison_code(result)
    )


def only_selector(comparison: Comparison) -> BaseEstimator | None:
    """With one method there is nothing to set side by side, and room for its own evidence."""
    first, *others = comparison.selectors.values()
    is_ours = all(isinstance(step, Selector) for _, step in named_steps(first))
    return first if is_ours and not others else None


def _selection_content(
    selector: BaseEstimator,
    comparison: Comparison | str | None,
    minimal: MinimalSet | str | None,
    target: str,
) -> Content:
    selection, summary = selection_of(selector), chains.summarize(selector)
    fewest = None if isinstance(minimal, str | None) else (selection_of(minimal), minimal.tolerance)
    enough = how_few(selection, fewest[0] if fewest else cast(str | None, minimal))
    families = gather_families(selection) if selection.effects else {}
    explanation, sections = explain(selection), []
    if figures := _figures(selection):
        sections.append(Section("The evidence", figures=figures))
    question = "Does a model do as well without the rest?"
    if isinstance(comparison, str):
        sections.append(Section(question, f"The held-out score is left out. {comparison}"))
    elif comparison is not None:
        texts = [_held_out(comparison, method) for method in comparison.selectors]
        figures = [comparison_figure(comparison, "scores")]
        sections.append(Section(question, " ".join([*texts, _guess(comparison)]), figures))
        if selection.n_selected > len(selection.given) and len(texts) == 1:
            explanation.append(_verdict(comparison, not selection.selected.all()))
    sections.append(
        Section("Every column", table=_every_column(selection, summary, families), searchable=True)
    )
    facts = {"Method": selection.method, "Task": selection.task, "Dependence": selection.dependence}
    parameters = {name: parameters_of(step) for name, step in named_steps(selector)}
    return Content(
        title="Which columns matter",
        answer=headline(selection, target),
        lists=name_lists(selection),
        explanation=explanation,
        sections=sections,
        facts={label: fact for label, fact in facts.items() if fact},
        python=selection_code(selector, selection.row_arguments),
        parameters=parameters,
        lacks_seed=lacks_seed(selector),
        enough=enough,
        cards=make_cards(selection, summary, families),
        families=families if selection.effects else None,
        notes=drift_notes(selection),
        methods=describe_methods(selection, [*parameters.values()], fewest),
    )


def _every_column(
    selection: Selection, summary: pd.DataFrame, families: dict[str, Family]
) -> TextTable:
    """The words go last, where they have room to wrap. They tell all that is dropped here."""
    told = ["selected", "reason", "evidence", "role", "stand_ins", "covered_by", "effect"]
    if selection.fdr is not None:  # none of these decides a column
        told += ["score", "rank", "hits"]
    shown, reasons = summary.drop(columns=told, errors="ignore"), summary["reason"]
    if selection.effects:
        shown = shown.drop(columns=["partner", "family", "direction"])
        shown.insert(2, "strength", shown.pop("strength").round(4))
        kin = map(
            partial(describe_kin, families), summary["feature"], summary["family"], strict=True
        )
        effects = (summary["effect"] + " " + [*kin]).str.strip()
        # The calibrated rule's reason for a confirmed column adds little to its effect.
        is_plain = (summary["decision"] == "confirmed") & (selection.fdr is not None)
        reasons = reasons.where(effects == "", effects.where(is_plain, reasons + ". " + effects))
    return text_table(_worded(shown.assign(reason=reasons)))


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


def _figures(selection: Selection) -> list[Figure]:
    """A fair curve is part of the answer."""
    figures = [selection_figure(selection, "steps", "chain")] if selection.steps else []
    for name, step in selection.by_step.items():
        kinds = sorted(method_kinds(step), key="evidence".__ne__)
        # The calibrated rule's importances decide little, and its rounds nothing before the last.
        kinds = kinds[name in selection.fair_curves : None if step.fdr is None else 1]
        figures += [selection_figure(step, kind, name) for kind in kinds]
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
