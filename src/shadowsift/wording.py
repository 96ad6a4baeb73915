"""Counts and names as messages spell them."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def list_names(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quote, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def join_words(words: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def score_in_words(name: str) -> str:
    """For one of scikit-learn's scorers."""
    return {"r2": "R²"}.get(name, name.replace("roc_auc", "ROC AUC").replace("_", " "))


def suggest(name: str, known: Iterable[str], otherwise: str) -> str:
    """The remedy for a name that is not known."""
    nearest = get_close_matches(name, known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else otherwise


def spell_measures(values: Sequence[float], kind: str) -> list[str]:
    """Means, shares or ratios, with the digits that it takes to tell them apart."""
    if not len(values):
        return []
    numbers = [100 * value for value in values] if kind == "share" else values
    size = max(map(abs, numbers)) or 1.0
    spread = max(numbers) / 2 - min(numbers) / 2 or size / 2
    decimals = 1 - math.floor(math.log10(max(spread, 1e-9 * size)) + math.log10(2))
    if kind == "share":
        decimals = min(max(decimals, 0), 4)
        return [f"{own:.{max(decimals, 0 < min(own, 100 - own) < 1):d}f}%" for own in numbers]
    if not 1e-6 < size < 1e15:
        return [f"{own:.{max(decimals + math.floor(math.log10(size)), 1)}e}" for own in numbers]
    decimals += decimals < 0 or (kind == "ratio" and decimals < 2)
    return [f"{round(own, decimals):z,.{max(decimals, 0)}f}" for own in numbers]
