"""Several targets on the same rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shadowsift.table.rows import Rows
from shadowsift.table.target import Target


@dataclass(frozen=True, kw_only=True)
class Several(Target):
    """The values count the targets that each row has. All work is done on its `parts`."""

    task = "several targets"

    targets: dict[str, Target]

    @classmethod
    def of(cls, targets: dict[str, Target], weights: np.ndarray | None, rows: Rows) -> Self:
        counts = np.sum([target.counted for target in targets.values()], axis=0)
        return cls(values=counts, weights=weights, rows=rows, targets=targets)

    @property
    def parts(self) -> dict[str, Target]:
        return self.targets
