"""Put the calibrated rule's verdict on each column into words."""

import numpy as np

from shadowsift.boruta.evidence import Evidence
from shadowsift.boruta.rounds import CONFIRMED, TENTATIVE
from shadowsift.stats.multiple import benjamini_hochberg

DETERMINED = "determined by the given columns"
_FROM_CHANCE = "to tell it from chance"
_FINDINGS = {
    "trend": "the target changes with it",
    "gaps": "the target differs where it is missing",
    "bend": "the target follows it along a curve",
    "rare values": "the target differs in a tail or at one value",
    "ranges": "the target differs between its ranges",
    "spread": "the target's spread changes with it",
    "date": "the target changes with the date in it",
    "hour": "the target differs between its hours",
    "weekday": "the target differs between its weekdays",
    "month": "the target differs between its months",
    "words": "the target changes with its words",
    "levels": "the target differs between its many levels",
    "timing": "its effect changes over time",
    "pair": "matters together with ",
    "importance": "more important to the model than shadows are",
}


def explain(
    evidence: Evidence, decisions: np.ndarray, fdr: float, names: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A reason for each column, and further columns for `summary()`."""
    no_tie = "no clear tie to " + ("any target" if evidence.parts else "the target")
    no_tie += " beyond the given columns" * bool(evidence.is_determined.any())
    reasons = np.full(len(decisions), no_tie, object)
    reasons[decisions == TENTATIVE] = "beat the shadows at times, as noise can"
    if evidence.obstacle:
        reasons[evidence.if_independent <= fdr] = f"{evidence.obstacle} {_FROM_CHANCE}"
    for column in np.flatnonzero(evidence.may_cancel):
        kin = names[evidence.kin[column]] if evidence.kin[column] >= 0 else "other columns"
        reasons[column] = f"{no_tie}; may only cancel noise in {kin}"
    reasons[evidence.is_determined] = DETERMINED

    confirmed, partners = np.flatnonzero(decisions == CONFIRMED), names[evidence.best_pairs()[1]]
    kinds, targets = np.full((2, len(names)), "", object)
    line = np.log(fdr * max(len(confirmed), 1) / len(decisions))
    if not evidence.parts:
        kinds[confirmed], reasons[confirmed] = _findings(evidence, confirmed, line, partners)
        return reasons, {"evidence": kinds}

    # Benjamini and Bogomolov's rule: among a column's targets, the rate is the line that it passed.
    labels, log_p = np.array([*evidence.parts], object), evidence.log_p[:, : len(evidence.parts)]
    for column in confirmed:
        matters = benjamini_hochberg(np.exp(log_p[column])) <= np.exp(line)
        matters[log_p[column].argmin()] = True
        targets[column] = ", ".join(labels[matters])
    for number, (label, part) in enumerate(evidence.parts.items()):
        if len(own := confirmed[log_p[confirmed].argmin(axis=1) == number]):
            kinds[own], found = _findings(part, own, line, partners)
            reasons[own] = f"for {label}: " + found
    by_model = confirmed[evidence.combined.by_test[confirmed].argmin(axis=1) == len(labels)]
    kinds[by_model], reasons[by_model] = "importance", _FINDINGS["importance"]
    return reasons, {"evidence": kinds, "targets": targets}


def _findings(
    evidence: Evidence, columns: np.ndarray, line: float, partners: np.ndarray
) -> np.ndarray:
    """Kinds and reasons: of the plainest test that passes the `line` and is half the best one."""
    by_test, found = evidence.combined.by_test[columns], np.empty((2, len(columns)), object)
    best = by_test.min(axis=1, keepdims=True)
    enough = by_test <= np.maximum(best, np.minimum(best / 2, line))
    for at, (column, number) in enumerate(zip(columns, enough.argmax(axis=1), strict=True)):
        test, own = evidence.tests[number], evidence.log_p[column]
        reason = _FINDINGS[test.kind]
        if test.partners is not None:
            reason += partners[column]
        elif test.repeats is not None and own[number] < own[test.repeats]:
            reason += ", once stronger columns are allowed for"
        found[:, at] = test.kind, reason
    return found


def explain_empty(reasons: np.ndarray, names: np.ndarray) -> str:
    """Why nothing is confirmed, if the cause lies in how the rows belong together."""
    for name, reason in zip(names, reasons, strict=True):
        if reason.endswith(_FROM_CHANCE):
            return (
                f"{name!r} would pass on independent rows, but {reason}. That takes more groups, "
                "or a longer series."
            )
    return ""
