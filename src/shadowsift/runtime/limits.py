"""The sizes past which input is refused, and the memory that is available."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

MAX_ROWS = 2_000_000_000  # row numbers are 32-bit
MAX_COLUMNS = 5_000_000  # more than a genotyping array has
MAX_CLASSES = 1_000  # ImageNet's count; more are nearly always a quantity or an ID
MAX_TARGETS = 10_000  # more than the codes of a hospital's diagnoses
MAX_GIVEN_TERMS = 1_000  # numbers, and the levels of all given categories but the largest
MAX_LEVELS = 16_000_000  # level numbers are exact in float32

WORKING_BYTES_PER_ROW = 100  # the target, weights, shuffles and samples of a fit

_OWN_GROUPS, _GROUPS_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which version 2 leaves unnamed: the limit, the use, and the cache within that use.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def require_at_most(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise ValueError(f"There are {count:,} {what}; the limit is {limit:,}. {remedy}")


def require_rows(count: int) -> None:
    require_at_most(count, MAX_ROWS, "rows", "Select on a sample of them.")


def require_columns(count: int) -> None:
    require_at_most(count, MAX_COLUMNS, "columns", "Select on parts of them.")


def require_levels(count: int, name: str) -> None:
    require_at_most(count, MAX_LEVELS, f"levels in column {name!r}", "Leave it out.")


def require_binned(n_rows: int, n_columns: int) -> None:
    """Refuse a table that would not fit at a byte per cell, with room to work on it."""
    require_memory(
        n_rows * (n_columns + WORKING_BYTES_PER_ROW),
        f"Binning {n_rows:,} rows of {n_columns:,} columns",
        "Leave out columns, select on a sample of the rows, or use a machine with more memory.",
    )


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Refuse a large allocation before it is made."""
    if n_bytes > 2**26 and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{purpose} needs about {n_bytes / 1e9:.2f} GB of memory, and "
            f"{available / 1e9:.2f} GB is available. {remedy}"
        )


def release_memory(table_bytes: float = math.inf) -> None:
    """Give back what the allocators have kept, where a table is large enough for that to matter."""
    if table_bytes > 2**28:
        import pyarrow as pa

        pa.default_memory_pool().release_unused()
        pa.system_memory_pool().release_unused()


def available_memory() -> int:
    """Bytes that this process can still take, under the machine's limit and its own."""
    room = [psutil.virtual_memory().available, *_room_in_process(), *_room_in_containers()]
    return max(int(min(room)), 0)


def _room_in_process() -> Iterator[int]:
    """Under `ulimit -v` and `ulimit -d`."""
    process = psutil.Process()
    for limit, use in (("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")):
        if hasattr(psutil, limit):
            cap, _ = process.rlimit(getattr(psutil, limit))
            if cap != psutil.RLIM_INFINITY:
                yield cap - getattr(process.memory_info(), use)


def _room_in_containers() -> Iterator[int]:
    """Under the limit of each Linux control group around this process."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        limit, use, cache = _GROUP_FILES[controller]
        for group in (Path(own), *Path(own).parents):
            folder = _GROUPS_ROOT / controller / group.relative_to("/")
            with suppress(OSError, ValueError):  # not visible from here, or "max"
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                counts = map(str.split, (folder / "memory.stat").read_text().splitlines())
                yield room + sum(int(count) for name, count in counts if name in cache)
