"""Copy some columns of a source into a new file, a batch at a time."""

import codecs
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shadowsift.files.atomic import atomic_path
from shadowsift.files.compression import CODECS
from shadowsift.files.delimited import Delimited
from shadowsift.files.records import spell
from shadowsift.files.source import Source
from shadowsift.files.storage import typed_batches
from shadowsift.wording import quote

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".parq": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
}


def output_format(out: str | Path) -> tuple[str, str | None]:
    """The format and the compression that a file's name asks for. "-" is CSV on standard output."""
    if str(out) == "-":
        return "csv", None
    *_, before, last = ["", "", *(suffix.lower() for suffix in Path(out).suffixes)]
    if last in CODECS and before in (".csv", ".tsv"):
        return _FORMATS[before], last
    if last not in _FORMATS:
        raise ValueError(
            f"Cannot tell a format from the name {out}. End it in .csv, .tsv, .parquet or .xlsx; "
            f".csv and .tsv may be followed by {', '.join(CODECS)}."
        )
    return _FORMATS[last], None


def write_columns(source: Source, names: Sequence[str], out: str | Path) -> int:
    """Write every row of the named columns, with the values as they were; count the rows."""
    kind, compression = output_format(out)
    if str(out) == "-":
        return _write_delimited(source, names, sys.stdout.buffer, kind)
    with atomic_path(out) as path:
        if kind == "parquet":
            return _write_parquet(source, names, path)
        if kind == "xlsx":
            from shadowsift.files.workbook_writer import write_workbook

            return write_workbook(source, names, path)
        compress = CODECS[compression][1] if compression else lambda file, mode: file
        with path.open("wb") as file, compress(file, "wb") as stream:
            return _write_delimited(source, names, stream, kind)


def _write_parquet(source: Source, names: Sequence[str], path: Path) -> int:
    import pyarrow.parquet as pq

    batches = (pa.record_batch(batch.columns, names) for batch in typed_batches(source, names))
    first = next(batches)
    n_rows = len(first)
    with path.open("wb") as stream, pq.ParquetWriter(stream, first.schema) as writer:
        writer.write_batch(first)
        for batch in batches:
            writer.write_batch(batch)
            n_rows += len(batch)
    return n_rows


def _write_delimited(source: Source, names: Sequence[str], stream: Any, kind: str) -> int:
    # Semicolons stay for the sake of 1,5, but a lone column has none to show, and quotes it.
    usual = ";" if source.separator == ";" and len(names) > 1 else ","
    separator = "\t" if kind == "tsv" else usual
    # A code page stays, so the bytes survive a wrong guess. A spreadsheet knows UTF-8 by its mark.
    encoding = source.encoding or "utf-8"
    encoding = "utf-8-sig" if encoding.startswith(("utf-16", "utf-32")) else encoding
    text = codecs.getwriter(encoding)(stream)

    def write(columns: list[pa.Array]) -> None:
        gap = '""' if len(columns) == 1 else ""  # or else the row would be an empty line
        rows = pc.binary_join_element_wise(
            *columns, separator, null_handling="replace", null_replacement=gap
        )
        text.write("".join(f"{row}\n" for row in rows.to_numpy(False)))

    write([spell(pa.array([name]), separator) for name in names])
    # With its own quotes, a cell means to every program what it meant in the input.
    if isinstance(source, Delimited) and source.separator == separator:
        batches = (batch.columns for batch in source.spelled_batches(names))
    else:
        texts = (map(_as_text, b.columns, names, strict=True) for b in source.batches(names))
        batches = ([spell(cells, separator) for cells in columns] for columns in texts)
    n_rows = 0
    for columns in batches:
        write(columns)
        n_rows += len(columns[0])
    return n_rows


def _as_text(cells: pa.Array, name: str) -> pa.Array:
    if pa.types.is_duration(cells.type):
        return pa.array(
            [None if cell is None else str(cell) for cell in cells.to_pylist()], "string"
        )
    try:
        text = cells.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise ValueError(
            f"Column {quote(name)} holds {cells.type} values, which text cannot. Write Parquet."
        ) from None
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(text, r"\.0+($|Z|[-+])", r"\1")
    return text
