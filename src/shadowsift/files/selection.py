"""The selection file: one JSON object, which every later release must be able to open."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

FORMAT = 1


class SavedSelection(NamedTuple):
    selected: list[str]
    target: str
    reading: Any


def to_json(document: Mapping[str, Any]) -> str:
    return json.dumps(_plain(document), indent=2) + "\n"


def records(frame: Any) -> list[dict[str, Any]]:
    """The rows of a pandas frame, with None for every kind of gap."""
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def load_selection(path: Path) -> SavedSelection:
    remedy = "Make one with `shadowsift select --save`, and name it before the table."
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. {remedy}")
    with path.open("rb") as stream:
        start = stream.read(64)
        try:
            # The table, named here by mistake, may be far too large to load.
            document = json.loads(start + stream.read()) if b"{" in start else None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is not a selection file: {error}. {remedy}") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise ValueError(f"{path} is not a selection file. {remedy}")
    if document["format"] > FORMAT:
        raise ValueError(
            f"{path} has format {document['format']}, and this release reads up to {FORMAT}. "
            "Upgrade shadowsift."
        )
    selected, target = document.get("selected"), document.get("target")
    if not isinstance(selected, list) or not all(isinstance(n, str) for n in [*selected, target]):
        raise ValueError(f'{path} needs "selected", a list of names, and "target", a name.')
    return SavedSelection(selected, str(target), document.get("reading", {}))


def _plain(value: Any) -> Any:
    """`value` in JSON's own types, with null for a number that JSON cannot hold."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else str(value)
