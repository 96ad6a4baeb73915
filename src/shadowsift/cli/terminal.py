"""Print to a terminal. Names and values from a file are never taken as markup or control codes."""

import os
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TextIO

_INVISIBLE_BUT_HARMLESS = {"\u200c", "\u200d", "\xa0", "\u202f", "\u3000"}
_WIDEST_NAME, _NARROWEST_NAME = 60, 16  # leave room for figures; still tell names apart


class Line(NamedTuple):
    cells: Sequence[str]
    style: str = ""


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in _INVISIBLE_BUT_HARMLESS else ascii(char)[1:-1]
        for char in text
    )


def tell(message: str = "", notes: Iterable[str] = (), most: int = 20) -> None:
    """Anything that is not the result goes to standard error."""
    if message:
        print(_wrapped(message, sys.stderr), file=sys.stderr, flush=True)
    notes = list(notes)
    for note in notes[:most]:
        tell(f"Note: {note}")
    if len(notes) > most:
        tell(f"Note: There are {len(notes) - most:,} more notes like these.")


def show(text: str = "") -> None:
    print(_wrapped(text, sys.stdout))


def _wrapped(text: str, stream: TextIO) -> str:
    """Broken between words in a terminal; elsewhere a message is one line."""
    try:
        # Not `isatty`, which on Windows is also true of NUL.
        width = os.get_terminal_size(stream.fileno()).columns or 80
    except AttributeError, OSError, ValueError:
        return printable(text)
    return textwrap.fill(
        printable(text),
        width,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def show_table(header: Sequence[str], lines: Sequence[Line], right: Collection[int]) -> None:
    """Aligned columns, those in `right` flush right. Only a terminal has cells cut to fit it."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    console = Console()
    rows = [[printable(cell) for cell in line.cells] for line in [Line(header), *lines]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    widths[0] = min(widths[0], _WIDEST_NAME)

    def aligned(row: list[str], positions: Iterable[int]) -> str:
        gaps = ((at, " " * (widths[at] - cell_len(row[at]))) for at in positions)
        cells = (gap + row[at] if at in right else row[at] + gap for at, gap in gaps)
        return "  ".join(cells).rstrip()

    if not console.is_terminal:
        print("\n".join(aligned(row, range(len(widths))) for row in rows))
        return
    excess = sum(widths) + 2 * (len(widths) - 1) - console.width
    least = min(widths[0], max(_NARROWEST_NAME, console.width // 4))
    widths[0] = max(widths[0] - max(excess, 0), least)
    styles = ["bold", *(line.style for line in lines)]
    for positions in _blocks(widths, right, console.width):
        texts = (
            Text(aligned([_shortened(row[0], widths[0]), *row[1:]], positions), style)
            for row, style in zip(rows, styles, strict=True)
        )
        console.print(Text("\n").join(texts), no_wrap=True, overflow="ellipsis")


def _blocks(widths: list[int], figures: Collection[int], room: int) -> list[list[int]]:
    """Figures that do not fit go below, beside the names again. Words are cut, or left out."""
    blocks = [[0]]
    for position in range(1, len(widths)):
        left = room - sum(widths[at] + 2 for at in blocks[-1])
        if position in figures and widths[position] > left and len(blocks[-1]) > 1:
            blocks.append([0, position])
        elif position in figures or left >= min(widths[position], _NARROWEST_NAME):
            blocks[-1].append(position)
    return blocks


def _shortened(name: str, width: int) -> str:
    """Cut from the middle, because long names often differ only at the end."""
    from rich.cells import cell_len, set_cell_size

    if cell_len(name) <= width:
        return name
    end = set_cell_size(name[::-1], width // 3).rstrip()[::-1]
    return set_cell_size(name, width - cell_len(end) - 1) + "…" + end
