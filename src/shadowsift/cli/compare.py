"""`shadowsift compare`."""

import math
import sys
from typing import Any, NamedTuple

from shadowsift import chains
from shadowsift.cli.arguments import Reading, Roles, parse_settings
from shadowsift.cli.destinations import check_destinations, write_text
from shadowsift.cli.terminal import Line, show, show_table, tell
from shadowsift.commands import command_line
from shadowsift.estimator import works_on_bins
from shadowsift.evaluation import Comparison, compare, find_notes
from shadowsift.evaluation.comparison import default_methods
from shadowsift.files.loading import Problem, load_problem
from shadowsift.files.opening import open_source
from shadowsift.selection.file import FORMAT, records, to_json
from shadowsift.selection.steps import named_steps
from shadowsift.table import Table
from shadowsift.wording import count_of, join_words

_MOST_SHOWN = 30  # leaves room on a screen for the two tables below
# The columns of the table of scores: heading and format.
_FIGURES = {
    "n_features": ("columns", ",.0f"),
    "score": ("score", ".3f"),
    "score_std": ("spread", ".3f"),
    "gain": ("gain", "+.3f"),
    "stability": ("stability", ".2f"),
    "recall": ("recall", ".2f"),
    "specificity": ("specificity", ".2f"),
    "seconds": ("seconds", ".2f"),
}


class Trial(NamedTuple):
    """Named as the options are."""

    method: list[str]
    set: list[str]
    cv: int
    scoring: str | None
    relevant: list[str]
    seed: int


def run_compare(
    file: str,
    roles: Roles,
    reading: Reading,
    trial: Trial,
    show_all: bool,
    as_json: bool,
    report: str | None,
) -> None:
    check_destinations({"--report": report}, [file])
    roles.check_settings(parse_settings(trial.set))
    is_survival = roles.event is not None or roles.task == "survival"
    defaults = default_methods("survival" if is_survival else "regression", bool(roles.given))
    selectors = _selectors(trial, defaults)
    with open_source(file, reading.options()) as source:
        relevant = [source.find(name, "--relevant") for name in trial.relevant]
        problem = load_problem(source, roles, tell, relevant, [*selectors.values()])
    sampled = [name for name, selector in selectors.items() if not works_on_bins(selector)]
    if sampled and isinstance(problem.X, Table):
        names = join_words(sampled, "and")
        tell(notes=[f"Bins are not enough for {names}, so a sample of the rows is used."])
    result = compare(
        problem.X,
        problem.y,
        selectors,
        task=problem.task,
        given=problem.given,
        time_ordered=roles.order(),
        cv=trial.cv,
        scoring=trial.scoring,
        relevant=relevant or None,
        random_state=trial.seed,
        **problem.rows,
    )
    kept = result.selections.get(result.best, result.selections.any(axis=1))
    notes = find_notes(problem.X, problem.y, kept.to_numpy(), problem.task)
    try:
        if report:
            from shadowsift.report import render_report

            subject = "Selection methods compared" if len(selectors) > 1 else "Which columns matter"
            page = render_report(
                result,
                notes=notes,
                title=f"{subject} for {problem.target}",
                facts=problem.facts(source),
                command=command_line("compare", file, vars(roles), trial._asdict(), vars(reading)),
            )
            write_text(report, page)
    finally:
        if as_json:
            sys.stdout.write(_document(result, problem, trial.seed))
        else:
            _show_comparison(result, problem, show_all)
        sys.stdout.flush()
    tell(notes=[note.text for note in notes])
    if report:
        tell(f"Wrote the report to {report}.")


def _selectors(trial: Trial, defaults: list[str]) -> dict[str, Any]:
    """A setting with a method in front goes only to the chains that have such a step."""
    settings = parse_settings(trial.set)
    unused = set(settings)
    selectors = {}
    for method in trial.method or defaults:
        steps = ["", *dict(named_steps(chains.build_selector(method)))]
        own = {name: value for name, value in settings.items() if name.rpartition(".")[0] in steps}
        unused -= own.keys()
        selectors[method] = chains.build_selector(method, own, seed=None)
    if unused:
        raise ValueError(f"--set {min(unused)} is for a method that is not compared. Add --method.")
    return selectors


def _document(result: Comparison, problem: Problem, seed: int) -> str:
    selections = result.selections
    return to_json(
        {
            "format": FORMAT,
            "seed": seed,
            **problem.record(),
            "n_rows": result.n_rows,
            "dependence": result.dependence,
            "model": result.model,
            "scoring": result.scoring,
            "chance": result.chance,
            "best": result.best,
            "scores": records(result.scores.reset_index()),
            "selected": {
                name: selections.index[kept].tolist() for name, kept in selections.items()
            },
            "agreement": result.agreement.to_dict(),
        }
    )


def _show_comparison(result: Comparison, problem: Problem, show_all: bool) -> None:
    show(f"Target: {problem.target}. Task: {problem.describe_task()}.")
    if result.dependence:
        show(result.dependence)
    show()
    _show_selections(result, show_all)
    if len(result.agreement) > 1:
        show("Agreement: the columns that both keep, as a share of those that either keeps.")
        rows = result.agreement.iterrows()
        lines = [Line([name, *(f"{share:.2f}" for share in row)]) for name, row in rows]
        show_table(["", *result.agreement.columns], lines, range(1, len(lines) + 1))
        show()
    show(
        f"Held-out {result.scoring} over {result.fold_scores.shape[1]} folds, each with its own "
        f"selection ({result.chance:.3f} with {result.baseline})."
    )
    keys = [key for key in _FIGURES if key in result.scores]
    lines = [
        Line(
            [
                name,
                *("" if math.isnan(row[key]) else f"{row[key]:{_FIGURES[key][1]}}" for key in keys),
            ],
            "green" if name == result.best else "",
        )
        for name, row in result.scores.iterrows()
    ]
    show_table(["method", *(_FIGURES[key][0] for key in keys)], lines, range(1, len(keys) + 1))
    show()
    show(f"Fewest columns within a standard error of the best score: {result.best}.")


def _show_selections(result: Comparison, show_all: bool) -> None:
    votes = result.selections.sum(axis=1).sort_values(ascending=False, kind="stable")
    kept = result.selections.loc[votes.index[votes > 0]]
    shown = kept if show_all else kept[:_MOST_SHOWN]
    lines = [
        Line([name, *("x" if mark else "." for mark in row)]) for name, row in shown.iterrows()
    ]
    if lines:
        show_table(["column", *kept.columns], lines, range(1, kept.shape[1] + 1))
    if len(shown) < len(kept):
        show(f"... and {len(kept) - len(shown):,} more that some method keeps (--all lists them)")
    if len(kept) < len(votes):
        show(f"{count_of(len(votes) - len(kept), 'column')} kept by no method.")
    show()
