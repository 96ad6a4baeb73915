import re

import numpy as np
import pytest

from shadowsift import CalibratedBoruta


@pytest.fixture
def fit():
    """The default rule with a one-tree forest, which has no part in any effect."""

    def fitted(X, y, keep=None, given=None, **rows):
        selector = CalibratedBoruta(n_estimators=1, n_rounds=20, keep=keep, given=given)
        return selector.set_params(random_state=0).fit(X, y, **rows)

    return fitted


@pytest.fixture
def rows_of():
    """The rows that a reader takes a label, or the phrase of a sentence, to mean."""

    def read(column, label):
        if re.fullmatch(r"\(?(not )?missing\)?", label):
            return column.isna() != ("not" in label)
        if column.dtype.kind not in "if":
            return column == label.strip("'")
        numbers = [float(own.replace(",", "")) for own in re.findall(r"-?\d[\d,.]*", label)]
        if label.startswith("under"):
            return column < numbers[0]
        if label.endswith("or more"):
            return column >= numbers[0]
        is_whole = len(numbers) == 1 or not np.nanmax(column % 1)
        return column.between(numbers[0], numbers[-1], "both" if is_whole else "left")

    return read
