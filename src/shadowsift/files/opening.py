"""Open a path as the kind of table that it holds."""

import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from shadowsift.files.compression import first_bytes
from shadowsift.files.options import ReadOptions
from shadowsift.files.source import Source

_PARQUET = b"PAR1\x15"  # with the start of a page header, since a column may be called PAR1
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_TEXT_ONLY = ("sep", "encoding")
_NOT_FOR_PARQUET = (*_TEXT_ONLY, "sheet", "skip_rows", "decimal", "date_order")


@contextmanager
def open_source(file: str | Path, options: ReadOptions | None = None) -> Iterator[Source]:
    """Open a file, a folder of Parquet files, or standard input for "-"."""
    options, path, is_stdin = options or ReadOptions(), Path(file), str(file) == "-"
    if is_stdin and sys.stdin.isatty():
        raise ValueError("'-' stands for standard input, but nothing is piped in. Name a file.")
    if not is_stdin and not path.exists():
        raise FileNotFoundError(f"{file} does not exist. Check the name and the folder.")
    if not is_stdin and (path.is_file() or path.is_dir()):
        yield _open(path, str(file), options)
        return
    # A pipe can be read only once, and we may need several passes.
    with tempfile.TemporaryDirectory(prefix="shadowsift-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder, "input")
        opened = nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb")
        with opened as pipe, copy.open("wb") as stream:
            shutil.copyfileobj(pipe, stream)
        yield _open(copy, "standard input" if is_stdin else str(file), options)


def _open(path: Path, label: str, options: ReadOptions) -> Source:
    start = b"" if path.is_dir() else first_bytes(path)
    if path.is_dir() or start.startswith(_PARQUET):
        from shadowsift.files.parquet import Parquet

        _refuse(options, _NOT_FOR_PARQUET, f"{label} is Parquet")
        return Parquet(path, label, options)
    if start.startswith(_OLD_EXCEL) or (start.startswith(b"PK\x03\x04") and _is_workbook(path)):
        from shadowsift.files.workbook import Workbook

        _refuse(options, _TEXT_ONLY, f"{label} is a workbook")
        return Workbook(path, label, options)
    from shadowsift.files.delimited import Delimited

    _refuse(options, ["sheet"], f"{label} is not a workbook")
    return Delimited(path, label, options)


def _is_workbook(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return any(name.startswith(("xl/", "META-INF/manifest")) for name in archive.namelist())
    return path.suffix.lower() != ".zip"


def _refuse(options: ReadOptions, names: Iterable[str], reason: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise ValueError(f"--{name.replace('_', '-')} does not apply: {reason}. Leave it out.")
