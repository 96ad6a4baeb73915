"""Read columns of a source as numbers, dates and text, in batches or as one frame."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shadowsift import limits
from shadowsift.files.cells import Rule, Text, convert, is_text, spread, tidy, trim, without
from shadowsift.files.inference import (
    choose_rule,
    first_guess,
    has_long_integers,
    note_on_stored_text,
)
from shadowsift.files.names import find_twins
from shadowsift.files.numerals import looks_like_number
from shadowsift.files.source import Batch, Source, list_names, quote

Result = TypeVar("Result")

_FEW_LEVELS = 20
_FEWER = "Leave out columns with --ignore, or select on a sample of the rows."


class Reader:
    """Gives each column of text one rule for the whole file.

    The first batch suggests the rule. If a later one breaks it, that column is judged again on
    all of its cells, which is why the first pass must go through `settle`.

    Parameters
    ----------
    source : Source
    names : the columns to read.
    text : those of them whose cells are labels, however they look.
    """

    def __init__(self, source: Source, names: Sequence[str], text: Collection[str] = ()) -> None:
        self.source = source
        self.names = list(names)
        self._text = set(text)
        self._rules: dict[str, Rule] = dict.fromkeys(text, Text(verbatim=True))
        self._final = set(text)  # columns whose rule is certain
        self._doubtful: set[str] = set()
        self._known_levels: set[frozenset[str | None]] = set()
        self._usual_rule = first_guess(source)

    def settle(self, consume: Callable[[Iterator[Batch]], Result]) -> Result:
        """Give `consume` all the batches. It is called a second time if a rule had to change."""
        result = consume(self.batches())
        if not self._doubtful:
            return result
        del result
        names = [name for name in self.names if name in self._doubtful]
        batches = list(self.source.batches(names))
        lines = np.concatenate([batch.lines for batch in batches])
        for position, name in enumerate(names):
            cells = pa.concat_arrays([batch.columns[position] for batch in batches])
            self._choose(name, self._without_own_gaps(cells), lines)
        del batches
        self._final |= self._doubtful
        self._doubtful = set()
        return consume(self.batches())

    def batches(self) -> Iterator[Batch]:
        """Typed batches. Until `settle` has run, a column in doubt holds nulls."""
        for batch in self.source.batches(self.names):
            columns = [
                self._read_column(name, cells, batch.lines)
                for name, cells in zip(self.names, batch.columns, strict=True)
            ]
            yield Batch(columns, batch.lines)

    def frame(self, on_rows: Callable[[int], None] = lambda n_rows: None) -> pd.DataFrame:
        """All rows, indexed by their lines. Columns with neither name nor values are left out."""

        def collect(batches: Iterator[Batch]) -> tuple[list[pa.RecordBatch], np.ndarray]:
            parts, lines, n_rows, n_bytes = [], [], 0, 0
            for batch in batches:
                parts.append(pa.record_batch(batch.columns, self.names))
                lines.append(batch.lines)
                n_rows += len(batch.lines)
                n_bytes += parts[-1].get_total_buffer_size()
                # The frame is a copy of all that has been read.
                limits.require_memory(n_bytes, f"Reading {self.source.label}", _FEWER)
                on_rows(n_rows)
            return parts, np.concatenate(lines)

        parts, lines = self.settle(collect)
        table = pa.Table.from_batches(parts)
        del parts
        void = [
            name
            for name in self.source.unnamed.intersection(self.names)
            if table[name].null_count == len(table)
        ]
        table = table.drop_columns(void)
        frame = table.to_pandas(
            date_as_object=False, types_mapper={pa.bool_(): pd.BooleanDtype()}.get
        )
        for field, column in zip(table.schema, table.columns, strict=True):
            # Beside a gap, integers become floats, in which long ones run together.
            if field.type == pa.int64() and column.null_count and _too_large(frame[field.name]):
                frame[field.name] = column.to_pandas(types_mapper=lambda _: pd.Int64Dtype())
        frame.index = pd.Index(lines)
        return frame

    def _read_column(self, name: str, cells: pa.Array, lines: np.ndarray) -> pa.Array:
        if not is_text(cells):
            cells = _as_plain_type(cells, name, name in self._text)
        if self.source.options.na:
            cells = self._without_own_gaps(cells)
        if self.source.is_typed and name not in self._final:
            self._final.add(name)
            if note := note_on_stored_text(name, cells):
                self.source.notes[_about(name)] = note
        if self.source.is_typed or not is_text(cells):
            return cells
        if name not in self._doubtful:
            values = self._convert(name, cells)
            if values is None and name not in self._rules:
                with suppress(ValueError):  # later rows may settle it; if not, `settle` says why
                    self._choose(name, cells, lines)
                    values = convert(cells, self._rules[name])
            if values is not None:
                self._rules.setdefault(name, self._usual_rule)
                return values
            self._doubtful.add(name)
        return pa.nulls(len(cells))

    def _convert(self, name: str, cells: pa.Array) -> pa.Array | None:
        """The values under the column's rule, or None if this batch casts doubt on the rule."""
        rule = self._rules.get(name, self._usual_rule)
        values = convert(cells, rule)
        if values is None or name in self._final:
            return values
        if isinstance(rule, Text):
            surprising = _about(name) not in self.source.notes and _mostly_numbers(values)
        elif values.null_count == len(values):
            # Words such as "none" are gaps beside numbers, but may be all that a category has.
            surprising = name not in self._rules and Text().parse(trim(cells)).null_count < len(
                cells
            )
        else:
            surprising = (
                pa.types.is_floating(values.type)
                and _too_large(values.to_numpy(zero_copy_only=False))
                and has_long_integers(tidy(cells))
            )
        return None if surprising else values

    def _choose(self, name: str, cells: pa.Array, lines: np.ndarray) -> None:
        self.source.notes.pop(_about(name), None)
        # Thousands of columns may share a few levels, as genotypes and answers to a survey do.
        levels = frozenset(cells.unique()[: _FEW_LEVELS + 1].to_pylist())
        if levels in self._known_levels:
            self._rules[name] = Text()
            return
        self._rules[name], note = choose_rule(self.source, name, cells, lines)
        if note:
            self.source.notes[_about(name)] = note
        if self._rules[name] != Text() or len(levels) > _FEW_LEVELS:
            return
        words = Text().parse(trim(cells.unique())).drop_null().unique().to_pylist()
        if twins := find_twins(words):
            self.source.notes[f"levels {name}"] = (
                f"In column {quote(name)}, {list_names(twins)} count as different values. If they "
                "mean the same, spell them alike."
            )
        if not note and not any(map(looks_like_number, words)):
            self._known_levels.add(levels)

    def _without_own_gaps(self, cells: pa.Array) -> pa.Array:
        """Blank the values given with --na."""
        gaps = [gap.strip() for gap in self.source.options.na]
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            numbers = pd.to_numeric(pd.Series(gaps, dtype=object), errors="coerce").dropna()
            return without(cells, pa.array(np.isin(cells.to_numpy(zero_copy_only=False), numbers)))
        if pa.types.is_dictionary(cells.type):
            plain = self._without_own_gaps(cells.dictionary_decode())
            if not cells.type.ordered:
                return plain
            indices = without(cells.indices, plain.is_null())
            return pa.DictionaryArray.from_arrays(indices, cells.dictionary, ordered=True)
        if is_text(cells) or pa.types.is_large_string(cells.type):
            return without(cells, pc.is_in(trim(cells), pa.array(gaps, cells.type)))
        return cells


def _as_plain_type(cells: pa.Array, name: str, as_text: bool) -> pa.Array:
    kind = cells.type
    if pa.types.is_decimal(kind) and not as_text:
        return cells.cast(pa.float64())
    is_plain = pa.types.is_primitive(kind) or pa.types.is_dictionary(kind)
    if not as_text and (is_plain or kind == pa.large_string()):
        return cells
    try:
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise ValueError(
            f"Column {quote(name)} holds {kind} values, not numbers, dates or text. Spread it "
            "over plain columns, or leave it out with --ignore."
        ) from None


def _mostly_numbers(cells: pa.Array) -> bool:
    sample = spread(cells, 100)
    return bool(pc.match_substring_regex(sample, r"^[-+.,/\d]+$").true_count > len(sample) / 2)


def _too_large(numbers: np.ndarray | pd.Series) -> bool:
    return bool((np.abs(numbers) >= 2**53).any())


def _about(name: str) -> str:
    return f"column {name}"
