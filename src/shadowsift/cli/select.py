"""`shadowsift select`."""

import math
import os
import sys
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shadowsift import chains
from shadowsift.cli.arguments import Reading, Roles, parse_settings
from shadowsift.cli.destinations import check_destinations, write_text
from shadowsift.cli.terminal import Line, show, show_table, tell
from shadowsift.commands import command_line
from shadowsift.estimator import works_on_bins
from shadowsift.evaluation import find_notes
from shadowsift.files.loading import find_given, load_problem
from shadowsift.files.opening import open_source
from shadowsift.files.source import Source
from shadowsift.runtime import limits
from shadowsift.runtime.cluster import connect
from shadowsift.selection import Selection
from shadowsift.selection.file import parameters_of, selection_document
from shadowsift.selection.steps import named_steps, selection_of
from shadowsift.wording import count_of, score_in_words

_MOST_SHOWN, _FILLED_TO, _FEWEST_DROPPED = 100, 20, 3  # a screenful, with the near misses
_STYLES = {
    "confirmed": "green",
    "kept": "green",
    "given": "cyan",
    "forced": "cyan",
    "tentative": "yellow",
}
_MOST_TOLD = 8  # sentences
_EVIDENCE = {
    key: key.replace("_", "-")
    for key in ("step", "q_value", "frequency", "strength", "direction", "targets")
}
_COLUMN_SETTINGS = ("keep", "categorical_features", "estimator__categorical_features")


class Choices(NamedTuple):
    """Named as the options are."""

    method: str
    set: list[str]
    keep: list[str]
    scoring: str | None
    seed: int


class Outputs(NamedTuple):
    show_all: bool
    as_json: bool
    out: str | None
    save: str | None
    report: str | None


def run_select(
    file: str,
    roles: Roles,
    reading: Reading,
    choices: Choices,
    outputs: Outputs,
    scheduler: str | None = None,
) -> None:
    check_destinations(
        {f"--{name}": getattr(outputs, name) for name in ("out", "save", "report")}, [file]
    )
    if outputs.out:
        from shadowsift.files.writers import output_format, write_columns

        output_format(outputs.out)
    method, assignments, keep, scoring, seed = choices
    settings = parse_settings(assignments)
    roles.check_settings(settings)
    plain = {name: value for name, value in settings.items() if not _names_columns(name)}
    steps = named_steps(chains.build_selector(method, plain))
    if scoring is not None and any(hasattr(step, "scoring") for _, step in steps):
        settings = {"scoring": scoring, **settings}
    elif scoring is not None and not outputs.report:
        raise ValueError(
            f"--scoring would make no difference: {method} holds no rows out. Add --report, which "
            "gives a held-out score, or use --method minimal."
        )

    path = file if scheduler is None or file == "-" else os.path.abspath(file)  # for the workers
    with (
        nullcontext() if scheduler is None else connect(scheduler) as cluster,
        open_source(path, reading.options()) as source,
    ):
        kept = [source.find(name, "--keep") for name in keep]
        settings = _with_column_names(settings, source, kept)
        build = partial(
            chains.build_selector,
            method,
            settings,
            seed=seed,
            keep=kept,
            given=find_given(source, roles),
        )
        planned = build()  # the task is known only once the target is read
        streamed_for = [planned] if works_on_bins(planned) else None
        problem = load_problem(source, roles, tell, kept, streamed_for, cluster)
        if scoring is not None:
            from shadowsift.models.scoring import check_score_name

            check_score_name(scoring, problem.task)
        selector = build(task=problem.task, time_ordered=roles.order())
        start = time.perf_counter()
        chains.fit_selector(selector, problem.X, problem.y, **problem.rows)
        seconds = time.perf_counter() - start
        limits.release_memory(math.prod(problem.X.shape))
        selection = selection_of(selector)
        selected = selection.names[selection.selected].tolist()
        notes = find_notes(problem.X, problem.y, selection, problem.task)
        document = ""
        if outputs.as_json or outputs.save:
            document = selection_document(
                selection,
                _describe_reading(reading, file, source),
                parameters=parameters_of(selector),
                seed=seed,
                **problem.record(),
                n_rows=len(problem.y),
            )
        command = command_line("select", file, vars(roles), choices._asdict(), vars(reading))

        # A closed pipe must not cost the files, nor a full disk the answer.
        written = []
        try:
            if outputs.save:
                write_text(outputs.save, document)
                written.append(f"the selection to {outputs.save}")
            if outputs.report:
                from shadowsift.cli.held_out import score_held_out
                from shadowsift.report import render_report
                from shadowsift.report.fitted import Fitted

                held_out = score_held_out(problem, selector, seconds, seed, roles.order(), scoring)
                fitted = Fitted(selector, problem.X, problem.y, problem.task, problem.rows)
                minimal = fitted.minimal_set(scoring)
                if (
                    scoring is not None
                    and isinstance(minimal, str)
                    and isinstance(held_out, str | None)
                ):
                    tell(f"The report has no held-out score. {minimal}")
                page = render_report(
                    fitted.with_effects(),
                    notes=notes,
                    title=f"Which columns matter for {problem.target}",
                    facts=problem.facts(source),
                    command=command,
                    comparison=held_out,
                    minimal=minimal,
                )
                del fitted
                write_text(outputs.report, page)
                written.append(f"the report to {outputs.report}")
            problem = replace(problem, X=None)  # frees its memory for the writing
            if outputs.out:
                wanted = {*selected, *problem.labels.columns}
                names = [name for name in source.names if name in wanted]
                n_rows = write_columns(source, names, outputs.out)
                size = f"{count_of(n_rows, 'row')} and {count_of(len(names), 'column')}"
                written.append(f"{size} to {outputs.out}")
        finally:
            if outputs.as_json:
                sys.stdout.write(document)
            else:
                show(f"Target: {problem.target}. Task: {problem.describe_task()}.")
                rows = count_of(len(problem.y), "row")
                show(f"Method: {selection.method}, seed {seed}, {rows}.")
                if selection.dependence:
                    show(selection.dependence)
                _show_selection(selection, outputs.show_all)
            sys.stdout.flush()
            tell(notes=[note.text for note in notes])
            for what in written:
                tell(f"Wrote {what}.")


