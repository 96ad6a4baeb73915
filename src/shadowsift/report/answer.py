"""The first lines of a selection's page: how many columns are related, and how few are enough."""

from typing import NamedTuple

import numpy as np

from shadowsift.methods import METHODS, UNKNOWN
from shadowsift.report.figures import Figure, selection_figure
from shadowsift.selection import Selection
from shadowsift.table.inside import CALENDAR
from shadowsift.wording import count_of, join_words, score_in_words

type NameList = tuple[str, str, list[str]]  # a label, a decision for its look, and column names

_LABELS = {
    "confirmed": "Related, the strongest first",
    "kept": "Kept",
    "given": "Given, so that the others count only for what they add",
    "forced": "Kept on request",
    "tentative": "Undecided, with too little evidence either way",
}
_MOST_NAMED = 3
_GUESSES = {"ROC AUC": 0.5, "concordance": 0.5, "R²": 0}


class Enough(NamedTuple):
    headline: str
    text: str
    names: list[str]
    figure: Figure | None


def headline(selection: Selection, target: str) -> str:
    given, decisions = selection.given, set(selection.decisions)
    n_selected, n_columns = selection.n_selected - len(given), len(selection.names) - len(given)
    columns = count_of(n_columns, "other column" if given else "column")
    claim = "selected"
    if selection.rounds is not None and "forced" not in decisions:
        known = join_words(given, "and") if 0 < len(given) <= _MOST_NAMED else "the given ones"
        claim = f"related to {target}" + f" beyond {known}" * bool(given)
        claim = claim if n_selected else f"clearly {claim}"
    if n_columns == 1:
        return f"The one {columns[2:]} is {'' if n_selected else 'not '}{claim}."
    if not n_selected:
        return f"None of the {columns} is {claim}."
    return f"{n_selected:,} of {columns} {'is' if n_selected == 1 else 'are'} {claim}."


def name_lists(selection: Selection) -> list[NameList]:
    order = selection.listing
    names, decisions = selection.names[order], selection.decisions[order]
    lists = [(label, kind, names[decisions == kind].tolist()) for kind, label in _LABELS.items()]
    return [own for own in lists if own[2]]


def explain(selection: Selection) -> list[str]:
    if selection.n_selected == len(selection.given):
        return ["The method found no column worth keeping on these rows."]
    steps = list(selection.by_step.items())
    paragraphs = [
        f"Step {at}, {name}: {_meaning(step)}" if len(steps) > 1 else _meaning(step)
        for at, (name, step) in enumerate(steps, 1)
    ]
    if any(
        step.fdr is not None and any(earlier.task for _, earlier in steps[:at])
        for at, (_, step) in enumerate(steps)
    ):
        paragraphs.append(
            "An earlier step had already seen the target, which can raise the share of false picks."
        )
    return paragraphs


def _meaning(step: Selection) -> str:
    meaning = METHODS.get(step.method, UNKNOWN).meaning
    if step.fdr is not None:
        meaning += f" On average no more than about {100 * step.fdr:g}% of them are false picks."
    if step.n_chance_picks is not None:
        meaning += f" Here, chance alone would give about {step.n_chance_picks:.1f}."
    return meaning


def how_few(selection: Selection, minimal: Selection | str | None) -> Enough | None:
    """From a `MinimalSet` on the same table, or from the selection's own fair curve."""
    if isinstance(minimal, str):
        return Enough("", f"How few are enough is left out. {minimal}", [], None)
    own = [selection.by_step[name] for name in selection.fair_curves]
    if (step := minimal or next(iter(own), None)) is None:
        return None
    names = [name for name in step.names[step.order[: step.n_selected]] if name not in step.given]
    text = f"{_scores(step, len(names))} {_unread(selection)}".strip()
    figure = selection_figure(step, "enough", "fewest")
    if minimal is None:  # the headline and the names are those of the selection
        return Enough("", text, [], figure)
    columns = count_of(len(names), "more column" if step.given else "column")
    title = f"{columns} {'is' if len(names) == 1 else 'are'} enough to predict it."
    return Enough(title if names else "None clearly improves a prediction.", text, names, figure)


def _scores(step: Selection, n_kept: int) -> str:
    assert step.curve is not None
    counts, means = step.curve["n_features"], step.curve["mean_score"]
    at, most = np.abs(counts - step.n_selected).argmin(), int(counts[-1]) - len(step.given)
    scores = {}
    if n_kept:
        scores["this one" if n_kept == 1 else "these"] = means[at]
    if most > n_kept:
        scores[f"{'all' if counts[-1] == len(step.names) else 'the best'} {most:,}"] = means[-1]
    name = score_in_words(step.curve_score)
    guess = _GUESSES.get(name.partition(" with ")[0])
    if counts[0] == len(step.given) and (step.given or guess is None or not scores):
        scores["the given columns alone" if step.given else "no column"] = means[0]
    spelled = join_words([f"{_spell(own)} with {what}" for what, own in scores.items()], "and")
    scale = "" if guess is None else f" A guess scores {guess:g}, and a perfect model 1."
    return f"On rows that it has not seen, a model's {name} is {spelled}.{scale}"


def _spell(score: float) -> str:
    return f"{score:,.0f}" if abs(score) >= 1000 else f"{score:#.3g}".rstrip(".")


def _unread(selection: Selection) -> str:
    if selection.effects is None:
        return ""
    ranges = selection.effects["ranges"]
    names = [*dict.fromkeys(ranges["feature"][np.isin(ranges["part"], [*CALENDAR, "words"])])]
    if not names:
        return ""
    listed = join_words(names[:_MOST_NAMED] + ["others"] * (len(names) > _MOST_NAMED), "and")
    return f"That model does not look inside {listed}, whose parts may add more as columns."
