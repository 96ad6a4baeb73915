"""From a file and the roles of its columns to X, y and groups."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shadowsift.cli.arguments import Roles
from shadowsift.cli.terminal import tell, tell_notes
from shadowsift.files.reader import Reader
from shadowsift.files.source import Source, count_of, list_names, quote
from shadowsift.selector.progress import Progress
from shadowsift.table import infer_task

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
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    task: str
    task_inferred: bool

    @property
    def target(self) -> str:
        return str(self.y.name)

    def describe_task(self) -> str:
        n_classes = f", {self.y.nunique():,} classes" if self.task == "classification" else ""
        return f"{self.task}{n_classes}" + " (inferred; --task overrides)" * self.task_inferred

    def facts(self, source: Source) -> dict[str, str]:
        """What a report says about the data."""
        facts = {"File": source.label, "Target": self.target, "Rows": f"{len(self.X):,}"}
        if self.groups is not None:
            facts["Groups"] = f"{self.groups.nunique():,}, by {self.groups.name}"
        return facts


def load_problem(source: Source, roles: Roles, needed: Sequence[str] = ()) -> Problem:
    """Read the table, and say what was read. The `needed` columns must be candidates."""
    target = source.find(roles.target, "--target")
    group = None if roles.groups is None else source.find(roles.groups, "--groups")
    ignored = {source.find(name, "--ignore") for name in roles.ignore or ()}
    text = {source.find(name, "--text") for name in roles.text or ()}
    if group == target:
        raise ValueError(f"{quote(target)} cannot be both the target and the groups.")
    for name in needed:
        if name in (target, group, *ignored):
            role = "the target" if name == target else "the groups" if name == group else "ignored"
            raise ValueError(f"{quote(name)} cannot be a candidate column, because it is {role}.")
    index = source.index - {target, group, *needed, *ignored}
    left_out = (ignored | index) - {target, group}
    names = [name for name in source.names if name not in left_out]

    with Progress("Reading", None) as progress:
        reader = Reader(source, names, text)
        frame = reader.frame(lambda n_rows: progress.update(0, count_of(n_rows, "row")))
    tell(_describe_reading(source, frame))
    if index:
        source.notes["index"] = f"Left out {list_names(sorted(index))}, an index without a name."
    tell_notes(source.notes.values())
    _refuse_infinities(source, frame)

    frame = _rows_with_target(source, frame, target)
    groups = None if group is None else _complete_groups(source, frame, group)
    X = frame.drop(columns=[target] if group is None else [target, group])
    if X.shape[1] == 0:
        raise ValueError(f"{source.label} has no column to choose from besides the target.")
    y = frame[target]
    task = infer_task(y) if roles.task == "auto" else roles.task
    return Problem(X, y, groups, task, roles.task == "auto")


def _describe_reading(source: Source, frame: pd.DataFrame) -> str:
    kinds = Counter(_KINDS.get(dtype.kind, "text") for dtype in frame.dtypes)
    types = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    form = [*source.form, *["decimal comma"] * (source.decimal.mark == ",")]
    return (
        f"Read {source.label} ({', '.join(form)}): {count_of(len(frame), 'row')}, "
        f"{count_of(frame.shape[1], 'column')} ({types})."
    )


def _refuse_infinities(source: Source, frame: pd.DataFrame) -> None:
    floats = frame.select_dtypes("floating")
    endless = np.isinf(floats).any()
    if endless.any():
        name = endless.idxmax()
        raise ValueError(
            f"Column {quote(name)} contains infinity on {source.line_word} "
            f"{np.isinf(floats[name]).idxmax()}. Replace it with a large number, or read it as a "
            "gap with --na inf --na=-inf."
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


def _complete_groups(source: Source, frame: pd.DataFrame, group: str) -> pd.Series:
    missing = frame[group].isna() if group in frame else pd.Series(True, frame.index)
    if missing.any():
        raise ValueError(
            f"--groups {quote(group)} is empty in {count_of(int(missing.sum()), 'row')}, the first "
            f"on {source.line_word} {missing.idxmax()}. Give every row a group."
        )
    return frame[group]
