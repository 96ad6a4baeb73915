"""What every kind of input file offers: column names, and its rows in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shadowsift.files.names import match_name, match_names, nearest_name
from shadowsift.files.numerals import Numbers
from shadowsift.files.options import ReadOptions
from shadowsift.wording import list_names


class Batch(NamedTuple):
    columns: list[pa.Array]  # in the order asked for; an empty cell is null
    lines: np.ndarray  # for each row, its line in the file or row in the sheet, from 1


class Source(ABC):
    """A table on disk. It can be read any number of times, and gives the values as stored."""

    is_typed = False  # whether text is known to be text, and not numbers or dates spelled out
    line_word = "line"
    separator: str | None = None
    encoding: str | None = None
    encoding_is_doubtful = False
    usual_numbers = Numbers(".")  # as the start of the file spells them

    def __init__(self, label: str, options: ReadOptions) -> None:
        self.label = label
        self.options = options
        self.names: list[str] = []
        self.unnamed: set[str] = set()  # those of the names that we made up
        self.index: set[str] = set()  # those that only label the rows
        self.form: list[str] = []  # how the file is laid out, in words
        self.notes: dict[str, str] = {}  # by subject, so that a second reading adds none
        self.advice = ""  # what to try when a column is not found

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Every row of the named columns, in file order. There is at least one batch."""

    @property
    def numbers(self) -> Numbers:
        """The reading to try first."""
        return Numbers.grouped(mark) if (mark := self.options.decimal) else self.usual_numbers

    def find(self, name: str, option: str) -> str:
        """The column that the user means by `name`."""
        found = match_name(name, self.names)
        if found is not None:
            return found
        nearest = nearest_name(name, self.names)
        if "," in name and all(match_names(name.split(","), self.names)):
            remedy = "Give one column at a time; an option that takes several can be repeated."
        elif nearest:
            remedy = f"Did you mean {' or '.join(map(repr, nearest))}?"
        else:
            remedy = f"Its columns are {list_names(self.names)}. {self.advice}".rstrip()
        raise ValueError(f"{option} {name!r} is not a column of {self.label}. {remedy}")

    def positions(self, names: Sequence[str]) -> list[int]:
        position_of = {name: position for position, name in enumerate(self.names)}
        return [position_of[name] for name in names]
