"""What the first pass has learnt of a group of columns."""

from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from shadowsift.runtime.threads import spans
from shadowsift.table.bins import Bins
from shadowsift.table.columns import read_column
from shadowsift.table.detail import commonest_levels, level_labels
from shadowsift.table.streamed.survey import Survey
from shadowsift.table.table import Unit, take_entries

_BLOCK_CELLS = 2**19  # of the sample, which is copied to be sorted


class Outline:
    """Their bins and moments, and which of them may tell rows apart. It holds no rows."""

    def __init__(self, survey: Survey) -> None:
        self.group, self.n_rows, self.moments = survey.group, survey.n_rows, survey.moments()
        n_columns, stand_ins = len(survey.group.names), survey.stand_ins()
        self.n_levels, self.level_counts = np.zeros(n_columns, np.int64), np.full(n_columns, None)
        levels = {at: self._count_levels(at, found) for at, found in survey.levels.items() if found}
        origins = survey.group.origins
        self.units = survey.units | {
            at: Unit("number", origin=origins[name])
            for at, name in enumerate(survey.group.names)
            if name in origins and at not in levels
        }
        self.labels = {
            at: level_labels(names, commonest_levels(counts))
            for at, (names, counts) in levels.items()
        }
        self.n_distinct = np.zeros(n_columns, np.int64)  # of a number, in the sample
        self.may_identify = self.moments[:, 0] == survey.n_rows
        parts = []
        for span in spans(n_columns, _BLOCK_CELLS // (survey.n_sampled + 256)):
            sample, columns = survey.sample(span), np.arange(span.start, span.stop)
            for at, own in (endless := take_entries(stand_ins, columns)).items():
                own.put_into(sample[at])
            sample.sort()
            counts = take_entries(levels, columns)
            parts.append(Bins.of_sample(sample, counts, endless, with_middles=True))
            self.n_distinct[span] = 1 + (sample[:, 1:] > sample[:, :-1]).sum(axis=1)
            self.may_identify[span] &= ~(sample % 1 > 0).any(axis=1)
        self.bins = Bins.join(parts)
        self.n_distinct[list(levels)] = 0
        self.may_identify &= self.n_distinct >= max(survey.n_sampled, 1)

    def _count_levels(self, at: int, found: Counter[Hashable]) -> tuple[np.ndarray, np.ndarray]:
        """The names and counts, in the order that the levels would have in memory."""
        name, n_present = self.group.names[at], found.total()
        if n_present != self.moments[at, 0]:
            raise ValueError(
                f"Column {name!r} holds text in some partitions and only numbers in others. Give "
                "it one type, with astype."
            )
        numbers = np.arange(len(found))
        levels = pd.Categorical.from_codes(numbers, pd.Index([*found], dtype=object))
        _, places, names, *_ = read_column(levels, f"column {name!r}")
        assert names is not None
        counts = np.empty(len(found), np.int64)
        counts[places.astype(np.intp)] = [*found.values()]
        self.n_levels[at] = len(counts)
        self.level_counts[at] = np.append(self.n_rows - n_present, counts)
        mean = np.average(numbers, weights=counts)
        variance = np.average((numbers - mean) ** 2, weights=counts)
        self.moments[at, 1:] = 0, numbers[-1], mean, variance, np.sqrt(variance)
        return names, counts
