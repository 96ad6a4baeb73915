"""From a file and the roles of its columns to X, y, groups and time, loaded or streamed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from shadowsift.estimator import named_categories
from shadowsift.files.labels import Labels
from shadowsift.files.reader import Reader
from shadowsift.files.source import Source
from shadowsift.runtime import limits
from shadowsift.runtime.cluster import DaskExecutor
from shadowsift.runtime.progress import Progress
from shadowsift.selection.steps import named_steps
from shadowsift.table import Several, Survival, Table, as_target
from shadowsift.table.choices import find_categories
from shadowsift.table.streamed.pieces import count_sample_rows
from shadowsift.wording import count_of, list_names, quote

_REDUCE_FIRST = (
    "Reduce it first with select --out and the default method or a filter, which do not load it."
)
_KINDS = {"b": "true/false", "M": "date", "m": "time"} | dict.fromkeys("iuf", "numeric")


class ColumnRoles(Protocol):
    """Names as the user typed them."""

    target: list[str]
    event: str | None
    task: Literal["auto", "classification", "regression", "survival"]
    given: list[str] | None
    ignore: list[str] | None
    groups: str | None
    time: str | None


class Tell(Protocol):
    def __call__(self, message: str = "", notes: Iterable[str] = ()) -> None: ...


@dataclass(frozen=True)
class Problem:
    X: pd.DataFrame | Table  # a table if it was binned
    y: pd.Series | pd.DataFrame  # a frame of several targets, or of a time and its event
    rows: dict[str, pd.Series]  # "groups" and "time", where given
    task: str  # as a selector takes it
    labels: Labels
    given: list[str]

    @property
    def target(self) -> str:
        return self.labels.describe()

    @property
    def kind(self) -> str:
        """As `task_`."""
        return self.task if len(self.labels.targets) == 1 else Several.task

    def describe_task(self) -> str:
        if self.kind == Several.task:
            return self.kind
        if self.kind == Survival.task:
            return f"{self.task}, {count_of(self.y.iloc[:, 1].sum(), 'event')}"
        n_classes = f", {self.y.nunique():,} classes" if self.task == "classification" else ""
        origin = " (inferred; --task overrides)" if self.labels.task == "auto" else ""
        return f"{self.task}{n_classes}{origin}"

    def record(self) -> dict[str, Any]:
        """What a JSON document says about the target. `target` is always one column's name."""
        labels = self.labels
        others = {
            "targets": labels.targets if len(labels.targets) > 1 else None,
            "event": labels.event,
            "event_codes": labels.codes,
            "given": self.given,
        }
        found = {name: value for name, value in others.items() if value}
        return {"target": labels.targets[0], "task": self.kind, **found}

    def facts(self, source: Source) -> dict[str, str]:
        """What a report says about the data."""
        facts = {"File": source.label, "Target": self.target, "Rows": f"{len(self.y):,}"}
        for option, column in self.rows.items():
            unit = " periods" if option == "time" else ""
            facts[option.capitalize()] = f"{column.nunique():,}{unit}, by {column.name}"
        return facts


class _TooLarge(Exception):
    """The file has shown itself to be one for streaming."""


def load_problem(
    source: Source,
    roles: ColumnRoles,
    tell: Tell,
    needed: Sequence[str] = (),
    streamed_for: Sequence[BaseEstimator] | None = None,
    cluster: DaskExecutor | None = None,
) -> Problem:
    """Read the table, and `tell` what was read. The `needed` columns must be candidates.

    A large file, or any on a cluster, is streamed if bins will do: `streamed_for` then lists the
    selectors that are to read them.
    """
    loader = _Loader(source, roles, tell, needed)
    categories = _categories_for_bins(streamed_for, loader.candidates)
    if categories is None:
        return loader.load(None)
    if cluster is None:
        with suppress(_TooLarge):
            return loader.load(count_sample_rows(len(loader.candidates)))
    return loader.stream(categories, cluster)


def find_given(source: Source, roles: ColumnRoles) -> list[str]:
    return list(dict.fromkeys(source.find(name, "--given") for name in roles.given or ()))


