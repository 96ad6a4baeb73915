"""Let a caller who reads only which columns were kept spare a fit the rest."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_EXPLAINING = ContextVar("explaining", default=True)


def is_explaining() -> bool:
    """Whether a fit should go on to effects and reasons, once it has decided."""
    return _EXPLAINING.get()


@contextmanager
def without_explaining() -> Iterator[None]:
    """For the fits on this thread."""
    token = _EXPLAINING.set(False)
    try:
        yield
    finally:
        _EXPLAINING.reset(token)
