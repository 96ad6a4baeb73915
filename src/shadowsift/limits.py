"""The sizes past which input is refused."""

import psutil

MAX_ROWS = 2_000_000_000  # row numbers are 32-bit
MAX_COLUMNS = 5_000_000
MAX_CLASSES = 1_000
MAX_LEVELS = 16_000_000  # level numbers are exact in float32


def require_at_most(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise ValueError(f"There are {count:,} {what}; the limit is {limit:,}. {remedy}")


def available_memory() -> int:
    """Bytes that this process can still take, under the machine's limit and its own."""
    available = psutil.virtual_memory().available
    process = psutil.Process()
    if hasattr(psutil, "RLIMIT_AS"):
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            available = min(available, cap - process.memory_info().vms)
    return max(int(available), 0)


def require_memory(n_bytes: float, purpose: str, remedy: str) -> None:
    """Refuse a large allocation before it is made."""
    if n_bytes > 2**26 and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{purpose} needs about {n_bytes / 1e9:.2f} GB of memory, and "
            f"{available / 1e9:.2f} GB is available. {remedy}"
        )
