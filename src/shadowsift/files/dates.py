"""Dates and times of day as people write them."""

import datetime as dt
import re
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.cells import normalize, tidy

SHORT_YEAR = r"^\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d\d($|[, ])"
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number))
}
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
DATE_WORDS = "|".join([_WEEKDAYS, *(name[:3] for name in _MONTHS.split())])  # that may come first
_CLOCK = r"(?P<h>\d{1,3}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>am|pm|)"
_MOMENT = (
    rf"^(?:(?:{_WEEKDAYS})[a-z]*,? +)?(?P<day>[^:]*?)"
    rf"(?:(?:t|,? +){_CLOCK} ?(?:z|utc|gmt|(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?$"
)
# The spellings of a day, with the order of their fields. After a "?", the user's order counts.
_DAYS = {
    r"(\d{4})(?:[-/年년]|\.) ?(\d\d?)(?:[-/月월]|\.) ?(\d\d?)[.日일]?": "ymd",
    r"((?:1[89]|2\d)\d\d)[-/](\d\d)": "ym",
    r"(\d\d?(?! )|[a-z]+)[-/ ]((?:1[89]|2\d)\d\d)": "my",
    r"(\d\d?)[-/. ]*([a-z]+)[-/., ]*(\d{4}|\b\d\d)": "dmy",
    r"([a-z]+)\.? (\d\d?),? (\d{4})": "mdy",
    r"(\d\d?)\. ?(\d\d?)\. ?(\d{4})|(\d\d)\.(\d\d)\.(\d\d)": "dmy?",
    r"(\d\d?)[-/](\d\d?)[-/](\d{4}|\d\d)": "?",
}


@dataclass(frozen=True)
class Dates:
    """Dates, with or without a time. With no `order`, 01/02/2024 is not one."""

    order: str | None
    noun = "date"

    def parse(self, cells: pa.Array) -> pa.Array:
        """Timestamps, in UTC where a cell has an offset."""
        cells = tidy(cells)
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):  # the quick way, for ISO 8601
                cells[:50].cast(pa.timestamp("us", zone))  # each cell that fails is slow
                return cells.cast(pa.timestamp("us", zone)).cast(pa.timestamp("us"))
        parts = pc.extract_regex(pc.ascii_lower(normalize(cells, narrow=True)), _MOMENT)
        spelled = pc.struct_field(parts, "day").dictionary_encode()
        days = pa.array(map(self._day, spelled.dictionary.to_pylist()), pa.timestamp("us"))
        offset = _duration(_number(parts, "zh"), _number(parts, "zm"), 0)
        is_west = pc.equal(pc.struct_field(parts, "sign"), "-")
        offset = pc.if_else(is_west, pc.negate(offset), offset)
        return pc.add(days.take(spelled.indices), pc.subtract(_clock(parts), offset))

    def _day(self, text: str) -> dt.datetime | None:
        for pattern, order in _DAYS.items():
            if match := re.fullmatch(pattern, text, re.ASCII):
                if order.endswith("?"):
                    order = self.order or order[:-1]
                field = dict(zip(order, filter(None, match.groups()), strict=False))
                with suppress(KeyError, ValueError):
                    year, month = int(field["y"]), _MONTH_NUMBERS[field["m"].lstrip("0")]
                    year = (year - 69) % 100 + 1969 if len(field["y"]) == 2 else year
                    return dt.datetime(year, month, int(field.get("d", 1)))
        return None


@dataclass(frozen=True)
class Times:
    """Times of day, or lengths of time in hours and minutes."""

    noun = "time"

    def parse(self, cells: pa.Array) -> pa.Array:
        return _clock(pc.extract_regex(pc.ascii_lower(tidy(cells)), f"^{_CLOCK}$"))


def _clock(parts: pa.Array) -> pa.Array:
    hours, half = _number(parts, "h"), pc.struct_field(parts, "half")
    twelve = pc.and_(pc.not_equal(half, ""), pc.greater_equal(hours, 12))
    hours = pc.if_else(twelve, pc.subtract(hours, 12), hours)
    hours = pc.if_else(pc.equal(half, "pm"), pc.add(hours, 12), hours)
    return _duration(hours, _number(parts, "m"), _number(parts, "s"))


def _duration(hours: pa.Array, minutes: pa.Array, seconds: pa.Array) -> pa.Array:
    seconds = pc.add(pc.multiply(pc.add(pc.multiply(hours, 60), minutes), 60), seconds)
    return pc.round(pc.multiply(seconds, 1e6)).cast(pa.int64()).cast(pa.duration("us"))


def _number(parts: pa.Array, field: str) -> pa.Array:
    text = pc.utf8_lpad(pc.struct_field(parts, field), 1, "0")
    return pc.replace_substring(text, ",", ".").cast(pa.float64())
