"""Open selectors that release 0.1.0 pickled, whose result lay in private attributes."""

from typing import Any

import numpy as np

from shadowsift.selection.result import PenaltyPath, Rounds, Selection, name_curve_score


def upgrade_fitted(state: dict[str, Any], method: str, examines_rows: bool) -> dict[str, Any]:
    """A selector's attributes with a `selection_`, if it was fitted and has none."""
    if "_decisions" not in state or "support_" not in state:
        return state

    def record(kind: Any) -> Any:
        found = {name: state.get(f"{name}_") for name in kind.__annotations__}
        return None if any(value is None for value in found.values()) else found

    state, curve, task = dict(state), state.get("curve_"), state.get("task_")
    selected, scores, ranks = state["support_"], state["scores_"], state["ranking_"]
    del state["_always_kept"]
    state["selection_"] = Selection(
        method,
        state.pop("_names"),
        selected,
        state.pop("_decisions"),
        state.pop("_reasons"),
        scores,
        ranks,
        np.lexsort((-scores, ranks)),
        state.pop("_evidence"),
        task,
        "" if examines_rows else None,
        has_labels=state.pop("_has_labels", False),
        threshold=state.get("threshold_"),
        fdr=state.get("fdr"),
        n_chance_picks=state.get("n_chance_picks_"),
        rounds=record(Rounds),
        path=record(PenaltyPath),
        curve=curve,
        curve_score=name_curve_score(state.get("scoring"), state.get("estimator"), task),
    )
    return state
