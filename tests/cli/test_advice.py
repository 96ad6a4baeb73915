from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("quick_defaults")

COMPARE = "compare sales.csv -t price -m mutual-info -m variance,mrmr --cv 2"


def test_compare_as_text_and_as_a_page(shadowsift, sales):
    code, out, _ = shadowsift(f"{COMPARE} --relevant size --relevant town --report page.html")
    assert code == 0
    rows = [line.split() for line in out.splitlines()]
    assert ["size", "x", "x"] in rows
    assert any(row[:3] == ["method", "columns", "score"] and "recall" in row for row in rows)
    assert "variance,mrmr" in Path("page.html").read_text(encoding="utf-8")


def test_compare_gives_a_setting_to_its_own_method(shadowsift, sales):
    document = shadowsift(f"{COMPARE} --set mrmr.n_features_to_select=1 --json").json
    assert document["selected"]["mutual-info"] == ["town", "size"]
    assert len(document["selected"]["variance,mrmr"]) == 1
    assert document["best"] == "mutual-info"
    assert "not compared" in shadowsift(f"{COMPARE} --set greedy.alpha=0.1").error


@pytest.mark.parametrize("goal", ["understand", "predict", "screen"])
def test_the_recommended_command_runs(shadowsift, sales, goal):
    sales.to_csv("my sales.csv", sep="^", index=False)
    request = f"recommend 'my sales.csv' -t price --sep ^ --ignore zip --goal {goal}"
    advice = shadowsift(f"{request} --json").json
    assert advice["command"] in shadowsift(request).out
    document = shadowsift(advice["command"].removeprefix("shadowsift") + " --json").json
    assert document["method"] == advice["method"]
    assert {"town", "size"} <= set(document["selected"])
    assert len(document["features"]) == 4
