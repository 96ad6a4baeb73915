"""The selection file: one JSON object, which every later release must be able to open."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from shadowsift.selection.result import Selection
from shadowsift.selection.steps import is_chain, named_steps

FORMAT = 1


class SavedSelection(NamedTuple):
    selected: list[str]
    targets: list[str]  # with any event
    reading: Any


def selection_document(selection: Selection, reading: Mapping[str, Any], **run: Any) -> str:
    """`run` has the `parameters`, `seed`, `target`, `task` and `n_rows` of the fit.

    Where they apply, it also has `targets`, `event`, `event_codes` and `given`.
    """
    return to_json(
        {
            "format": FORMAT,
            "method": selection.method,
            **run,
            "dependence": selection.dependence or "",
            "reading": reading,
            "selected": selection.names[selection.selected],
            "features": records(selection.summary()),
            **(
                {"curve": selection.curve, "curve_score": selection.curve_score}
                if selection.curve
                else {}
            ),
            **{
                key: records(selection.ranges(by_partner))
                for key, by_partner in (("effects", False), ("interactions", True))
                if selection.effects
            },
        }
    )


def parameters_of(selector: BaseEstimator) -> dict[str, Any]:
    """As JSON values, with infinity as a word; for a chain, by step."""
    by_step = {name: step.get_params(deep=False) for name, step in named_steps(selector)}
    return _plain(by_step if is_chain(selector) else by_step.popitem()[1], str)


def to_json(document: Mapping[str, Any]) -> str:
    return json.dumps(_plain(document, lambda number: None), indent=2) + "\n"


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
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
    targets, event = document.get("targets", [target]), document.get("event")
    if not isinstance(targets, list) or not all(
        isinstance(n, str) for n in [*targets, event or ""]
    ):
        raise ValueError(f'{path} is damaged: "targets" must list names, and "event" be one.')
    return SavedSelection(
        selected, targets + ([event] if event else []), document.get("reading", {})
    )


def _plain(value: object, if_not_finite: Callable[[float], str | None]) -> Any:
    """`value` in JSON's own types."""
    if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else if_not_finite(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item, if_not_finite) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, if_not_finite) for item in value]
    return getattr(value, "__name__", None) or " ".join(repr(value).split())
