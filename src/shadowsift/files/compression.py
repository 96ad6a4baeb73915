"""Open a file that may be compressed."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

DAMAGE_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _open_gzip(file: Path | BinaryIO, mode: str) -> Any:
    """An output is written under a temporary name, which the header must not record."""
    return gzip.open(file) if isinstance(file, Path) else gzip.GzipFile("", mode, 6, file)


def _open_zstd(file: Path | BinaryIO, mode: str) -> Any:
    return (pa.input_stream if mode == "rb" else pa.output_stream)(file, compression="zstd")


# By file ending: the first bytes of such a file, and how to read a path or write to an open file.
CODECS: dict[str, tuple[bytes, Callable[[Path | BinaryIO, str], Any]]] = {
    ".gz": (b"\x1f\x8b", _open_gzip),
    ".bz2": (b"BZh", bz2.open),
    ".xz": (b"\xfd7zXZ\x00", lzma.open),
    ".zst": (b"\x28\xb5\x2f\xfd", _open_zstd),
}


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(8)


def open_compressed(path: Path) -> Any:
    """A stream of the bytes that `path` holds, whatever it is called."""
    start = first_bytes(path)
    for signature, opener in CODECS.values():
        if start.startswith(signature):
            return opener(path, "rb")
    if not start.startswith(b"PK\x03\x04"):
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise zipfile.BadZipFile("a zip archive must hold one file, without a password")
        return archive.open(members[0])
