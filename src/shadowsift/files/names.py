"""Match a name that a person typed to a column or a sheet."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches


def match_names(wanted: Sequence[str], names: Sequence[str]) -> list[str | None]:
    """For each, the same name, or else the only one that differs just in case or spacing."""
    exact = set(names)
    if exact.issuperset(wanted):
        return list(wanted)
    alike = _by_folded_name(names)
    options = ([name] if name in exact else alike.get(_fold(name), []) for name in wanted)
    return [found[0] if len(found) == 1 else None for found in options]


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    return match_names([wanted], names)[0]


def nearest_name(wanted: str, names: Sequence[str]) -> list[str]:
    """The name most like `wanted`, with its twins in other cases; empty if none is near."""
    alike = _by_folded_name(names)
    nearest = get_close_matches(_fold(wanted), alike, n=1)
    return alike[nearest[0]] if nearest else []


def find_twins(words: Sequence[str]) -> list[str]:
    """The first few words that differ only in case, spacing or a final point."""
    alike = defaultdict(list)
    for word in words:
        alike[_fold(word).removesuffix(".")].append(word)
    return next((twins for twins in alike.values() if len(twins) > 1), [])


def require_distinct(names: Sequence[str], label: str) -> None:
    if len(set(names)) < len(names):
        repeated = next(name for name, count in Counter(names).items() if count > 1)
        first, second = [number for number, name in enumerate(names, 1) if name == repeated][:2]
        raise ValueError(
            f"{label} has a duplicate column name: columns {first} and {second} are both "
            f"{repeated!r}. Rename one of them."
        )


def _by_folded_name(names: Sequence[str]) -> dict[str, list[str]]:
    alike = defaultdict(list)
    for name in names:
        alike[_fold(name)].append(name)
    return alike


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
