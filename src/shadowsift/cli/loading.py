"""From a file and the roles of its columns to X, y, groups and time."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shadowsift import limits
from shadowsift.chains import named_steps
from shadowsift.cli.arguments import Roles
from shadowsift.cli.terminal import tell, tell_notes
from shadowsift.estimator import named_categories
from shadowsift.files.reader import Reader
from shadowsift.files.source import Source, count_of, list_names, quote
from shadowsift.selector.progress import Progress
from shadowsift.streaming.cluster import Cluster
from shadowsift.streaming.files import Request, bin_file
from shadowsift.streaming.frames import works_on_bins
from shadowsift.streaming.pieces import count_sample_rows
from shadowsift.table import Table, as_target, infer_task
from shadowsift.table.convert import find_categories

_REDUCE_FIRST = (
    "Reduce it first with select --out and the default method or a filter, which do not load it."
)
_KINDS = {
    "b": "true/false",
    "i": "numeric",
    "u": "numeric",
    "f": "numeric",
    "M": "date",
    "m": "time",
}


@dataclass(frozen=True)
class Problem:
    X: Any  # a pandas frame, or a binned `Table`
    y: pd.Series
    rows: dict[str, pd.Series]  # "groups" and "time", where given
    task: str
    task_inferred: bool

    @property
    def names(self) -> np.ndarray:
        return np.array(self.X.names if isinstance(self.X, Table) else self.X.columns, object)

    @property
    def target(self) -> str:
        return str(self.y.name)

    def describe_task(self) -> str:
        n_classes = f", {self.y.nunique():,} classes" if self.task == "classification" else ""
        return f"{self.task}{n_classes}" + " (inferred; --task overrides)" * self.task_inferred

    def facts(self, source: Source) -> dict[str, str]:
        """What a report says about the data."""
        facts = {"File": source.label, "Target": self.target, "Rows": f"{len(self.y):,}"}
        for option, column in self.rows.items():
            unit = " periods" * (option == "time")
            facts[option.capitalize()] = f"{column.nunique():,}{unit}, by {column.name}"
        return facts


class _TooLarge(Exception):
    """The file has shown itself to be one for streaming."""


def load_problem(
    source: Source,
    roles: Roles,
    needed: Sequence[str] = (),
    selector: Any = None,
    cluster: Cluster | None = None,
) -> Problem:
    """Read the table, and say what was read. The `needed` columns must be candidates.

    For a `selector` that can work on bins, a large file is streamed, as is any file on a cluster.
    """
    request = _assign_roles(source, roles, needed)
    categories = _categories_for_bins(selector, request.candidates)
    if categories is None:
        return _load(request, roles, None)
    if cluster is None:
        with suppress(_TooLarge):
            return _load(request, roles, count_sample_rows(len(request.candidates)))
    return _stream(replace(request, categories=categories), roles, cluster)


def _assign_roles(source: Source, roles: Roles, needed: Sequence[str]) -> Request:
    target = source.find(roles.target, "--target")
    roles.order()  # so that contradictory options cost no reading
    labels = {target: "the target"}
    for option, wanted in _row_columns(roles).items():
        name = source.find(wanted, f"--{option}")
        if name in labels:
            raise ValueError(f"{quote(name)} cannot be both {labels[name]} and the {option}.")
        labels[name] = f"the {option}"
    ignored = {source.find(name, "--ignore") for name in roles.ignore or ()}
    for name in source.options.text:
        source.find(name, "--text")
    for name in needed:
        if name in labels or name in ignored:
            role = labels.get(name, "ignored")
            raise ValueError(f"{quote(name)} cannot be a candidate column, because it is {role}.")
    if index := source.index - {*labels, *needed, *ignored}:
        source.notes["index"] = f"Left out {list_names(sorted(index))}, an index without a name."
    others = {*labels, *ignored, *index}
    candidates = [name for name in source.names if name not in others]
    return Request(source, candidates, [*labels])


def _row_columns(roles: Roles) -> dict[str, str]:
    """The columns that say how the rows belong together, by the name of their option."""
    given = {"groups": roles.groups, "time": roles.time}
    return {option: name for option, name in given.items() if name is not None}


def _categories_for_bins(selector: Any, candidates: Sequence[str]) -> set[str] | None:
    """The columns to bin as categories; None unless one binning serves every step."""
    steps = [] if selector is None else [step for _, step in named_steps(selector)]
    if not (steps and candidates and all(map(works_on_bins, steps))):
        return None
    first, *rest = ({*find_categories(named_categories(step), candidates)} for step in steps)
    return {candidates[at] for at in first} if all(other == first for other in rest) else None


def _load(request: Request, roles: Roles, most_rows: int | None) -> Problem:
    source, wanted = request.source, {*request.candidates, *request.labels}

    def on_rows(n_rows: int) -> None:
        if most_rows is not None and n_rows > most_rows:
            raise _TooLarge
        progress.update(0, count_of(n_rows, "row"))

    with Progress("Reading", None) as progress:
        n_known = getattr(source, "n_rows", 0)  # only Parquet says so in advance
        on_rows(n_known)
        limits.require_memory(8 * n_known * len(wanted), f"Loading {source.label}", _REDUCE_FIRST)
        names = [name for name in source.names if name in wanted]
        frame = Reader(source, names).frame(on_rows)
    kinds = Counter(_KINDS.get(dtype.kind, "text") for dtype in frame.dtypes)
    _tell_reading(source, len(frame), kinds)
    frame, problem = _split_labels(request, roles, frame)
    return replace(problem, X=_require_columns(source, frame.drop(columns=request.labels)))


def _stream(request: Request, roles: Roles, cluster: Cluster | None) -> Problem:
    source, found = request.source, []

    def on_labels(labels: pd.DataFrame) -> None:
        problem = _split_labels(request, roles, labels)[1]
        as_target(problem.y, len(problem.y), problem.task, **problem.rows)  # before any pass
        found.append((problem, len(labels)))

    where = "" if cluster is None else " on the cluster"
    tell(f"Binning {source.label}{where} in two passes, keeping one byte for each cell.")
    table = bin_file(request, on_labels, cluster)
    ((problem, n_rows),) = found
    kinds = Counter("text" if text else "numeric or date" for text in table.is_category)
    _tell_reading(source, n_rows, kinds + Counter({"target, groups or time": len(request.labels)}))
    return replace(problem, X=_require_columns(source, table))


def _split_labels(
    request: Request, roles: Roles, frame: pd.DataFrame
) -> tuple[pd.DataFrame, Problem]:
    """The rows that have a target, and all of the problem but its X."""
    source, (target, *others) = request.source, request.labels
    frame = _rows_with_target(source, frame, target)
    _refuse_infinite_labels(source, frame.filter(request.labels))
    rows = {
        option: _complete_column(source, frame, name, option)
        for option, name in zip(_row_columns(roles), others, strict=True)
    }
    y = frame[target].reset_index(drop=True)
    task = infer_task(y) if roles.task == "auto" else roles.task
    return frame, Problem(None, y, rows, task, roles.task == "auto")


def _require_columns(source: Source, X: Any) -> Any:
    if X.shape[1] == 0:
        raise ValueError(f"{source.label} has no column to choose from besides the target.")
    return X


def _tell_reading(source: Source, n_rows: int, kinds: Counter[str]) -> None:
    types = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    form = [*source.form, *(["decimal comma"] if source.numbers.point == "," else [])]
    tell(
        f"Read {source.label} ({', '.join(form)}): {count_of(n_rows, 'row')}, "
        f"{count_of(kinds.total(), 'column')} ({types})."
    )
    tell_notes(source.notes.values())


def _refuse_infinite_labels(source: Source, labels: pd.DataFrame) -> None:
    for name, values in labels.select_dtypes("floating").items():
        if (endless := np.isinf(values)).any():
            raise ValueError(
                f"Column {quote(name)} contains infinity on {source.line_word} {endless.idxmax()}, "
                "which a target, a group or a time may not. Correct that row, or leave it out."
            )


def _rows_with_target(source: Source, frame: pd.DataFrame, target: str) -> pd.DataFrame:
    if target not in frame or frame[target].isna().all():
        raise ValueError(f"The target {quote(target)} is empty in every row. Choose another.")
    missing = frame[target].isna()
    if not missing.any():
        return frame
    tell(
        f"Note: Left out {count_of(int(missing.sum()), 'row')} with no target, the first on "
        f"{source.line_word} {missing.idxmax()}."
    )
    return frame[~missing]


def _complete_column(source: Source, frame: pd.DataFrame, name: str, option: str) -> pd.Series:
    missing = frame[name].isna() if name in frame else pd.Series(True, frame.index)
    if missing.any():
        raise ValueError(
            f"--{option} {quote(name)} is empty in {count_of(int(missing.sum()), 'row')}, the "
            f"first on {source.line_word} {missing.idxmax()}. Give every row a "
            f"{option.removesuffix('s')}."
        )
    return frame[name].reset_index(drop=True)
