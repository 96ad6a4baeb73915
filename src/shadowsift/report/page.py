"""Put a report's content into the page, and the page on disk."""

import base64
import hashlib
import os
from collections.abc import Iterable, Mapping
from typing import Any

import jinja2
from narwhals.stable.v2.dependencies import is_into_dataframe
from sklearn.base import BaseEstimator

from shadowsift.evaluation import Comparison
from shadowsift.evaluation.notes import Note, find_notes
from shadowsift.files.atomic import atomic_path
from shadowsift.minimal import MinimalSet
from shadowsift.report.content import content_of, only_selector
from shadowsift.report.fitted import Fitted
from shadowsift.selection.steps import selection_of
from shadowsift.table import RowValues, TableLike, as_table
from shadowsift.version import __version__

_NOTE_TITLES = {
    "leak": "Likely leaks",
    "drift": "May not carry over to later rows",
    "id": "IDs and timestamps",
    "duplicate-rows": "Repeated rows",
    "duplicate": "Duplicate columns",
    "redundant": "Columns that say the same",
}
_ROW_ARGUMENTS = ("groups", "time", "sample_weight")


def render_report(
    result: BaseEstimator | Comparison,
    *,
    notes: Iterable[Note] = (),
    title: str | None = None,
    facts: Mapping[str, Any] | None = None,
    command: str | None = None,
    comparison: Comparison | str | None = None,
    minimal: MinimalSet | str | None = None,
) -> str:
    """The report as HTML that needs no network and holds no row of the data.

    Parameters
    ----------
    result : a fitted selector or chain, or a `Comparison`
        A comparison of one method gives that method's page, with its held-out score.
    notes : list of Note
        From `shadowsift.evaluation.find_notes`.
    title : str, optional
    facts : mapping, optional
        Labels and values that describe the run, such as the file and the target.
    command : str, optional
        How to repeat the run. Without it, the page gives Python.
    comparison : Comparison or str, optional
        With a selector: adds how a model does on held-out rows with and without the other columns.
        A string is shown as the reason why that is left out.
    minimal : MinimalSet or str, optional
        Fitted on the same table: adds how few columns are enough. Or the reason to leave that out.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("shadowsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = environment.get_template("tables.js").render()
    named = {str(label).lower(): fact for label, fact in (facts or {}).items()}
    content = content_of(result, comparison, minimal, str(named.get("target", "the target")))
    by_kind: dict[str, list[str]] = {kind: [] for kind in _NOTE_TITLES}
    for note in dict.fromkeys([*content.notes, *notes]):
        if note.kind != "redundant" or content.families is None:  # which have their own section
            by_kind.setdefault(note.kind, []).append(note.text)
    return environment.get_template("page.html").render(
        content=content,
        title=title or content.title,
        notes={kind: texts for kind, texts in by_kind.items() if texts},
        note_titles=_NOTE_TITLES,
        facts=_merged(facts or {}, content.facts),
        command=command,
        version=__version__,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_report(
    path: str | os.PathLike[str],
    result: BaseEstimator | Comparison,
    X: TableLike = None,
    y: RowValues | None = None,
    **options: Any,
) -> None:
    """Write the report on a fitted selector, a chain or a `Comparison`, completely or not at all.

    With the `X` and `y` that it was fitted on, the page says how few columns are enough, and has
    notes on leaks, IDs and duplicates. `options` are the fit's `groups`, `time` and
    `sample_weight`, and those of `render_report`; `minimal=None` saves the search for the fewest.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from shadowsift import ChiSquareFilter
    >>> from shadowsift.datasets import make_drivers
    >>> from shadowsift.report import write_report
    >>> X, y, _ = make_drivers()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = pathlib.Path(folder, "report.html")
    ...     write_report(page, ChiSquareFilter().fit(X, y), X, y)
    ...     "enough to predict it" in page.read_text(encoding="utf-8")
    True
    """
    if (X is None) != (y is None):
        raise ValueError("The notes need both X and y. Give both, or neither.")
    rows = {name: own for name in _ROW_ARGUMENTS if (own := options.pop(name, None)) is not None}
    if X is not None:
        selector = only_selector(result) if isinstance(result, Comparison) else result
        if isinstance(result, Comparison):
            selected, task = result.selections.any(axis=1).to_numpy(), result.task
        else:
            selection = selection_of(result)
            selected, task = selection.selected, selection.task or "auto"
        table = as_table(X)
        if table.n_columns != len(selected):
            raise ValueError(
                f"X has {table.n_columns} columns, but the selection was fitted on "
                f"{len(selected)}. Give the table as it was before the selection."
            )
        if selector is not None:
            fitted = Fitted(selector, X, y, task, rows)
            if "minimal" not in options:
                options["minimal"] = fitted.minimal_set()
            if selector is result:
                result = selected = fitted.with_effects()
        if "notes" not in options:
            options["notes"] = find_notes(table, y, selected, task)
        target = (
            (" until " if task == "survival" else ", ").join(map(str, getattr(y, "columns", ())))
            if is_into_dataframe(y)
            else getattr(y, "name", None)
        )
        known = {"Target": target} if target else {}
        options["facts"] = _merged(
            options.get("facts") or {}, known | {"Rows": f"{table.n_rows:,}"}
        )
    page = render_report(result, **options)
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _merged(given: Mapping[str, Any], found: Mapping[str, Any]) -> dict[str, Any]:
    taken = {label.lower() for label in given}
    return {**given, **{label: fact for label, fact in found.items() if label.lower() not in taken}}
