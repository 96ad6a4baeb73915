"""--given, --event and a repeated --target."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

QUICK = "--set fdr=0.01 --set n_estimators=2"


@pytest.fixture(autouse=True)
def trial(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["age", "marker", "echo"])
    frame["echo"] += frame["age"]
    days = rng.exponential(np.exp(-frame["age"] - frame["marker"]))
    ends = rng.exponential(3, 300)
    frame["days"] = np.minimum(days, ends)
    frame["status"] = np.where(days < ends, "Dead", rng.choice(["alive", "moved"], 300))
    frame.to_csv(tmp_path / "trial.csv", index=False)
    return frame


def test_a_survival_selection_is_saved_reported_and_applied(shadowsift):
    options = f"-t days --event status=dead --given AGE {QUICK} --save s.json --report r.html"
    shown = shadowsift(f"select trial.csv {options} --out o.csv").out
    assert "Target: days until status=dead. Task: survival, " in shown
    saved = json.loads(Path("s.json").read_text("utf-8"))
    recorded = [saved[key] for key in ("target", "event", "event_codes", "given", "task")]
    assert recorded == ["days", "status", "dead", ["age"], "survival"]
    page = Path("r.html").read_text("utf-8")
    assert all(text in page for text in ("Given, so", "concordance", "--event status=dead --given"))
    assert shadowsift("apply s.json trial.csv --out a.csv").code == 0
    for name in ("o.csv", "a.csv"):
        assert pd.read_csv(name).columns.tolist() == ["age", "marker", "days", "status"]


def test_several_targets_keep_a_row_that_has_any(shadowsift, trial):
    trial.loc[:9, "days"] = trial.loc[8:19, "marker"] = np.nan
    trial.drop(columns="status").to_csv("two.csv", index=False)
    result = shadowsift(
        f"select two.csv -t days -t marker --given age {QUICK} --json --save s.json"
    )
    assert "Left out 2 rows with no target" in result.err
    assert [result.json[key] for key in ("targets", "n_rows")] == [["days", "marker"], 298]
    shadowsift("apply s.json two.csv --out a.csv")
    assert pd.read_csv("a.csv").columns.tolist() == ["age", "marker", "days"]


def test_compare_and_recommend_take_them(shadowsift):
    roles = "trial.csv -t days --event status=Dead --given age"
    result = shadowsift(f"compare {roles} --cv 2 --json").json
    assert (result["scoring"], [*result["selected"]]) == ("concordance", ["calibrated", "minimal"])
    advice = shadowsift(f"recommend {roles} --goal screen --json").json
    assert advice["command"].endswith("--event status=Dead --given age --method calibrated")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--event status", "--event status=CODE"),
        ("--event status=died", "'status' is never 'died'"),
        ("--task survival", "and --event"),
        ("--event status=dead --task regression", "no other --task"),
        ("--event days", "both the target and the event"),
        ("--event status=dead -m l1", "L1Selection cannot take a survival target"),
        ("--given age -m greedy", "GreedyBoruta cannot adjust"),
        ("--given age --ignore age", "because it is ignored"),
        ("--set given=age", "with --given"),
    ],
)
def test_refusals(options, message, shadowsift):
    assert message in shadowsift(f"select trial.csv -t days {options}").error
