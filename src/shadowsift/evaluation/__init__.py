"""Judge a selection: compare methods, recommend one, and note what looks wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use: the notes follow every selection, and need no model.
_HOMES = {
    "Comparison": "comparison",
    "compare": "comparison",
    "Note": "notes",
    "find_notes": "notes",
    "Recommendation": "recommendation",
    "recommend": "recommendation",
}

if TYPE_CHECKING:
    from shadowsift.evaluation.comparison import Comparison, compare
    from shadowsift.evaluation.notes import Note, find_notes
    from shadowsift.evaluation.recommendation import Recommendation, recommend

__all__ = ["Comparison", "Note", "Recommendation", "compare", "find_notes", "recommend"]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
