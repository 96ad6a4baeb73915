"""Read one column of any type as numbers."""

import warnings
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from shadowsift.table.table import RowValues, Unit

_NUMBER_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_NUMBER = Real | Decimal | np.bool_
_EXACT_INTEGERS = 2**53  # in float64
_FEWEST_NUMERALS = 30  # fewer distinct numbers work well enough as levels


class Column(NamedTuple):
    kind: Literal["number", "date", "duration", "category"]
    values: np.ndarray  # floats, NaN for a gap; a category holds positions in `levels`
    levels: np.ndarray | None = None
    ranks: np.ndarray | None = None  # each level's place, if the levels are ordered or numbers
    unit: Unit | None = None


def read_column(data: RowValues, name: str) -> Column:
    """Read a pandas, Polars or Arrow series, or a one-dimensional array or list."""
    if not isinstance(data, pd.Series) and nw.dependencies.is_into_series(data):
        return _read_other_series(nw.from_native(data, series_only=True), name)
    series = data if isinstance(data, pd.Series) else pd.Series(data)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _read_category(series, name)
    kind = series.dtype.kind
    held = pd.api.types.infer_dtype(series) if kind == "O" else ""
    if held == "period":
        series, kind = pd.Series(pd.PeriodIndex(series).to_timestamp()), "M"
    if held.startswith("mixed") and all(isinstance(cell, _NUMBER) for cell in series.dropna()):
        held = "floating"
    if kind == "c" or held == "complex":
        raise ValueError(f"Complex data not supported: split {name} into two real columns.")
    if kind in "biuf" or held in _NUMBER_TYPES:
        return _read_numbers(series)
    if kind == "M" or held in ("date", "datetime", "datetime64"):
        dates = _read_seconds(pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy())
        return dates._replace(unit=Unit("date", getattr(series.dtype, "tz", None)))
    if kind == "m" or held in ("timedelta", "timedelta64"):
        return _read_seconds(pd.to_timedelta(series).to_numpy())
    if held == "time":
        clock = series.map(lambda time: time.strftime("%H:%M:%S.%f"), na_action="ignore")
        return _read_seconds(pd.to_timedelta(clock).to_numpy())._replace(unit=Unit("time"))
    column = _read_category(series, name)
    _warn_of_numbers_as_text(column.levels, name)
    return column


def as_category(numbers: np.ndarray) -> Column:
    """Treat each distinct number as a level."""
    positions, levels = pd.factorize(numbers, sort=True)
    return Column("category", np.where(positions < 0, np.nan, positions), levels)


def _read_other_series(series: Any, name: str) -> Column:
    if series.dtype.is_float():
        return Column("number", series.to_numpy())
    if series.dtype.is_decimal() or series.dtype in (nw.Int128, nw.UInt128):
        return Column("number", series.cast(nw.Float64).to_numpy())
    if series.dtype.is_integer() and series.null_count():
        return read_column(series.to_pandas(), name)
    if series.dtype in (nw.String, nw.Categorical, nw.Enum):
        return read_column(series.to_pandas(), name)
    if series.dtype.is_nested():
        raise _nested(name)
    column, zone = read_column(series.to_numpy(), name), getattr(series.dtype, "time_zone", None)
    return column._replace(unit=Unit("date", zone)) if zone else column


def _read_numbers(series: pd.Series) -> Column:
    if series.dtype == np.float32:
        return Column("number", series.to_numpy())
    values = series.to_numpy(np.float64, na_value=np.nan)
    if series.dtype.kind in "iu" and (np.abs(values) >= _EXACT_INTEGERS).any():
        # Such integers run together as floats; their differences may not.
        present = series.notna().to_numpy()
        whole = series[present].to_numpy(f"{series.dtype.kind}8")
        values = np.full(len(series), np.nan)
        values[present] = (whole - whole.min()).view(np.uint64)
        return Column("number", values, unit=Unit("number", origin=int(whole.min())))
    return Column("number", values)


def _read_seconds(times: np.ndarray) -> Column:
    seconds = (times - np.zeros(1, times.dtype)) / np.timedelta64(1, "s")
    if times.dtype.kind == "M":
        return Column("date", seconds, unit=Unit("date"))
    return Column("duration", seconds, unit=Unit("duration"))


def _read_category(series: pd.Series, name: str) -> Column:
    try:
        positions, found = pd.factorize(series)
    except TypeError, NotImplementedError:
        raise _nested(name) from None
    levels = np.asarray(found, dtype=object)
    # One order of levels, whichever library or row order they came in.
    held = pd.api.types.infer_dtype(levels)
    keys = levels if held in {*_NUMBER_TYPES, "bytes"} else levels.astype(np.dtypes.StringDType())
    order = np.argsort(keys, kind="stable")
    renumbered = np.full(len(levels) + 1, np.nan)
    renumbered[order] = np.arange(len(levels))
    ranks, unit = np.arange(len(levels)) if held in _NUMBER_TYPES else None, None
    if isinstance(found, pd.CategoricalIndex) and found.ordered:
        ranks = np.argsort(np.argsort(found.codes[order]))
        unit = Unit("order", ranks=ranks)
    return Column("category", renumbered[positions], levels[order], ranks, unit)


def _warn_of_numbers_as_text(levels: Any, name: str) -> None:
    """One "?" turns measurements into text, whose levels hardly repeat and so can show nothing."""
    if len(levels) < _FEWEST_NUMERALS:
        return
    numbers = pd.to_numeric(levels[:: len(levels) // _FEWEST_NUMERALS], errors="coerce")
    # Whole numbers alone may well be codes.
    if np.isfinite(numbers).mean() > 0.8 and (numbers[np.isfinite(numbers)] % 1 > 0).any():
        warnings.warn(
            f"The numbers in {name} are stored as text, or among text, so each counts as a "
            "category of its own. If they are quantities, convert them with "
            "pandas.to_numeric(..., errors='coerce'); if codes, give them a category type.",
            DataConversionWarning,
            stacklevel=2,
        )


def _nested(name: str) -> TypeError:
    return TypeError(
        f"There are lists or other nested values in {name}; each argument must be a string, a "
        "number or a date. Spread them over several columns, or leave the column out."
    )
