"""Name a method for a table and a goal. docs/choosing.md draws the same tree."""

import os
from typing import Any, NamedTuple

from shadowsift.commands import command_line
from shadowsift.methods import METHODS
from shadowsift.table import (
    ColumnChoice,
    RowValues,
    Survival,
    Table,
    TableLike,
    as_table,
    as_target,
)
from shadowsift.table.choices import find_given
from shadowsift.table.dependence import check_time_ordered, require_time_order
from shadowsift.wording import count_of

GOALS = ("understand", "predict", "screen")
_FEW_ROWS = 200  # a rule of thumb: with fewer, only strong and simple effects show
_ORDER_OPTIONS = {True: {"time_ordered": True}, False: {"independent_rows": True}, "auto": {}}


class Recommendation(NamedTuple):
    """A method or chain as `--method` takes it, why, and how to run it.

    `python` expects `X` and `y`, and `groups` and `time` if they were given.
    """

    method: str
    reason: str
    command: str
    python: str

    def __str__(self) -> str:
        return f"{self.method}: {self.reason}\n\n{self.command}\n\n{self.python}"


def recommend(
    X: TableLike,
    y: RowValues,
    goal: str = "understand",
    *,
    groups: RowValues | None = None,
    time: RowValues | None = None,
    time_ordered: bool | str = "auto",
    task: str = "auto",
    given: ColumnChoice = None,
    file: str | os.PathLike[str] | None = None,
    target: str | None = None,
) -> Recommendation:
    """Choose a method from the table's shape and types and the goal. Nothing is fitted.

    Parameters
    ----------
    X, y : a table and its target
    goal : {"understand", "predict", "screen"}
        Find everything that is relevant; predict well with few columns; or thin a table quickly.
    groups, time : array or str, optional
        Each row's group, and its date or period; or the names of the columns that hold them.
    time_ordered : bool or "auto", default "auto"
    task : {"auto", "classification", "regression", "survival"}
    given : list, optional
        Columns to adjust for.
    file, target : optional
        The file and its target column, for the command.

    Examples
    --------
    >>> from shadowsift import recommend
    >>> from shadowsift.datasets import make_drivers
    >>> X, y, _ = make_drivers()
    >>> recommend(X, y, "screen", file="my table.csv", target="y").command
    "shadowsift select 'my table.csv' --target y --method mutual-info"
    """
    if goal not in GOALS:
        raise ValueError(f"goal={goal!r} is not one of {', '.join(map(repr, GOALS))}.")
    table = as_table(X)
    check_time_ordered(time_ordered)
    told = {name: rows for name, rows in [("groups", groups), ("time", time)] if rows is not None}
    vectors = {name: rows for name, rows in told.items() if not isinstance(rows, str)}
    checked = as_target(y, table.n_rows, task, **vectors)
    if time is not None:
        require_time_order(time_ordered)
    known = [table.names[column] for column in find_given(given, table)]
    method, reason = _choose(table, checked.task, goal)
    if not METHODS[method].suits(checked.task, bool(known)):
        cause = checked.task if METHODS[method].takes_given or not known else "given columns"
        method, reason = _choose(table, checked.task, "understand")
        reason = f"The usual method for this goal cannot handle {cause}. {reason}"

    options: dict[str, Any] = {"target": target or _name_of(y, "TARGET")}
    if isinstance(checked, Survival):
        options = {"target": target or "TIME", "event": "EVENT"}
    elif len(checked.parts) > 1:
        options = {"target": [*checked.parts]}
    options |= {"given": known, "method": method}
    options |= {name: _name_of(rows, name.upper()) for name, rows in told.items()}
    options |= {"task": task, **_ORDER_OPTIONS[time_ordered]}
    command = command_line("select", "FILE" if file is None else os.fspath(file), options)
    return Recommendation(
        method, reason, command, _python(method, task, known, [*told], time_ordered)
    )


def _choose(table: Table, task: str, goal: str) -> tuple[str, str]:
    n_rows, n_columns = table.n_rows, table.n_columns
    shape = f"{n_rows:,} rows and {count_of(n_columns, 'column')}"
    if goal == "understand":
        reason = (
            "Calibrated Boruta looks for every relevant column, including those that act only "
            "together or repeat one another, and limits false picks to about 5%."
        )
        if n_rows < _FEW_ROWS:
            reason += f" With {shape}, only strong effects can show: read the tentative ones too."
        return "calibrated", reason
    if goal == "screen":
        if task == "classification" and table.is_category.all():
            return "chi2", (
                "Every column and the target are categories, so a chi-square test of each "
                "column fits, and takes one pass. It misses columns that act only together."
            )
        return "mutual-info", (
            f"Mutual information reads the {shape} once, takes any type and sees non-linear "
            "effects. It misses columns that act only together."
        )
    reason = (
        "The minimal set is the fewest columns with which a model predicts held-out rows about as "
        "well as with any more. It sees curved effects and interactions."
    )
    if n_rows < _FEW_ROWS:
        reason += f" With {shape}, a sparse linear model may do better: compare it with l1."
    return "minimal", reason


def _name_of(column: Any, placeholder: str) -> str:
    name = column if isinstance(column, str) else getattr(column, "name", None)
    return name if isinstance(name, str) and name else placeholder


def _python(
    method: str, task: str, given: list[str], told: list[str], time_ordered: bool | str
) -> str:
    fit_arguments = "X, y" + "".join(f", {name}={name}" for name in told)
    chosen = {"task": task, "time_ordered": time_ordered}.items()
    options = [f"{name}={value!r}".replace("'", '"') for name, value in chosen if value != "auto"]
    options += [f"given={given!r}"] if given else []
    if method in ("calibrated", "minimal"):
        remark = "  # y: the time, and 1 for an event" * (task == Survival.task)
        arguments = ", ".join([*options, "random_state=0"])
        return (
            f"from shadowsift import {METHODS[method].class_name}\n\n"
            f"selector = {METHODS[method].class_name}({arguments}).fit({fit_arguments}){remark}\n"
            "print(selector.summary())"
        )
    arguments = ", ".join([f'"{method}"', *options])
    return (
        "from shadowsift.chains import build_selector, fit_selector, summarize\n\n"
        f"selector = fit_selector(build_selector({arguments}), {fit_arguments})\n"
        "print(summarize(selector))"
    )
