"""Counts and names as messages spell them."""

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
