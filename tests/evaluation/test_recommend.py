import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shadowsift import recommend
from shadowsift.datasets import make_drivers
from shadowsift.methods import METHODS
from shadowsift.selection.steps import method_name, selection_of

X, y, RELEVANT = make_drivers()
GROUPS = pd.Series(np.arange(len(X)) // 2, name="pair")


@pytest.mark.parametrize(
    ("goal", "table", "options", "method"),
    [
        ("understand", X, {}, "calibrated"),
        ("understand", X, {"groups": GROUPS, "task": "classification"}, "calibrated"),
        ("predict", X, {}, "minimal"),
        ("predict", X[:120], {"time_ordered": True}, "minimal"),
        ("screen", X, {}, "mutual-info"),
        ("screen", (X > 0).astype(str), {}, "chi2"),
        ("screen", X, {"groups": GROUPS}, "mutual-info"),
        ("screen", X, {"time_ordered": True}, "mutual-info"),
    ],
)
def test_each_branch_gives_python_that_runs_and_finds_drivers(goal, table, options, method):
    advice = recommend(table, y[: len(table)], goal, **options)
    assert advice.method == method
    space = {"X": table, "y": y[: len(table)], "groups": GROUPS}
    exec(advice.python, space)
    assert method_name(space["selector"]) == method
    assert selection_of(space["selector"]).selected[RELEVANT].sum() >= 2
    assert ("groups=groups" in advice.python) == ("--groups pair" in advice.command)
    assert ("time_ordered=True" in advice.python) == ("--time-ordered" in advice.command)
    assert all(name in advice.python for name in options)


def test_names_stay_single_words_of_the_command():
    file, target, groups = "-my $(data); it's.csv", "price (€) `x`", "--site"
    command = recommend(X, y, file=file, target=target, groups=groups).command
    assert shlex.split(command)[2:] == [
        f"./{file}", "--target", target, "--method", "calibrated", "--groups=--site",
    ]  # fmt: skip


def test_the_guide_has_a_row_for_every_method():
    guide = (Path(__file__).parents[2] / "docs" / "choosing.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w[\w-]*)` \|", guide, re.MULTILINE)) == set(METHODS)


def test_an_unknown_goal_lists_the_goals():
    with pytest.raises(ValueError, match="'understand', 'predict', 'screen'"):
        recommend(X, y, "explain")
