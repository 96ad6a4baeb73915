import json

import numpy as np
import pandas as pd
import pytest

from shadowsift.cli.process import run
from shadowsift.table.streamed import pieces


@pytest.fixture(scope="session")
def mixed():
    """Every kind of column. `y` depends on signal, colour and the gaps of holey."""
    rng, n = np.random.default_rng(0), 3000
    X = pd.DataFrame(
        {
            "signal": rng.normal(size=n),
            "noise": rng.lognormal(size=n).astype(np.float32),
            "holey": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "count": rng.poisson(3, n),
            "colour": rng.choice(["red", "Green", "blå", None], n),
            "town": [f"town {number}" for number in rng.zipf(1.3, n) % 900],
            "flag": rng.random(n) < 0.01,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "serial": 2**60 + rng.integers(7, size=n),
            "late": [None] * (n - 50) + ["a", "b"] * 25,
            "constant": 0.1,
        }
    )
    score = X["signal"] + (X["colour"] == "red") + X["holey"].isna() + 0.5 * rng.normal(size=n)
    return X, pd.Series(np.where(score > 0.5, "yes", "no"), name="y")


@pytest.fixture(scope="session")
def ratios():
    """Columns with infinity. `y` depends on where the first three have it."""
    rng, n, largest = np.random.default_rng(0), 3000, np.finfo(float).max
    is_zero = rng.random(n) < 0.2
    X = pd.DataFrame(
        {
            "ratio": np.where(is_zero, np.inf, rng.lognormal(0, 2, n)),
            "other": np.where(is_zero, np.inf, rng.lognormal(0, 2, n)).astype(np.float32),
            "negative": np.where(is_zero, -np.inf, rng.choice([-1, 0, np.nan], n)),
            "late": np.append(rng.normal(size=n - 1), np.inf),
            "early": np.append(np.full(n // 2, -np.inf), rng.normal(size=n // 2)),
            "same": np.inf,
            "extreme": rng.choice([-np.inf, -largest, 0, largest, np.inf], n),
            "code": rng.choice([1, 2, np.inf], n),
        }
    )
    return X, pd.Series(is_zero ^ (rng.random(n) < 0.1), name="y")


@pytest.fixture
def nearby_client():
    """Of five workers in this process."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=5,
            threads_per_worker=1,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=50,
        ) as local,
        distributed.Client(local) as client,
    ):
        yield client


@pytest.fixture
def stream_above(monkeypatch):
    """Make a table count as large, with a sample of its rows, from this many rows on."""

    def lower(n_rows):
        monkeypatch.setattr(pieces, "SAMPLE_CELLS", 1)
        monkeypatch.setattr(pieces, "MIN_SAMPLE_ROWS", n_rows)

    return lower


@pytest.fixture
def select(capsys):
    """Run the command on the target `y`; give its JSON and its messages."""

    def command(path, *options):
        code = run(["select", str(path), "--target", "y", "--json", *map(str, options)])
        output, messages = capsys.readouterr()
        assert code == 0, messages
        return json.loads(output), messages

    return command


@pytest.fixture
def assert_same_verdicts():
    """For summaries. Bins cut a number's ranges elsewhere, so its effect is only much the same."""

    def compare(found, expected, **closeness):
        found, expected = (own.set_index("feature").sort_index() for own in (found, expected))
        if "effect" in expected:
            strengths = [own.pop("strength").to_numpy(float) for own in (found, expected)]
            np.testing.assert_allclose(*strengths, atol=0.02)
            del found["effect"], expected["effect"]
        pd.testing.assert_frame_equal(found, expected, **closeness)

    return compare
