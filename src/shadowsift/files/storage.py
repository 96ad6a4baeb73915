"""Give columns of text the types that they are read as, where a type loses nothing."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from shadowsift.files.cells import is_text, matches, trim, without, without_gaps
from shadowsift.files.dates import SHORT_YEAR
from shadowsift.files.inference import Choice, ColumnRule
from shadowsift.files.reader import Reader
from shadowsift.files.source import Batch, Source
from shadowsift.wording import quote

_INTEGER = r"^(0|-?[1-9]\d*)$"
_FLOAT = r"(?i)^[-−–(]?([\d.,'\x{2019}\pZ]+(e[-+]?\d\d?)?[-−)]?|\+?(inf(inity)?|∞))$"
# Leading zeros, or digits past a float's.
_LOST_IN_A_FLOAT = r"^-?0\d|^-?\d{16,}$|[1-9]([^\deE]?\d){19}"
# A time zone, or fractions of a microsecond. And what a type would invent: a day, or a century.
_LOST_IN_A_MOMENT = r"(?i):.*(Z|[-+]\d\d(:?\d\d)?|UTC|GMT)$|[.,]\d{7}|^\w+[-/ ]\d+$|" + SHORT_YEAR


def typed_batches(source: Source, names: Sequence[str]) -> Iterator[Batch]:
    """The named columns, with null for the values of --na. Typing text takes a first pass."""
    if source.is_typed:
        for columns, lines in source.batches(names):
            yield Batch([without_gaps(cells, source.options.na) for cells in columns], lines)
        return
    if source.encoding_is_doubtful:
        _require_ascii(source, names)
    reader = _Keeper(source, names)
    reader.settle(lambda batches: deque(batches, maxlen=0))
    yield from reader.batches()


@dataclass(frozen=True)
class _Stored:
    rule: ColumnRule | None = None  # None keeps the text
    type: pa.DataType | None = None

    def parse(self, cells: pa.Array) -> pa.Array:
        if self.rule is None:
            return cells
        values = self.rule.parse(cells)
        return without(values, values.is_null(nan_is_null=True)).cast(self.type)


class _Keeper(Reader):
    """Reads as for a fit, but a column stays as it is where that would change it or stop."""

    def _choose(self, name: str, cells: pa.Array, lines: np.ndarray) -> Choice:
        with suppress(ValueError):
            rule, values, _ = super()._choose(name, cells, lines)
            filled = without(cells, values.is_null(nan_is_null=True))
            if not is_text(values) and (kind := _lossless_type(trim(filled), values.type)):
                return Choice(_Stored(rule, kind), values)
        return Choice(_Stored(), cells)


def _lossless_type(cells: pa.Array, kind: pa.DataType) -> pa.DataType | None:
    if cells.null_count == len(cells):
        return None
    if kind in (pa.int64(), pa.float64()):
        if not any(matches(some, _INTEGER).false_count for some in (cells[:20], cells)):
            return pa.int64()
        loses = matches(cells, _FLOAT).false_count or matches(cells, _LOST_IN_A_FLOAT).true_count
        return None if loses else kind
    if pa.types.is_timestamp(kind) and not matches(cells, _LOST_IN_A_MOMENT).true_count:
        return kind if matches(cells, ":").true_count else pa.date32()
    return kind if kind == pa.bool_() else None


def _require_ascii(source: Source, names: Sequence[str]) -> None:
    """These formats hold letters, not bytes, so a wrong guess would garble them for good."""
    columns = (cells for batch in source.batches(names) for cells in batch.columns)
    for cells in chain([pa.array(names)], columns):
        if words := cells.filter(matches(cells, "[[:^ascii:]]")):
            raise ValueError(
                f"The encoding of {source.label} is uncertain. If {quote(words[0].as_py())} is "
                f"right, add --encoding {source.encoding}, or else name another. Or write CSV, "
                "which keeps the bytes."
            )
