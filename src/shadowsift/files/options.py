"""What the user can say about a file, in place of what would be detected."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    sep: str | None = None
    decimal: str | None = None  # "." or ","
    encoding: str | None = None
    skip_rows: int | None = None  # lines above the header
    sheet: str | None = None
    date_order: str | None = None  # "dmy" or "mdy"
    na: Sequence[str] = ()  # further spellings of a gap
    text: Sequence[str] = ()  # columns whose cells are labels, however they look
