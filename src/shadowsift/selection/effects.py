"""The stored effects of a selection, as plain arrays. None is of fewer than ten rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

# `drift` is "range", "fades", "reverses" or empty. In a family that `is_loose`, the head is a
# category that determines the others, which are not all alike.
COLUMN_FIELDS = {
    "feature": object,
    "direction": object,
    "strength": float,
    "effect": object,
    "partner": object,
    "family": object,
    "is_loose": bool,
    "drift": object,
}
# `kind` is "mean", "share" or "ratio", and `overall` the measure of all rows.
RANGE_FIELDS = (
    dict.fromkeys(("feature", "part", "partner_range", "measure", "kind"), object)
    | {"overall": float, "range": object, "low": float, "high": float, "rows": np.int64}
    | dict.fromkeys(("mean", "lower", "upper"), float)
)
MISSING_LABEL, OTHERS_LABEL = "(missing)", "(other levels)"
# A picture has all levels up to the first number, and else the second from each end.
ALL_LEVELS_DRAWN, _LEVELS_AT_EACH_END = 12, 5
_SHOWN = ["range", "rows", "mean", "lower", "upper", "measure", "low", "high"]


# "columns" has the `COLUMN_FIELDS` of each column that the method selected, and "ranges" the
# `RANGE_FIELDS` of their ranges and levels. Columns go by name, so that a chain can pass them on.
type Effects = Mapping[str, dict[str, np.ndarray]]


class DeferredEffects(Mapping[str, dict[str, np.ndarray]]):
    """Worked out when first read, copied or pickled. Only until then does `find` hold any rows."""

    def __init__(self, find: Callable[[], Effects]) -> None:
        self._found: Effects | Callable[[], Effects] = find

    def __getitem__(self, key: str) -> dict[str, np.ndarray]:
        found = self._found
        self._found = found = found() if callable(found) else found
        return found[key]

    def __iter__(self) -> Iterator[str]:
        return iter(("columns", "ranges"))

    def __len__(self) -> int:
        return 2

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ({**self},)


def as_arrays(fields: Mapping[str, Any], records: Sequence[Sequence[Any]]) -> dict[str, np.ndarray]:
    columns: Iterator[Any] = zip(*records, strict=True) if records else iter([()] * len(fields))
    return {name: np.array(own, fields[name]) for name, own in zip(fields, columns, strict=True)}


def by_column(effects: Effects, names: np.ndarray, selected: np.ndarray) -> dict[str, np.ndarray]:
    """`COLUMN_FIELDS` for all `names`. A column that is not selected has no effect or relatives."""
    places = pd.Index(names, object).get_indexer(effects["columns"]["feature"])
    is_kept = selected[places]
    found = {name: np.full(len(names), "", object) for name in COLUMN_FIELDS}
    found |= {
        "feature": names.copy(),
        "strength": np.full(len(names), np.nan),
        "family": names.copy(),
    }
    found["is_loose"] = np.zeros(len(names), bool)
    for name, values in effects["columns"].items():
        found[name][places[is_kept]] = values[is_kept]
    # Where a later step of a chain dropped the head of a family, the strongest left takes over.
    kept, heirs = set(names[selected]), dict[str, str]()
    for column in places[is_kept][np.argsort(-found["strength"][places[is_kept]], kind="stable")]:
        if (head := found["family"][column]) not in kept:
            heir = heirs.setdefault(head, names[column])
            found["family"][column] = names[column] if found["is_loose"][column] else heir
    return found


def extreme_levels(lowers: Sequence[float], uppers: Sequence[float]) -> list[int]:
    """The places of the highest levels and then of the lowest, for a picture and its sentence.

    They go by their intervals, since the highest of many means is mostly that of a small level.
    """
    by_lower = sorted(range(len(lowers)), key=lowers.__getitem__, reverse=True)
    by_upper = sorted(sorted(by_lower[_LEVELS_AT_EACH_END:]), key=uppers.__getitem__)
    return by_lower[:_LEVELS_AT_EACH_END] + by_upper[:_LEVELS_AT_EACH_END]


def ranges_of(effects: Effects, names: np.ndarray) -> pd.DataFrame:
    """All `RANGE_FIELDS` of the columns with these `names`, in their order."""
    ranges = effects["ranges"]
    places = pd.Index(names, object).get_indexer(ranges["feature"])
    rows = np.argsort(places, kind="stable")[np.count_nonzero(places < 0) :]
    return pd.DataFrame({name: values[rows] for name, values in ranges.items()})


def shown_ranges(ranges: pd.DataFrame, by_partner: bool) -> pd.DataFrame:
    """As `effects()` gives them."""
    own = ranges[(ranges["partner_range"] != "") == by_partner].reset_index(drop=True)
    return own[["feature", "part", *["partner_range"] * by_partner, *_SHOWN]]
