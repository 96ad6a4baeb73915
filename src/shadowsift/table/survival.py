"""A time to an event, which for some rows is only known to lie beyond the end of follow-up."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shadowsift.table.cells import are_sorted
from shadowsift.table.columns import Column
from shadowsift.table.rows import Rows
from shadowsift.table.target import Target

_EVENT_WORDS = {"0": 0, "1": 1, "false": 0, "true": 1, "no": 0, "yes": 1}
_MOST_CODES_SHOWN = 5
_FEW_CHANGES = 0.6  # of those in a shuffled file; risks that neighbours share seldom give so few


class RiskSets:
    """Who is still followed at each time. A row that is censored at a time is at risk at it."""

    def __init__(self, times: np.ndarray, events: np.ndarray, in_tie: float = 1) -> None:
        """`in_tie` is how far such a row counts."""
        self.places = np.unique(times, return_inverse=True)[1]  # of each row among the times
        self.events, self._missed = events, (1 - in_tie) * ~events

    def count_events(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.places, weights * self.events)

    def hazards(self, weights: np.ndarray, risks: np.ndarray | float = 1.0) -> np.ndarray:
        """Breslow's baseline hazard at each time, for rows with these relative `risks`."""
        at_risk = np.bincount(self.places, weights * risks)[::-1].cumsum()[::-1]
        at_risk -= np.bincount(self.places, weights * risks * self._missed)
        return self.count_events(weights) / np.maximum(at_risk, 1e-300)

    def accumulate(self, by_time: np.ndarray) -> np.ndarray:
        """For each row, the sum up to its own time."""
        return by_time.cumsum()[self.places] - self._missed * by_time[self.places]


@dataclass(frozen=True, kw_only=True)
class Survival(Target):
    """The values are log-rank scores: a row's event, less the number expected in its follow-up.

    Their mean is 0 in any set of rows that has the common hazard, however it is censored.
    """

    task = "survival"
    fewest_kinds = 5  # fewer would leave a trace of the follow-up

    times: np.ndarray
    events: np.ndarray  # bool

    @classmethod
    def read(
        cls,
        time: tuple[str, Column],
        event: tuple[str, Column],
        weights: np.ndarray | None,
        rows: Rows,
    ) -> Self:
        """Each column comes with its name."""
        times, events = _read_times(*time), _read_events(*event)
        counted = slice(None) if weights is None else weights > 0
        if not events[counted].any():
            raise ValueError(
                f"{event[0]!r} shows no event: every row is censored, so no column can explain "
                "when events happen. Check that 1 or True marks an event."
            )
        sets = RiskSets(times, events)
        hazards = sets.hazards(np.ones(len(times)) if weights is None else weights)
        scores = events - sets.accumulate(hazards)
        if np.abs(scores[counted]).max() < 1e-9:
            raise ValueError(
                f"Every row that is still followed has its event at one {time[0]!r}, so no column "
                "can explain who is first. Check that this column holds the times."
            )
        return cls(values=scores, times=times, events=events, weights=weights, rows=rows)

    @property
    def n_strata(self) -> int:
        return 1 if self.events.all() else 2

    @property
    def strata(self) -> np.ndarray:
        return (~self.events).astype(np.intp)

    @property
    def expected(self) -> np.ndarray:
        """The number of events in each row's follow-up, were no column to matter."""
        return self.events - self.values

    def varies_in(self, rows: np.ndarray) -> bool:
        return bool(self.events[rows].any()) and super().varies_in(rows)

    def sort_key(self, rows: np.ndarray) -> np.ndarray | None:
        """Clinical files are often sorted by a related outcome, which nearly sorts the events."""
        if are_sorted(self.times[rows], False):
            return self.times
        events = self.events[rows]
        n_changes, by_chance = np.count_nonzero(np.diff(events)), 2 * len(rows) * events.var()
        return self.strata if n_changes < _FEW_CHANGES * by_chance else None

    def order_scores(self, rows: np.ndarray) -> np.ndarray:
        """Not their ranks, which drift with the follow-up in a file in the order of enrolment."""
        return self.values[rows][None]

    def labels(self) -> np.ndarray:
        """As scikit-survival takes them."""
        labels = np.empty(len(self.times), [("event", bool), ("time", float)])
        labels["event"], labels["time"] = self.events, self.times
        return labels

    def for_forest(self) -> Target:
        return self.as_ratios(self.values, self.expected)

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), times=self.times[rows], events=self.events[rows])


def _read_times(name: str, column: Column) -> np.ndarray:
    if column.kind in ("category", "date"):
        raise ValueError(
            f"The survival time {name!r} holds {'dates' if column.kind == 'date' else 'text'}. "
            "Give the time from each row's start to its event or censoring, as a number."
        )
    if len(negative := np.flatnonzero(column.values < 0)):
        raise ValueError(
            f"The survival time {name!r} is negative in {len(negative):,} of "
            f"{len(column.values):,} rows, first at position {negative[0]}. Correct those rows, or "
            "leave them out."
        )
    return column.values.astype(np.float64)


def _read_events(name: str, column: Column) -> np.ndarray:
    """Other codes are not guessed: 1 is the event beside a 0, and in R the censoring beside a 2."""
    if column.levels is None:
        codes, places = np.unique(column.values, return_inverse=True)
        words = [f"{code:g}" for code in codes]
    else:
        places = column.values.astype(np.intp)
        words = [str(level).removesuffix(".0") for level in column.levels]
    meanings = [_EVENT_WORDS.get(word.strip().lower()) for word in words]
    if None not in meanings:
        return np.array(meanings, bool)[places]
    if len(words) > _MOST_CODES_SHOWN:
        raise ValueError(
            f"The event {name!r} has {len(words):,} different values. Give 1 for an event and 0 "
            "for a censored row. Of two columns the time comes first; of two fields, the event."
        )
    raise ValueError(
        f"The event {name!r} has the codes {', '.join(words)}, and it is unclear which mean an "
        f"event. Give 1 or True for an event and 0 or False for a censored row: in Python "
        f"{name} == CODE, and on the command line --event {name}=CODE."
    )
