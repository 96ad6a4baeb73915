"""Choose types for columns of text that go into Parquet or a workbook, losing nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.cells import Booleans, Rule, convert, is_text, spread, tidy, trim
from shadowsift.files.dates import SHORT_YEAR, Dates
from shadowsift.files.inference import first_guess, has_digits
from shadowsift.files.numerals import Integers, Numbers
from shadowsift.files.source import Batch, Source, quote

# What a type would drop: leading zeros, a plus as in a phone number, digits past a float's, a
# time zone, fractions of a microsecond. And what it would invent: a day, or a century.
_NOT_A_NUMBER = r"^(-?0\d|\+)"
_NOT_A_FLOAT = rf"{_NOT_A_NUMBER}|^-?\d{{16,}}$|[1-9]([.,]?\d){{19}}|[eE]\+?\d{{3}}"
_NOT_A_MOMENT = (
    r":.*(Z|[-+]\d\d(:?\d\d)?|UTC|GMT)$|[.,]\d{7}|^\d+[-/]\d+$|^[A-Za-z]+[- ]\d+$"
    rf"|{SHORT_YEAR}"
)


@dataclass(frozen=True)
class _Storage:
    rule: Rule
    type: pa.DataType
    refused: str = ""  # the pattern of cells that the rule reads but the type would change

    def fits(self, cells: pa.Array) -> bool:
        changed = self.refused and pc.match_substring_regex(trim(cells), self.refused).true_count
        return not changed and convert(cells, self.rule) is not None

    def store(self, cells: pa.Array) -> pa.Array:
        return pc.cast(convert(cells, self.rule), self.type)


def typed_batches(source: Source, names: Sequence[str]) -> Iterator[Batch]:
    """The named columns. One of text gets a type if all its cells fit; that takes a first pass."""
    if source.is_typed:
        yield from source.batches(names)
        return
    if source.encoding_is_doubtful:
        _require_ascii(source, names)
    storages = _choose(source, names)
    for batch in source.batches(names):
        columns = [
            cells if storage is None else storage.store(cells)
            for cells, storage in zip(batch.columns, storages, strict=True)
        ]
        yield Batch(columns, batch.lines)


def _require_ascii(source: Source, names: Sequence[str]) -> None:
    """These formats hold letters, not bytes, so a wrong guess would garble them for good."""
    columns = (cells for batch in source.batches(names) for cells in batch.columns)
    for cells in chain([pa.array(names)], columns):
        if words := cells.filter(pc.invert(pc.string_is_ascii(cells))):
            raise ValueError(
                f"The encoding of {source.label} is uncertain. If {quote(words[0].as_py())} is "
                f"right, add --encoding {source.encoding}, or else name another. Or write CSV, "
                "which keeps the bytes."
            )


def _choose(source: Source, names: Sequence[str]) -> list[_Storage | None]:
    """Each column starts at the narrowest type, and moves on when a batch does not fit.

    The rows before that batch must then be checked again, in a further pass.
    """
    groups = _candidates(source)
    left: list[list[list[_Storage]]] = [list(groups) for _ in names]
    has_values = [False] * len(names)
    unchecked = list(range(len(names)))
    while unchecked:
        moved = set()
        for number, batch in enumerate(source.batches([names[at] for at in unchecked])):
            for at, cells in zip(unchecked, batch.columns, strict=True):
                n_before = len(left[at])
                left[at] = _narrow(left[at], cells) if is_text(cells) else []
                if left[at] and number and len(left[at]) < n_before:
                    moved.add(at)
                if left[at] and not has_values[at]:
                    has_values[at] = tidy(cells).null_count < len(cells)
        unchecked = [at for at in sorted(moved) if left[at]]
    return [
        options[0][0] if options and len(options[0]) == 1 and filled else None
        for options, filled in zip(left, has_values, strict=True)
    ]


def _candidates(source: Source) -> list[list[_Storage]]:
    """Groups from the narrowest. Where both members of a group fit, the column is ambiguous."""
    options = source.options
    marks = [options.decimal] if options.decimal else [".", ","]
    orders: list[list[str | None]]
    orders = [[options.date_order]] if options.date_order else [[None], ["dmy", "mdy"]]
    return [
        [_Storage(Integers(), pa.int64(), _NOT_A_NUMBER)],
        [_Storage(first_guess(source), pa.float64(), _NOT_A_FLOAT)],
        [_Storage(Numbers(mark), pa.float64(), _NOT_A_FLOAT) for mark in marks],
        [_Storage(Booleans(), pa.bool_())],
        *(
            [_Storage(Dates(order), kind, refused) for order in group]
            for kind, refused in (
                (pa.date32(), f":|{_NOT_A_MOMENT}"),
                (pa.timestamp("us"), _NOT_A_MOMENT),
            )
            for group in orders
        ),
    ]


def _narrow(groups: list[list[_Storage]], cells: pa.Array) -> list[list[_Storage]]:
    """The groups from the first that fits `cells`, of which only the fitting members."""
    sample = spread(cells, 20)
    if not has_digits(sample) and tidy(sample).null_count < len(sample):
        groups = [group for group in groups if group[0].type == pa.bool_()]
    for position, group in enumerate(groups):
        fitting = [storage for storage in group if storage.fits(sample) and storage.fits(cells)]
        if fitting:
            return [fitting, *groups[position + 1 :]]
    return []
