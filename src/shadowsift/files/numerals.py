"""Numbers as people write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.cells import contains, matches, normalize, tidy, without

_SPACERS = " '\u2019"  # between thousands
# Near enough to \p{L}, which takes Arrow milliseconds to compile, again for each column.
LETTERS = r"A-Za-z\x{B5}\x{C0}-\x{1FFF}\x{2100}-\x{214F}\x{3040}-\x{D7FF}"
_SIGN = r"[-+−–]"
CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|RUB|KRW|BRL"
# A sign, a currency, the digits and a unit. Accountants use brackets, or put the minus last.
_AMOUNT = (
    rf"^(?P<open>\(?)(?P<sign>{_SIGN}?) ?(?P<currency>(?:{CURRENCY})?) ?(?P<late_sign>{_SIGN}?)"
    r"(?P<digits>(?i:inf(?:inity)?\b|1[.,]#inf0*)|∞|{digits})(?P<last_sign>[-−]?)"
    rf" ?(?P<unit>(?:\p{{Sc}}|[%‰°{LETTERS}][{LETTERS}/°]{{0,7}}[23²³.]?)?)(?P<close>\)?)$"
)
# Excel's accounting format: a dash for zero, and the currency outside the brackets.
_ACCOUNTING = {r"^(\p{Sc}) *-$|^- *(\p{Sc})$": r"\1\2 0", r"^(\p{Sc}) *(\(?) *": r"\2\1"}
SMALL_PAIR = r"^(0|([1-9]|1\d)([.,]([1-9]|1\d))?)$"  # may be the choices 1,2 or the version 3.10
_MARKED = re.compile(r"\d[.,]\d")
_TELLING = 200  # the first columns and cells, so that a large table costs no more
_TO_FLOATS = pc.CastOptions(pa.float64())


@dataclass(frozen=True)
class Numbers:
    """Numbers with one unit, one decimal mark and one mark between thousands; "" for none."""

    point: str
    group: str = ""
    unit: str = ""
    noun = "number"

    @classmethod
    def grouped(cls, point: str) -> Numbers:
        return cls(point, "," if point == "." else ".")

    @property
    def digits(self) -> str:
        """The pattern of an unsigned number. Thousands are set apart in threes, or as in India."""
        whole = rf"[1-9]\d{{0,2}}(?:[{_SPACERS}{self.group}]\d{{3}})+|\d+"
        if self.group == ",":
            whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"
        if self.point:
            whole = rf"(?:{whole})(?:[{self.point}]\d*)?|[{self.point}]\d+"
        return rf"(?:{whole})(?:[eE][-+]?\d+)?"

    def parse_bare(self, cells: pa.Array) -> pa.Array | None:
        """The quick way, if every cell is as a program writes it."""
        if self.unit or (self.point != "." and contains(cells, b".")):
            return None
        if self.point == ",":
            cells = pc.replace_substring(cells, ",", ".")
        try:
            if len(cells) > 500:
                pc.cast(cells[:50], options=_TO_FLOATS)  # each cell that fails is slow; look first
            return pc.call_function("cast", [cells], _TO_FLOATS)
        except pa.ArrowInvalid:
            return None

    def parse(self, cells: pa.Array) -> pa.Array:
        """Floats, and null where a cell is anything else."""
        if (values := self.parse_bare(cells)) is None:
            values = self.parse_bare(cells := tidy(cells))
        if values is not None:
            return values
        if not self.unit and not matches(cells, rf"^[-+]?{self.digits}$").false_count:
            return self._to_floats(cells)
        parts = self._split(cells)
        digits = pc.replace_substring_regex(_joined(parts, "digits"), "∞|.*#.*", "inf")
        values, unit = self._to_floats(digits), _joined(parts, "currency", "unit")
        # 0 beside $5 is plain, but 5 beside 5k is not. Infinity is the same in any unit.
        is_optional = not any(map(str.isalpha, self.unit)) and self.unit not in ("%", "‰")
        is_plain = pc.and_(pc.equal(unit, ""), pc.or_(pc.is_inf(values), is_optional))
        fits = pc.or_(pc.equal(unit, self.unit), is_plain)
        fits = pc.and_(fits, pc.is_in(_joined(parts, "open", "close"), pa.array(["", "()"])))
        negative = matches(_joined(parts, "open", "sign", "late_sign", "last_sign"), "[-−–(]")
        return without(pc.if_else(negative, pc.negate(values), values), pc.invert(fits))

    def with_usual_unit(self, cells: pa.Array) -> Numbers:
        cells = cells.filter(matches(cells, r"\p{Nd}"))
        if not matches(cells, r"[^-+.,\d]").true_count:
            return self
        units = _joined(self._split(cells), "currency", "unit").drop_null().to_pylist()
        return replace(self, unit=max(units, key=units.count, default=""))

    def _split(self, cells: pa.Array) -> pa.Array:
        cells = normalize(cells, narrow=True)
        for spelling, usual in _ACCOUNTING.items():
            cells = pc.replace_substring_regex(cells, spelling, usual)
        return pc.extract_regex(cells, _AMOUNT.replace("{digits}", self.digits))

    def _to_floats(self, digits: pa.Array) -> pa.Array:
        digits = pc.replace_substring_regex(digits, f"[{_SPACERS}{self.group}]", "")
        return pc.replace_substring(digits, ",", ".").cast(pa.float64())


def _joined(parts: pa.Array, *fields: str) -> pa.Array:
    return pc.binary_join_element_wise(*(pc.struct_field(parts, field) for field in fields), "")


def find_usual_numbers(columns: Iterable[Iterable[Any]], separator: str | None) -> Numbers:
    """Go by cells such as 0,25 or 1,234.5, which can be read in one way only.

    A column has no say if a cell such as 1,2,3 shows that its marks are not those of numbers.
    """
    spellings = {
        mark: re.compile(rf"[^\w.,]*{Numbers.grouped(mark).digits}[^\w.,]*") for mark in ".,"
    }
    seen, proven = set(), set()
    for cells in islice(columns, _TELLING):
        texts = islice((c for c in cells if isinstance(c, str) and _MARKED.search(c)), _TELLING)
        marked = {" ".join(text.split()) for text in texts}
        marks = [mark for mark in ".," if all(map(spellings[mark].fullmatch, marked))]
        if len(marks) == 1:
            seen.update(marks)
            is_plain = marks == ["."] and separator != ";"
            if is_plain or not all(re.match(SMALL_PAIR, cell) for cell in marked):
                proven.update(marks)
    if proven == {","} and separator == ",":
        return Numbers(",")  # between commas 2.854 is plainly a fraction, so it stays in doubt
    if len(proven) == 1:
        return Numbers.grouped(proven.pop())
    doubts_points = separator == ";" or ("," in seen and separator != ",")
    return Numbers("" if doubts_points else ".")
