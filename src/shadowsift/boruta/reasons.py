"""Put the calibrated rule's verdict on each column into words."""

import numpy as np

from shadowsift.boruta.evidence import Evidence
from shadowsift.boruta.rounds import CONFIRMED, TENTATIVE
from shadowsift.stats.multiple import Combined

_FROM_CHANCE = "to tell it from chance"
_FINDINGS = {
    "trend": "the target changes with it",
    "gaps": "the target differs where it is missing",
    "bend": "the target follows it along a curve",
    "rare values": "the target differs in a tail or at one value",
    "ranges": "the target differs between its ranges",
    "spread": "the target's spread changes with it",
    "pair": "matters together with ",
    "importance": "more important to the model than shadows are",
}


def explain(
    evidence: Evidence, combined: Combined, decisions: np.ndarray, fdr: float, names: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the kind of evidence that confirmed it, if any, and a reason."""
    confirmed = decisions == CONFIRMED
    kinds = np.full(len(decisions), "", object)
    reasons = np.full(len(decisions), "no clear tie to the target", object)
    reasons[decisions == TENTATIVE] = "beat the shadows at times, as noise can"
    if evidence.obstacle:
        reasons[evidence.if_independent <= fdr] = f"{evidence.obstacle} {_FROM_CHANCE}"
    for column in np.flatnonzero(evidence.may_cancel):
        kin = names[evidence.kin[column]] if evidence.kin[column] >= 0 else "other columns"
        reasons[column] = f"no clear tie to the target; may only cancel noise in {kin}"

    # The plainest test that would have been enough and is half as telling as the best one.
    by_test = combined.by_test[confirmed]
    line = np.log(fdr * max(len(by_test), 1) / len(decisions))
    best = by_test.min(axis=1, keepdims=True)
    enough = by_test <= np.maximum(best, np.minimum(best / 2, line))
    for column, number in zip(np.flatnonzero(confirmed), enough.argmax(axis=1), strict=True):
        test, own = evidence.tests[number], evidence.log_p[column]
        kinds[column], reasons[column] = test.kind, _FINDINGS[test.kind]
        if test.partners is not None:
            reasons[column] += names[test.partners[column]]
        elif test.repeats is not None and own[number] < own[test.repeats]:
            reasons[column] += ", once stronger columns are allowed for"
    return kinds, reasons


def explain_empty(reasons: np.ndarray, names: np.ndarray) -> str:
    """Why nothing is confirmed, if the cause lies in how the rows belong together."""
    for name, reason in zip(names, reasons, strict=True):
        if reason.endswith(_FROM_CHANCE):
            return (
                f"{name!r} would pass on independent rows, but {reason}. That takes more groups, "
                "or a longer series."
            )
    return ""
