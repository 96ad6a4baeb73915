"""Which files of a folder are the parts of its table, and what their folders' names say."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

# In these tables, files with deleted rows lie beside the current ones.
_VERSIONED = {
    "_delta_log": "a Delta",
    "metadata/snap-*.avro": "an Iceberg",
    ".hoodie": "a Hudi",
    f"base_{7 * '[0-9]'}*/*": "a transactional Hive",
}
_TABLE_SUFFIX = re.compile(
    r"(?i)\.(parquet|parq|pq|[ct]sv|orc|avro|feather|jsonl|xlsx?)(\.(gz|gzip|snappy|zstd?))?$"
)
_MARKER = re.compile(r"_SUCCESS|_(common_|spark_)?metadata|\..*\.crc|\.DS_Store|\._.*")
# Only the spellings that writers give to a type, so that 01 and 3.10 stay labels.
_KEY_TYPES = {
    pa.int64(): r"0|-?[1-9]\d*",
    pa.float64(): r"-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9])(E-?\d+)?)?(e[-+]\d+)?",
    pa.bool_(): r"[Tt]rue|[Ff]alse",
    pa.date32(): r"\d{4}-\d\d-\d\d",
    pa.timestamp("us"): r"\d{4}-\d\d-\d\d[ T][\d:.]+",
    pa.timestamp("us", "UTC"): r"\d{4}-\d\d-\d\d[ T][\d:.]+(Z|[-+][\d:]+)",
}


class Part(NamedTuple):
    path: Path
    keys: dict[str, str | None]  # from the `name=value` folders above it


def find_parts(folder: Path) -> tuple[list[Part], list[str]]:
    """The parts in natural order, and the names of what else there is, but for writers' markers."""
    inner = folder.resolve()
    while inner.name == "data" or "=" in inner.name:  # some of a table's files
        _refuse_versions(inner := inner.parent)
    parts, others = [], []
    log = b"".join(map(Path.read_bytes, folder.glob("_spark_metadata/[0-9]*")))
    committed = set(re.findall(rb'/([^/"]+)"', log))  # by a Spark stream, which may leave others
    for path in _walk(folder, {}):
        if _is_part(path) and (not log or path.name.encode() in committed):
            parts.append(Part(path, _keys(path.relative_to(folder))))
        elif not _MARKER.fullmatch(path.name):
            others.append(path.relative_to(folder).as_posix())
    return parts, others


def key_type(values: Collection[str]) -> pa.DataType:
    """The type that all of these distinct values spell, if they stay distinct in it."""
    for kind, pattern in _KEY_TYPES.items():
        if all(re.fullmatch(pattern, value) for value in values):
            with suppress(pa.ArrowInvalid):
                if len(pa.array(values, pa.string()).cast(kind).unique()) == len(values):
                    return kind
    return pa.string()


def _walk(folder: Path, seen: dict[Path, Path]) -> Iterator[Path]:
    """Files and hidden folders. Links are followed, and part 2 comes before part 10."""
    if (first := seen.setdefault(folder.resolve(), folder)) != folder:
        raise ValueError(f"{first} and {folder} are the same folder. Remove the link.")
    _refuse_versions(folder)
    for path in sorted(folder.iterdir(), key=lambda path: (_padded(path.name), path.name)):
        if path.is_dir() and ("=" in path.name or path.name[0] not in "._"):
            yield from _walk(path, seen)
        else:
            yield path


def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda run: run[0].zfill(24), name)


def _refuse_versions(folder: Path) -> None:
    for pattern, kind in _VERSIONED.items():
        if any(folder.glob(pattern)):
            raise ValueError(
                f"{folder} is {kind} table, whose files may hold rows that were deleted or "
                "replaced. Export its current rows as plain Parquet, and name that."
            )


def _is_part(path: Path) -> bool:
    """Whether it is Parquet, or is named as if it held rows and so must not be passed over."""
    if path.name[0] in "._":
        return False
    if _TABLE_SUFFIX.search(path.name) or not path.exists():  # a link to what is gone
        return True
    if path.stat().st_size == 0:  # as Hive leaves for a bucket without rows
        return False
    with path.open("rb") as stream:
        return stream.read(4) == b"PAR1" or bool(re.fullmatch(r"\d+_\d+\w*", path.name))  # Hive's


def _keys(path: Path) -> dict[str, str | None]:
    folders = path.parts[:-1]
    if re.fullmatch(r"part\.\d+\.parquet", path.name):  # Dask does not escape the / in N/A
        folders = tuple(re.split(r"/(?=[^/]*=)", "/".join(folders)))
    pairs = (map(_unescape, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {name: None if text == "__HIVE_DEFAULT_PARTITION__" else text for name, text in pairs}


def _unescape(text: str) -> str:
    with suppress(UnicodeDecodeError):  # then the % was no escape
        return unquote(text, errors="strict")
    return text