class _Loader:
    def __init__(
        self, source: Source, roles: ColumnRoles, tell: Tell, needed: Sequence[str]
    ) -> None:
        self._source, self._tell = source, tell
        self._targets = Labels.find(source, roles.target, roles.event, roles.task)
        self._labels: dict[str, str] = {}  # the role of each column that is no candidate
        named = [(name, "target") for name in self._targets.targets]
        named += [(self._targets.event, "event")] if self._targets.event else []
        for role in ("groups", "time"):
            if (wanted := getattr(roles, role)) is not None:
                named.append((source.find(wanted, f"--{role}"), role))
        for name, role in named:
            if (other := self._labels.setdefault(name, role)) != role:
                raise ValueError(f"{quote(name)} cannot be both the {other} and the {role}.")
        self._given = find_given(source, roles)
        # A visit's number may be both the time and a column to adjust for.
        both = {name for name, role in named if name in self._given and role in ("groups", "time")}
        needed = [name for name in (*needed, *self._given) if name not in both]
        ignored = {source.find(name, "--ignore") for name in roles.ignore or ()}
        for name in source.options.text:
            source.find(name, "--text")
        for name in needed:
            if name in self._labels or name in ignored:
                role = f"the {self._labels[name]}" if name in self._labels else "ignored"
                use = "given" if name in self._given else "a candidate column"
                raise ValueError(f"{quote(name)} cannot be {use}, because it is {role}.")
        if index := source.index - {*self._labels, *needed, *ignored}:
            source.notes["index"] = (
                f"Left out {list_names(sorted(index))}, an index without a name."
            )
        others = {*self._labels, *ignored, *index} - both
        self.candidates = [name for name in source.names if name not in others]

    def load(self, most_rows: int | None) -> Problem:
        source, wanted = self._source, {*self.candidates, *self._labels}

        def on_rows(n_rows: int) -> None:
            if most_rows is not None and n_rows > most_rows:
                raise _TooLarge
            progress.update(0, count_of(n_rows, "row"))

        with Progress("Reading", None) as progress:
            n_known = getattr(source, "n_rows", 0)  # only Parquet says so in advance
            on_rows(n_known)
            n_bytes = 8 * n_known * len(wanted)
            limits.require_memory(n_bytes, f"Loading {source.label}", _REDUCE_FIRST)
            frame = Reader(source, [name for name in source.names if name in wanted]).frame(on_rows)
        self._tell_reading(len(frame), Counter(_KINDS.get(t.kind, "text") for t in frame.dtypes))
        problem = self._split_labels(frame)
        _require_columns(source, problem.X)
        return problem

    def stream(self, categories: set[str], cluster: DaskExecutor | None) -> Problem:
        from shadowsift.files.streaming import Request, bin_file  # it loads Parquet's readers

        source, found = self._source, []

        def on_labels(labels: pd.DataFrame) -> None:
            problem = self._split_labels(labels)
            as_target(problem.y, len(problem.y), problem.task, **problem.rows)  # before any pass
            found.append((replace(problem, X=None), len(labels)))

        where = "" if cluster is None else " on the cluster"
        self._tell(f"Binning {source.label}{where} in two passes, keeping one byte for each cell.")
        request = Request(
            source, self.candidates, [*self._labels], categories, len(self._targets.targets)
        )
        table = bin_file(request, on_labels, cluster)
        ((problem, n_rows),) = found
        kinds = Counter("text" if text else "numeric or date" for text in table.is_category)
        self._tell_reading(n_rows, kinds + Counter({"target, groups or time": len(self._labels)}))
        _require_columns(source, table)
        return replace(problem, X=table)

    def _split_labels(self, frame: pd.DataFrame) -> Problem:
        """Of the rows that have a target."""
        source, targets = self._source, self._targets.targets
        for target in targets:
            if target not in frame or frame[target].isna().all():
                raise ValueError(
                    f"The target {quote(target)} is empty in every row. Choose another."
                )
        missing = frame[targets].isna().all(axis=1)
        if missing.any():
            where = f"the first on {source.line_word} {missing.idxmax()}"
            self._tell(
                notes=[f"Left out {count_of(missing.sum(), 'row')} with no target, {where}."]
            )
            frame = frame[~missing]
        _refuse_infinite_labels(source, frame.filter(self._labels))
        rows = {
            self._labels[name]: _complete_column(source, frame, name, self._labels[name])
            for name in [*self._labels][len(targets) :]
        }
        y, task = self._targets.read(frame[targets].reset_index(drop=True), rows.pop("event", None))
        X = frame.drop(columns=[name for name in self._labels if name not in self._given])
        return Problem(X, y, rows, task, self._targets, self._given)

    def _tell_reading(self, n_rows: int, kinds: Counter[str]) -> None:
        source = self._source
        types = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        form = [*source.form, *(["decimal comma"] if source.numbers.point == "," else [])]
        size = f"{count_of(n_rows, 'row')}, {count_of(kinds.total(), 'column')}"
        message = f"Read {source.label} ({', '.join(form)}): {size} ({types})."
        self._tell(message, source.notes.values())


def _categories_for_bins(
    selectors: Sequence[BaseEstimator] | None, candidates: Sequence[str]
) -> set[str] | None:
    """The columns to bin as categories; None unless one binning serves every step."""
    if selectors is None or not candidates:
        return None
    choices = {
        frozenset(candidates[at] for at in find_categories(named_categories(step), candidates))
        for selector in selectors
        for _, step in named_steps(selector)
    }
    return set().union(*choices) if len(choices) <= 1 else None


def _require_columns(source: Source, X: pd.DataFrame | Table) -> None:
    if X.shape[1] == 0:
        raise ValueError(f"{source.label} has no column to choose from besides the target.")


def _refuse_infinite_labels(source: Source, labels: pd.DataFrame) -> None:
    for name, values in labels.select_dtypes("floating").items():
        if (endless := np.isinf(values)).any():
            raise ValueError(
                f"Column {quote(name)} contains infinity on {source.line_word} {endless.idxmax()}, "
                "which a target, a group or a time may not. Correct that row, or leave it out."
            )


def _complete_column(source: Source, frame: pd.DataFrame, name: str, option: str) -> pd.Series:
    missing = frame[name].isna() if name in frame else pd.Series(True, frame.index)
    if missing.any():
        raise ValueError(
            f"--{option} {quote(name)} is empty in {count_of(int(missing.sum()), 'row')}, the "
            f"first on {source.line_word} {missing.idxmax()}. Give every row a "
            f"{'status' if option == 'event' else option.removesuffix('s')}."
        )
    return frame[name].reset_index(drop=True)
