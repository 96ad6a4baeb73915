"""Counts and names as messages spell them."""

from collections.abc import Sequence


def list_names(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(map(quote, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
