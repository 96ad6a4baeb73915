"""How the rows of a table belong together. Every test, fold, shuffle and score asks this."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Rows:
    """Arrays with an entry for every row. With none of them, the rows are independent.

    `groups` alone are subjects, `periods` alone a series, and both a panel.
    """

    groups: np.ndarray | None = None  # numbers from 0
    periods: np.ndarray | None = None  # places in time from 0; rows may share one, in any order
    order_is_inferred: bool = False  # nobody named a time: neighbours in the file are alike
    # The position of the row that each was copied or interpolated from. An original has its own.
    sources: np.ndarray | None = None
    periods_are_places: bool = False  # no times were given: a period is a row's place in its group
    # Of an inferred order without groups: runs of rows that seem to be one subject's, from 0.
    runs: np.ndarray | None = None
    # Not by row: the positions of a panel's columns that all groups share in each period.
    shared_columns: np.ndarray | None = None

    @property
    def are_independent(self) -> bool:
        """Whether the originals are."""
        return self.groups is None and self.periods is None

    @property
    def steps_in_time(self) -> np.ndarray | None:
        """The places in time that no shuffle or fold may cut: the runs, or else the periods."""
        return self.periods if self.runs is None else self.runs

    @property
    def subjects(self) -> np.ndarray | None:
        """The groups, or the runs that seem to be."""
        return self.runs if self.groups is None else self.groups

    @property
    def originals(self) -> np.ndarray | None:
        """A mask of the rows that are evidence; None if all are."""
        return None if self.sources is None else self.sources == np.arange(len(self.sources))

    def fit_arguments(self) -> dict[str, np.ndarray]:
        """The `groups` and `time` that tell another selector what the caller said of these rows."""
        named = {} if self.groups is None else {"groups": self.groups}
        if self.periods is not None and not self.periods_are_places and np.ptp(self.periods):
            named["time"] = self.periods
        return named

    def take(self, rows: np.ndarray) -> Rows:
        """For some positions. Where an original is left out, its first copy takes its place."""
        sources = None
        if self.sources is not None:
            taken = self.sources[rows]
            originals_first = np.argsort(taken != rows, kind="stable")
            families, firsts = np.unique(taken[originals_first], return_index=True)
            sources = originals_first[firsts][np.searchsorted(families, taken)]
        return replace(
            self,
            groups=None if self.groups is None else self.groups[rows],
            periods=None if self.periods is None else self.periods[rows],
            sources=sources,
            runs=None if self.runs is None else self.runs[rows],
        )

    def describe(self) -> str:
        """What is allowed for, in sentences; empty for independent rows."""
        sentences = []
        if self.groups is not None:
            sentences.append(f"The rows belong to {len(np.unique(self.groups)):,} groups.")
        if self.order_is_inferred:
            sentences.append(
                "Neighbouring rows are alike, as in a series or in runs of one subject, so they "
                "count as less evidence than independent rows."
            )
        elif self.periods is not None:
            sentences.append("The rows are in time order.")
        if (originals := self.originals) is not None:
            sentences.append(
                f"{np.count_nonzero(~originals):,} of {len(originals):,} rows are copied from "
                "others or interpolated between them, and add no evidence."
            )
        return " ".join(sentences)
