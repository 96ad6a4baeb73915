"""Read columns of a source as numbers, dates and text, in batches or as one frame."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowsift.files.cells import is_text, without_gaps
from shadowsift.files.inference import (
    Choice,
    ColumnRule,
    Text,
    are_long,
    choose_rule,
    find_quantity,
)
from shadowsift.files.names import match_names
from shadowsift.files.source import Batch, Source
from shadowsift.runtime import limits
from shadowsift.wording import quote

_FEWER = "Leave out columns with --ignore, or select on a sample of the rows."


class Reader:
    """Gives each of the named columns one rule for the whole file; those of --text are labels.

    Each batch chooses a rule. Where they differ, the column is judged again on all of its cells,
    which is why the first pass must go through `settle`.
    """

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        self.source = source
        self.names = list(names)
        self._text = set(match_names(source.options.text, source.names))
        self._rules: dict[str, ColumnRule] = {}
        self._doubtful: set[str] = set()
        self._is_settled = False

    def of(self, names: Sequence[str]) -> Reader:
        """For some of the columns, with the rules that they have."""
        reader = copy.copy(self)
        reader.names = list(names)
        return reader

    def settle[Result](self, consume: Callable[[Iterator[Batch]], Result]) -> Result:
        """Give `consume` all the batches. It is called a second time if a rule had to change."""
        result = consume(self.batches())
        self._is_settled = True
        if not self._doubtful:
            return result
        del result
        names = [name for name in self.names if name in self._doubtful]
        batches = list(self.source.batches(names))
        lines = np.concatenate([batch.lines for batch in batches])
        for position, name in enumerate(names):
            cells = pa.concat_arrays([batch.columns[position] for batch in batches])
            self.source.notes.pop(f"column {name}", None)
            choice = self._choose(name, without_gaps(cells, self.source.options.na), lines)
            self._rules[name] = choice.rule
            self._note(name, choice.note)
        del batches, cells, choice
        return consume(self.batches())

    def batches(self) -> Iterator[Batch]:
        """Typed batches. Until `settle` has run, a column in doubt holds nulls."""
        for columns, lines in self.source.batches(self.names):
            pairs = zip(self.names, columns, strict=True)
            yield Batch([self._read_column(name, cells, lines) for name, cells in pairs], lines)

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
        unnamed = self.source.unnamed.intersection(self.names)
        table = table.drop_columns([n for n in unnamed if table[n].null_count == len(table)])
        frame = table.to_pandas(
            date_as_object=False, types_mapper={pa.bool_(): pd.BooleanDtype()}.get
        )
        for field, column in zip(table.schema, table.columns, strict=True):
            # Beside a gap, integers become floats, in which long ones run together.
            if field.type == pa.int64() and column.null_count and are_long(frame[field.name]):
                frame[field.name] = column.to_pandas(types_mapper=lambda _: pd.Int64Dtype())
        frame.index = pd.Index(lines)
        return frame

    def _read_column(self, name: str, cells: pa.Array, lines: np.ndarray) -> pa.Array:
        gaps = self.source.options.na
        cells = without_gaps(_as_plain_type(cells, name, name in self._text), gaps)
        if not self.source.is_typed and is_text(cells):
            values = self._parse(name, cells, lines)
            return values if is_text(values) else without_gaps(values, gaps)  # such as -999.0
        if cells.type in (pa.string(), pa.large_string()) and name not in self._rules:
            self._rules[name] = Text()
            if name not in self._text and (example := find_quantity(cells)):
                advice = "If they are numbers or dates, store them as such, or save a CSV."
                self._note(
                    name, f"is stored as text, so cells such as {example} are labels. {advice}"
                )
        return cells

    def _parse(self, name: str, cells: pa.Array, lines: np.ndarray) -> pa.Array:
        if self._is_settled or (name in self._rules and cells.null_count == len(cells)):
            return self._rules[name].parse(cells)
        if name not in self._doubtful:
            with suppress(ValueError):  # other rows may settle it; if not, `settle` says why
                choice = self._choose(name, cells, lines)
                if self._rules.setdefault(name, choice.rule) == choice.rule:
                    self._note(name, choice.note)
                    return choice.values
        self._doubtful.add(name)
        return pa.nulls(len(cells))

    def _choose(self, name: str, cells: pa.Array, lines: np.ndarray) -> Choice:
        if name in self._text:
            return Choice(Text(verbatim=True), Text(verbatim=True).parse(cells))
        return choose_rule(self.source, name, cells, lines)

    def _note(self, name: str, note: str) -> None:
        if note:
            self.source.notes.setdefault(f"column {name}", f"Column {quote(name)} {note}")


def _as_plain_type(cells: pa.Array, name: str, as_text: bool) -> pa.Array:
    kind = cells.type
    if pa.types.is_decimal(kind) and not as_text:
        return cells.cast(pa.float64())
    is_plain = pa.types.is_primitive(kind) or pa.types.is_dictionary(kind)
    if is_text(cells) or (not as_text and (is_plain or kind == pa.large_string())):
        return cells
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise ValueError(
            f"Column {quote(name)} holds {kind} values, not numbers, dates or text. Spread it "
            "over plain columns, or leave it out with --ignore."
        ) from None
