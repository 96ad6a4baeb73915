import json
import shlex
import shutil
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from shadowsift.cli import run


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one line of a refusal, which leaves standard output empty."""
        assert (self.code, self.out) == (1, "")
        (line,) = [line for line in self.err.splitlines() if not line.startswith(("Read", "Note"))]
        assert line.startswith("Error: ")
        return line


@pytest.fixture
def shadowsift(tmp_path, monkeypatch, capsys, penguins_csv):
    """Run a command line in this process, in a folder that holds penguins.csv."""
    shutil.copy(penguins_csv, tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "SHADOWSIFT_DEBUG"):
        monkeypatch.delenv(name, raising=False)

    def command(line):
        code = run(shlex.split(line))
        return Result(code, *capsys.readouterr())

    return command


@pytest.fixture
def sales(tmp_path):
    """sales.csv: whole-number prices that depend on size and town alone."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "zip": [f"{code:05}" for code in random.integers(0, 9, 300)],
            "town": random.choice(["Köln", "Oslo"], 300),
            "noise": random.normal(size=300).round(2),
            "size": random.uniform(20, 200, 300).round(1),
            "flat": 1,
        }
    )
    price = 1000 * frame["size"] + 100_000 * (frame["town"] == "Oslo")
    frame["price"] = (price + random.normal(0, 5000, 300)).astype(int)
    frame.to_csv(tmp_path / "sales.csv", index=False)
    return frame
