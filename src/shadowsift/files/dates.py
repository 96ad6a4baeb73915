"""Dates and times of day as people write them."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_NO_TEXT = pa.scalar(None, pa.string())
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[-+]\d\d(:?\d\d)?)?)?$"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?"
_DAY_AND_CLOCK = rf"^{_WEEKDAY}(?P<day>[^:]*?)(?:,? +(?P<clock>{_CLOCK})(?: UTC| GMT)?)?$"
SHORT_YEAR = r"^\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d\d($|[, ])"

# A pattern that a day must match, and its formats once the punctuation is turned into spaces.
_Spellings = list[tuple[str, list[str]]]
_UNAMBIGUOUS: _Spellings = [
    (r"\d{4}(-\d\d?-|/\d\d?/|\. ?\d\d?\. ?|[年년] ?\d\d?[月월] ?)\d\d?[.日일]?", ["%Y %m %d"]),
    (r"(1[89]|2\d)\d\d[-/]\d\d", ["%Y %m"]),
    (r"\d\d?[-/](1[89]|2\d)\d\d", ["%m %Y"]),
    (r"\d\d?[-/. ]*[A-Za-z]{3,9}[-/., ]*\d{4}", ["%d %b %Y", "%d %B %Y"]),
    (r"\d\d?[-/ ][A-Za-z]{3}[-/ ]\d\d", ["%d %b %y"]),
    (r"[A-Za-z]{3,9}\.? \d\d?,? \d{4}", ["%b %d %Y", "%B %d %Y"]),
    (r"[A-Za-z]{3,9}[- ]\d{4}", ["%b %Y", "%B %Y"]),
]
_DOTTED_LONG, _DOTTED_SHORT = r"\d\d?\. ?\d\d?\. ?\d{4}", r"\d\d\.\d\d\.\d\d"
_LONG, _SHORT = r"\d\d?(/\d\d?/|-\d\d?-)\d{4}", r"\d\d?(/\d\d?/|-\d\d?-)\d\d"
_DOTTED: _Spellings = [(_DOTTED_LONG, ["%d %m %Y"]), (_DOTTED_SHORT, ["%d %m %y"])]
_SPELLINGS: dict[str | None, _Spellings] = {
    None: _UNAMBIGUOUS + _DOTTED,
    "dmy": [*_UNAMBIGUOUS, *_DOTTED, (_LONG, ["%d %m %Y"]), (_SHORT, ["%d %m %y"])],
    "mdy": [
        *_UNAMBIGUOUS,
        (f"{_LONG}|{_DOTTED_LONG}", ["%m %d %Y"]),
        (f"{_SHORT}|{_DOTTED_SHORT}", ["%m %d %y"]),
    ],
}


@dataclass(frozen=True)
class Dates:
    """Dates, with or without a time. With no `order`, 01/02/2024 is not one."""

    order: str | None
    noun = "date"

    def parse(self, cells: pa.Array) -> pa.Array:
        """Timestamps, in UTC where a cell has an offset, and null for anything else."""
        encoded = cells.dictionary_encode()
        distinct = encoded.dictionary
        moments = _parse_format(_matching(distinct, _ISO), "ISO8601")
        if moments.null_count:
            moments = pc.coalesce(moments, self._parse_spelled(distinct))
        return moments.take(encoded.indices)

    def _parse_spelled(self, cells: pa.Array) -> pa.Array:
        parts = pc.extract_regex(pc.utf8_normalize(cells, "NFKC"), _DAY_AND_CLOCK)
        day, clock = pc.struct_field(parts, "day"), pc.struct_field(parts, "clock")
        days = pa.nulls(len(cells), pa.timestamp("us"))
        for pattern, formats in _SPELLINGS[self.order]:
            matching = _matching(day, f"^({pattern})$")
            if matching.null_count < len(cells):
                words = pc.replace_substring_regex(matching, r"([A-Za-z]+|\d+)[^A-Za-z\d]*", r"\1 ")
                words = pc.utf8_rtrim_whitespace(words)
                days = pc.coalesce(days, *(_parse_format(words, form) for form in formats))
        return pc.add(days, Times().parse(pc.if_else(pc.equal(clock, ""), "0:00", clock)))


@dataclass(frozen=True)
class Times:
    """Times of day, or lengths of time in hours and minutes."""

    noun = "time"

    def parse(self, cells: pa.Array) -> pa.Array:
        parts = pc.extract_regex(
            pc.utf8_lower(cells),
            r"^(?P<h>\d{1,3}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>am|pm|)$",
        )

        def number(field: str) -> pa.Array:
            text = pc.utf8_lpad(pc.struct_field(parts, field), 1, "0")
            return pc.replace_substring(text, ",", ".").cast(pa.float64())

        hours, half = number("h"), pc.struct_field(parts, "half")
        twelve = pc.and_(pc.not_equal(half, ""), pc.greater_equal(hours, 12))
        hours = pc.if_else(twelve, pc.subtract(hours, 12), hours)
        hours = pc.if_else(pc.equal(half, "pm"), pc.add(hours, 12), hours)
        seconds = pc.add(pc.multiply(pc.add(pc.multiply(hours, 60), number("m")), 60), number("s"))
        return pc.round(pc.multiply(seconds, 1e6)).cast(pa.int64()).cast(pa.duration("us"))


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(cells, pattern), cells, _NO_TEXT)


def _parse_format(cells: pa.Array, form: str) -> pa.Array:
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.timestamp("us"))
    moments = pd.to_datetime(cells.to_pandas(), format=form, errors="coerce", utc=True)
    return pa.Array.from_pandas(moments).cast(pa.timestamp("us"), safe=False)
