"""Find the columns that a parameter gives by name, by label, by position or as a mask."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from shadowsift.table.table import ColumnChoice, Table
from shadowsift.wording import suggest


def find_columns(wanted: ColumnChoice, names: Sequence[str], parameter: str) -> np.ndarray:
    """Positions of the columns that `parameter` gives by name, by position or as a mask."""
    if wanted is None:
        return np.empty(0, np.intp)
    items = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else [*wanted]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(
                f"{parameter} is a mask of {len(items)} values, but X has {len(names)} columns."
            )
        return np.flatnonzero(np.array(items))
    by_name = {name: position for position, name in enumerate(names)}
    positions = []
    for item in items:
        if isinstance(item, Integral) and -len(names) <= int(item) < len(names):
            positions.append(int(item) % len(names))
        elif isinstance(item, str) and item in by_name:
            positions.append(by_name[item])
        else:
            remedy = f"Give a column's name, or its position from 0 to {len(names) - 1}."
            remedy = suggest(item, names, remedy) if isinstance(item, str) else remedy
            raise ValueError(f"{parameter} names {item!r}, which is not a column. {remedy}")
    return np.array(positions, np.intp)


def find_categories(categorical_features: ColumnChoice, names: Sequence[str]) -> np.ndarray:
    """The positions of the columns that are categories whatever their type."""
    auto = isinstance(categorical_features, str) and categorical_features == "auto"
    return find_columns(None if auto else categorical_features, names, "categorical_features")


def find_labelled(wanted: ColumnChoice, table: Table, parameter: str) -> np.ndarray:
    """As `find_columns`, where a pandas frame's labels may also be numbers, tuples or dates."""
    return find_columns(labels_as_names(wanted, table, parameter), table.names, parameter)


def labels_as_names(wanted: ColumnChoice, table: Table, parameter: str) -> ColumnChoice:
    if wanted is None or isinstance(wanted, str) or not isinstance(table.frame, pd.DataFrame):
        return wanted
    positions = {label: position for position, label in enumerate(table.frame.columns)}
    items = list(wanted) if isinstance(wanted, Iterable) else [wanted]
    for at, item in enumerate(items):
        if isinstance(item, bool | np.bool_ | str) or not isinstance(item, Hashable):
            continue
        if item in positions:
            items[at] = table.names[positions[item]]
            if isinstance(item, Integral) and item != positions[item] and item < table.n_columns:
                raise ValueError(
                    f"{parameter} holds {item}, which is the name of one column and the position "
                    f"of another. Write the name of the one you mean as text: {items[at]!r}."
                )
    return items


def find_given(given: ColumnChoice, table: Table) -> np.ndarray:
    columns = np.unique(find_labelled(given, table, "given"))
    if len(columns) == table.n_columns:
        raise ValueError(
            "given names every column of X, so none is left to judge. X must hold the candidates "
            "too."
        )
    return columns


def join_choices(*choices: Any) -> list[Any]:
    """As one list of names and positions."""
    lists = [
        [own] if isinstance(own, str | Integral) else own for own in choices if own is not None
    ]
    items = [
        at if isinstance(item, bool | np.bool_) else item
        for own in lists
        for at, item in enumerate(own)
        if item is not False and item is not np.False_
    ]
    return list(dict.fromkeys(items))
