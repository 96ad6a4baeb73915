"""`shadowsift compare` and `recommend` on files that count as large."""

import json

import pytest

from shadowsift import L1Selection
from shadowsift.cli.process import run
from shadowsift.evaluation import folds


@pytest.fixture
def ask(mixed, tmp_path, capsys):
    mixed[0].assign(y=mixed[1]).to_parquet(path := tmp_path / "t.parquet")

    def command(name, *options):
        code = run([name, str(path), "--target", "y", "--json", *map(str, options)])
        output, messages = capsys.readouterr()
        assert code == 0, messages
        return json.loads(output), messages

    return command


def test_recommend_says_the_same_of_a_streamed_file(ask, stream_above):
    loaded, _ = ask("recommend", "--goal", "screen")
    stream_above(400)
    streamed, messages = ask("recommend", "--goal", "screen")
    assert "two passes" in messages
    assert streamed == loaded


def test_compare_finds_the_same_in_a_streamed_file(ask, stream_above, tmp_path):
    options = "-m", "calibrated", "-m", "variance,mrmr", "--cv", 2
    loaded, _ = ask("compare", *options)
    stream_above(400)
    streamed, messages = ask("compare", *options, "--report", tmp_path / "r.html")
    assert "two passes" in messages
    assert "sample" not in messages
    assert all({"signal", "holey", "colour"} <= {*kept} for kept in streamed["selected"].values())
    for ours, expected in zip(streamed["scores"], loaded["scores"], strict=True):
        assert ours["score"] == pytest.approx(expected["score"], abs=0.01)
    assert "3,000" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_method_that_needs_values_gets_a_sample_of_the_rows(ask, stream_above, monkeypatch):
    stream_above(400)
    monkeypatch.setattr(folds, "_SAMPLE_CELLS", 0)
    monkeypatch.setattr(folds, "_LEAST_SAMPLED", 800)
    heights, select = [], L1Selection._select
    monkeypatch.setattr(
        L1Selection,
        "_select",
        lambda own, X, *rest: heights.append(X.shape[0]) or select(own, X, *rest),
    )
    answer, messages = ask("compare", "-m", "l1", "--cv", 2)
    assert "l1, so a sample of the rows is used" in messages
    assert heights == pytest.approx([800] * 3, abs=100)
    assert {"signal", "holey", "colour"} <= {*answer["selected"]["l1"]}
