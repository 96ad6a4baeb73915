"""`shadowsift apply`."""

from pathlib import Path

from shadowsift.cli.arguments import Reading
from shadowsift.cli.destinations import check_destinations
from shadowsift.cli.terminal import tell, tell_notes
from shadowsift.files.names import match_names, nearest_name
from shadowsift.files.opening import open_source
from shadowsift.files.selection import load_selection
from shadowsift.files.source import Source, count_of, list_names, quote
from shadowsift.files.writers import output_format, write_columns


def run_apply(selection: str, file: str, reading: Reading, out: str) -> None:
    check_destinations({"--out": None if out == "-" else out}, [selection, file])
    output_format(out)
    saved = load_selection(Path(selection))
    with open_source(file, reading.options()) as source:
        *found, target = match_names([*saved.selected, saved.target], source.names)
        missing = [name for name, match in zip(saved.selected, found, strict=True) if match is None]
        if missing:
            raise _missing_columns(source, missing)
        wanted = {*found, target}
        names = [name for name in source.names if name in wanted]
        if not names:
            raise ValueError(f"{selection} selects no column, and {source.label} has no target.")
        n_rows = write_columns(source, names, out)
    tell(f"Read {source.label} ({', '.join(source.form)}).")
    tell_notes(source.notes.values())
    without = f", without the target {quote(saved.target)}" * (target is None)
    size = f"{count_of(n_rows, 'row')} and {count_of(len(names), 'column')}"
    tell(f"Wrote {size} to {'standard output' if out == '-' else out}{without}.")


def _missing_columns(source: Source, missing: list[str]) -> ValueError:
    nearest = nearest_name(missing[0], source.names)
    hint = f"It has {quote(nearest[0])}, which is close." if nearest else source.advice
    return ValueError(
        f"{source.label} lacks {count_of(len(missing), 'selected column')}: "
        f"{list_names(missing, 50)}. {hint}"
    )
