"""Numbers as people write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.source import DecimalHint

_SPACERS = " '\u2019"  # between thousands
# Near enough to \p{L}, which takes Arrow milliseconds to compile, again for each column.
LETTERS = r"A-Za-z\x{B5}\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}"
_SIGN = r"[-+−–]"
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|RUB|KRW|BRL"
# A sign, a currency, the digits and a unit. Accountants use brackets, or put the minus last.
_AMOUNT = (
    rf"^(?P<open>\(?)(?P<sign>{_SIGN}?) ?(?P<currency>(?:{_CURRENCY})?) ?"
    rf"(?P<late_sign>{_SIGN}?)(?P<digits>{{digits}})(?P<last_sign>[-−]?)"
    rf" ?(?P<unit>(?:\p{{Sc}}|[%‰°{LETTERS}][{LETTERS}/°]{{0,7}}[23.]?)?)(?P<close>\)?)$"
)
# Excel's accounting format: a dash for zero, and the currency outside the brackets.
_ACCOUNTING = {r"^(\p{Sc}) *-$|^- *(\p{Sc})$": r"\1\2 0", r"^(\p{Sc}) *(\(?) *": r"\2\1"}
_NO_TEXT = pa.scalar(None, pa.string())


def _digits(mark: str | None) -> str:
    """The pattern of an unsigned number. Thousands may be set apart, in threes or as in India."""
    exponent = r"(?:[eE][-+]?\d+)?"
    spaced = rf"[1-9]\d{{0,2}}(?:[{_SPACERS}]\d{{3}})+"
    if mark is None:
        return rf"(?:{spaced}|\d+){exponent}"
    if mark == ".":
        point, grouped = r"\.", r"[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"
    else:
        point, grouped = ",", r"[1-9]\d{0,2}(?:\.\d{3})+"
    return rf"(?:(?:{grouped}|{spaced}|\d+)(?:{point}\d*)?|{point}\d+){exponent}"


_SPELLINGS = {mark: re.compile(rf"[^\w.,]*{_digits(mark)}[^\w.,]*") for mark in ".,"}


@dataclass(frozen=True)
class Numbers:
    """Numbers with one decimal mark (None: they have no fractions) and one unit."""

    mark: str | None
    unit: str = ""
    noun = "number"

    def parse(self, cells: pa.Array) -> pa.Array:
        """Floats, and null where a cell is anything else."""
        if not self.unit:
            bare = pc.match_substring_regex(cells, rf"^[-+]?{_digits(self.mark)}$")
            if pc.all(bare, min_count=0).as_py():
                return self._to_floats(cells)
        parts = self._split(cells)
        unit = self._units(parts)
        fits = pc.equal(unit, self.unit)
        if not any(map(str.isalpha, self.unit)) and self.unit not in "%‰":
            fits = pc.or_(fits, pc.equal(unit, ""))  # 0 beside $5 is plain, but 5 beside 5k is not
        bracketed = pc.equal(pc.struct_field(parts, "open"), "(")
        fits = pc.and_(fits, pc.equal(bracketed, pc.equal(pc.struct_field(parts, "close"), ")")))
        signs = _joined(parts, "sign", "late_sign", "last_sign")
        negative = pc.or_(bracketed, pc.match_substring_regex(signs, "[-−–]"))
        values = self._to_floats(pc.if_else(fits, pc.struct_field(parts, "digits"), _NO_TEXT))
        values = pc.if_else(negative, pc.negate(values), values)
        endless = pc.match_substring_regex(cells, "(?i)^[-+]?inf(inity)?$")
        return pc.coalesce(values, pc.if_else(endless, cells, _NO_TEXT).cast(pa.float64()))

    def with_usual_unit(self, cells: pa.Array) -> "Numbers":
        counts = pc.value_counts(self._units(self._split(cells)).drop_null()).to_pylist()
        usual = max(counts, key=lambda entry: entry["counts"], default={"values": ""})["values"]
        return Numbers(self.mark, usual)

    def _split(self, cells: pa.Array) -> pa.Array:
        plain_forms = pc.utf8_normalize(cells, "NFKC")  # full-width digits, no-break spaces
        for spelling, usual in _ACCOUNTING.items():
            plain_forms = pc.replace_substring_regex(plain_forms, spelling, usual)
        return pc.extract_regex(plain_forms, _AMOUNT.replace("{digits}", _digits(self.mark)))

    def _units(self, parts: pa.Array) -> pa.Array:
        return _joined(parts, "currency", "unit")

    def _to_floats(self, digits: pa.Array) -> pa.Array:
        group = f"[.{_SPACERS}]" if self.mark == "," else f"[,{_SPACERS}]"
        digits = pc.replace_substring_regex(digits, group, "")
        return pc.replace_substring(digits, ",", ".").cast(pa.float64())


@dataclass(frozen=True)
class Integers:
    """Whole numbers, kept exact."""

    noun = "number"

    def parse(self, cells: pa.Array) -> pa.Array:
        short = pc.match_substring_regex(cells, r"^-?(\d{1,18}|[0-8]\d{18}|9[01]\d{17})$")
        return pc.if_else(short, cells, _NO_TEXT).cast(pa.int64())


def _joined(parts: pa.Array, *fields: str) -> pa.Array:
    return pc.binary_join_element_wise(*(pc.struct_field(parts, field) for field in fields), "")


def looks_like_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def find_decimal_mark(cells: Iterable[str], separator: str | None) -> DecimalHint:
    """Go by cells such as 12,5 or 1,234.5, which can be read in one way only."""
    marks = set()
    for cell in islice((cell for cell in cells if "," in cell or "." in cell), 5_000):
        cell = " ".join(cell.split())
        possible = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
        if len(possible) == 1:
            marks.update(possible)
    if len(marks) == 1:
        return DecimalHint(marks.pop())
    return DecimalHint(None, distrust_points=separator == ";" or (bool(marks) and separator != ","))