def _names_columns(setting: str) -> bool:
    return setting.rpartition(".")[2] in _COLUMN_SETTINGS


def _with_column_names(settings: dict[str, Any], source: Source, kept: list[str]) -> dict[str, Any]:
    """Match the columns that settings name as --keep's are. `--set keep=` adds to --keep."""
    matched = dict(settings)
    for setting, value in settings.items():
        if _names_columns(setting) and value not in (None, "auto"):
            if isinstance(value, str) and value not in source.names:
                value = value.split(",")
            wanted = value if isinstance(value, list | tuple) else [value]
            names = [source.find(str(name), f"--set {setting}:") for name in wanted]
            matched[setting] = names + kept if setting.endswith("keep") else names
    return matched


def _describe_reading(reading: Reading, file: str, source: Source) -> dict[str, Any]:
    """The options that were given, and what tells `apply` whether they suit another file."""
    if options := reading.given():
        return {"options": options, "file": os.path.basename(file), "separator": source.separator}
    return {}


def _show_selection(selection: Selection, show_all: bool) -> None:
    summary = selection.summary()
    show()
    n_open = int((summary["selected"] | (summary["decision"] == "tentative")).sum())
    n_shown = min(max(n_open + _FEWEST_DROPPED, _FILLED_TO), _MOST_SHOWN)
    shown = summary if show_all or len(summary) <= n_shown + 10 else summary[:n_shown]
    extra = [key for key in _EVIDENCE if key in shown and shown[key].notna().any()]
    lines = [
        Line(
            [
                row["feature"],
                row["decision"],
                *(_cell(row[key]) for key in ["score", *extra]),
                row["reason"],
            ],
            _STYLES.get(row["decision"], "dim"),
        )
        for row in shown.to_dict("records")
    ]
    header = ["column", "decision", "score", *(_EVIDENCE[key] for key in extra), "reason"]
    show_table(
        header,
        lines,
        [
            at
            for at in range(2, len(header) - 1)
            if header[at] not in ("step", "direction", "targets")
        ],
    )
    if len(shown) < len(summary):
        show(f"... and {_tally(summary[len(shown) :], 'more ')} (--all lists them)")
    show()
    _show_effects(summary, None if show_all else selection.leading[:_MOST_TOLD])
    n_selected = int(summary["selected"].sum())
    show(f"Selected {n_selected:,} of {count_of(len(summary), 'column')}: {_tally(summary)}.")
    for name, step in selection.by_step.items():
        if name in selection.fair_curves:
            show(f"For {name}: " * bool(selection.steps) + _describe_curve(step))
        if step.n_chance_picks is not None:
            show(
                f"By chance alone, {name} would keep about {step.n_chance_picks:.1f} columns; "
                f"it kept {step.n_selected:,}."
            )


def _show_effects(summary: pd.DataFrame, names: list[str] | None) -> None:
    """Below the table, where a sentence is not cut."""
    told = summary[summary["effect"] != ""] if "effect" in summary else summary[:0]
    if len(told):
        shown = told if names is None else told[told["feature"].isin(names)]
        for sentence in shown["effect"]:
            show(f"- {sentence}")
        if len(shown) < len(told):
            show(f"... and {count_of(len(told) - len(shown), 'more effect')} (--all lists them)")
        show()


def _describe_curve(step: Selection) -> str:
    """At the count that was kept, and at both ends."""
    assert step.curve is not None
    counts, means = step.curve["n_features"], step.curve["mean_score"]
    at = int(np.abs(counts - step.n_selected).argmin())
    kept = f"{means[at]:.3g} ± {step.curve['standard_error'][at]:.2g}"
    ends = [f"{means[end]:.3g} with {counts[end]:,}" for end in sorted({0, len(counts) - 1} - {at})]
    parts = ", ".join([f"{kept} with {count_of(counts[at], 'column')}", *ends])
    return f"Held-out {score_in_words(step.curve_score)}: {parts}."


def _tally(summary: pd.DataFrame, word: str = "") -> str:
    counts = summary["decision"].value_counts(sort=False)
    return ", ".join(f"{count:,} {word}{decision}" for decision, count in counts.items())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:#.3g}".rstrip(".")
    return str(value)
