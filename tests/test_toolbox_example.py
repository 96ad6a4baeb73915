import runpy
from pathlib import Path

import pytest

from shadowsift.methods import METHODS


@pytest.mark.slow
@pytest.mark.filterwarnings("error::shadowsift.SelectionWarning")
def test_the_example_runs_and_what_it_says_is_so(capsys):
    example = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "toolbox.py"))
    printed = capsys.readouterr().out
    assert all(f"\n{method} " in printed for method in ["chain", *METHODS])
    assert "mutual-info dropped noise_" in printed
    result, importances = example["result"], example["scores"]
    assert result.scores["score"].min() > 0.85
    assert result.selections["forward"].filter(like="mix").any()
    assert importances["F1, together"][0] > 3 * importances["F1, alone"][0]
