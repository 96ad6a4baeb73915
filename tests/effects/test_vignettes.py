import re

import numpy as np
import pandas as pd
import pytest

from shadowsift import TreeImportance
from shadowsift.selection.effects import ALL_LEVELS_DRAWN, OTHERS_LABEL
from shadowsift.selection.vignettes import make_vignettes


@pytest.mark.parametrize("n_named", [ALL_LEVELS_DRAWN, ALL_LEVELS_DRAWN + 1])
def test_the_levels_of_a_sentence_are_in_its_picture(n_named):
    # The last named level has the highest mean, but too wide an interval to count as an extreme.
    sizes = [300] * (n_named - 1) + [40]
    means = [*np.linspace(0, 0.1, n_named - 1), 0.15]
    spreads = [0.01] * (n_named - 1) + [0.33]
    y = np.concatenate(
        [m + s * np.resize([-1, 1], n) for m, s, n in zip(means, spreads, sizes, strict=True)]
    )
    towns = np.repeat([f"t{number}" for number in range(n_named)], sizes)
    X = pd.DataFrame({"town": [*towns, *(f"rare{number // 2}" for number in range(60))]})
    order = np.random.default_rng(0).permutation(len(X))
    selector = TreeImportance(n_features_to_select=1, task="regression")
    selector.fit(X.iloc[order], np.append(y, np.resize([0.04, 0.06], 60))[order])
    assert OTHERS_LABEL in selector.effects()["range"].tolist()
    assert len(selector.effects()) == n_named + 1
    named = re.findall(r"'(t\d+)'", selector.summary()["effect"][0])
    (picture,) = make_vignettes(selector.selection_, None, False, 1)["town"]
    assert len(named) == 2
    assert {*named} <= {*picture.ranges["range"]}
