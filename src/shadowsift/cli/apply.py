"""`shadowsift apply`."""

import shlex
from itertools import starmap
from pathlib import Path
from typing import Any

from shadowsift.cli.arguments import Reading
from shadowsift.cli.destinations import check_destinations
from shadowsift.cli.terminal import tell
from shadowsift.files.names import match_names, nearest_name
from shadowsift.files.opening import open_source
from shadowsift.files.options import ReadOptions
from shadowsift.files.source import Source
from shadowsift.files.writers import output_format, write_columns
from shadowsift.selection.file import load_selection
from shadowsift.wording import count_of, list_names, quote

# Of the options that a selection was made with, these hold for any file, and these for one with
# the same separator. The others tell how one file was saved, and hold for a file of its name.
_ABOUT_COLUMNS, _ABOUT_SPELLING = ("text", "na"), ("decimal", "date_order")


def run_apply(selection: str, file: str, reading: Reading, out: str) -> None:
    check_destinations({"--out": None if out == "-" else out}, [selection, file])
    output_format(out)
    saved = load_selection(Path(selection))
    earlier, origin = _earlier_options(saved.reading, selection), saved.reading
    is_namesake = file != "-" and origin.get("file") == Path(file).name
    taken = {n: value for n, value in earlier.items() if is_namesake or n in _ABOUT_COLUMNS}
    with open_source(file, _combine(taken, reading)) as source:
        if source.separator == origin.get("separator") and not source.is_typed:
            taken |= {name: earlier[name] for name in _ABOUT_SPELLING if name in earlier}
            source.options = _combine(taken, reading)
        for name in reading.text or ():
            source.find(name, "--text")
        found = match_names([*saved.selected, *saved.targets], source.names)
        found, targets = found[: len(saved.selected)], found[len(saved.selected) :]
        missing = [name for name, match in zip(saved.selected, found, strict=True) if match is None]
        if missing:
            raise _missing_columns(source, missing)
        wanted = {*found, *targets}
        names = [name for name in source.names if name in wanted]
        if not names:
            raise ValueError(f"{selection} selects no column, and {source.label} has no target.")
        n_rows = write_columns(source, names, out)
    tell(f"Read {source.label} ({', '.join(source.form)}).")
    tell(notes=[*_note_on_options(taken, reading), *source.notes.values()])
    absent = [name for name, match in zip(saved.targets, targets, strict=True) if match is None]
    without = f", without the target {list_names(absent)}" if absent else ""
    size = f"{count_of(n_rows, 'row')} and {count_of(len(names), 'column')}"
    tell(f"Wrote {size} to {'standard output' if out == '-' else out}{without}.")


def _earlier_options(record: Any, selection: str) -> dict[str, Any]:
    options = record.get("options", {}) if isinstance(record, dict) else None
    if not isinstance(options, dict) or not all(starmap(_is_option, options.items())):
        raise ValueError(f'The "reading" in {selection} is damaged. Save the selection again.')
    return options


def _is_option(name: str, value: object) -> bool:
    if name in _ABOUT_COLUMNS:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    choices = {"decimal": (".", ","), "date_order": ("dmy", "mdy")}.get(name, [value])
    kind = int if name == "skip_rows" else str
    return name in vars(Reading()) and isinstance(value, kind) and value in choices


def _combine(taken: dict[str, Any], reading: Reading) -> ReadOptions:
    """An option of the command line replaces a saved one, or adds to its list."""
    given = reading.given()
    lists = {name: [*taken.get(name, []), *given.get(name, [])] for name in _ABOUT_COLUMNS}
    options: dict[str, Any] = taken | given | lists
    return Reading(**options).options()


def _note_on_options(taken: dict[str, Any], reading: Reading) -> list[str]:
    used = {n: v for n, v in taken.items() if n in _ABOUT_COLUMNS or n not in reading.given()}
    words = [
        f"--{name.replace('_', '-')}={item}"
        for name, value in used.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    return [f"Read with {shlex.join(words)}, as the selection was."] if words else []


def _missing_columns(source: Source, missing: list[str]) -> ValueError:
    nearest = nearest_name(missing[0], source.names)
    hint = f"It has {quote(nearest[0])}, which is close." if nearest else source.advice
    return ValueError(
        f"{source.label} lacks {count_of(len(missing), 'selected column')}: "
        f"{list_names(missing, 50)}. {hint}"
    )
