import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from shadowsift import GreedyBoruta
from shadowsift.files.delimited import MAX_LINE_LENGTH
from shadowsift.runtime import limits

GB = 10**9


def test_the_docs_state_the_limits_of_the_code():
    page = (Path(__file__).parents[2] / "docs" / "large-data.md").read_text(encoding="utf-8")
    stated = limits.MAX_ROWS, limits.MAX_COLUMNS, limits.MAX_CLASSES, limits.MAX_LEVELS
    for limit in (*stated, MAX_LINE_LENGTH):
        assert f"| {limit:,} |" in page


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.broadcast_to(0.0, (limits.MAX_ROWS + 1, 1)), "2,000,000,001 rows.*sample"),
        (sparse.csr_array((4, limits.MAX_COLUMNS + 1)), "5,000,001 columns.*parts"),
    ],
    ids=["rows", "columns"],
)
def test_too_large_a_shape_is_refused_before_any_cell_is_read(X, message):
    with pytest.raises(ValueError, match=message):
        GreedyBoruta().fit(X, [0, 1, 0, 1])


def test_too_many_classes_or_levels_are_refused(monkeypatch):
    X = pd.DataFrame({"key": np.arange(2002).astype(str)})
    with pytest.raises(ValueError, match=r"1,001 classes.*regression"):
        GreedyBoruta(task="classification").fit(X, X.index // 2)
    monkeypatch.setattr(limits, "MAX_LEVELS", 2001)
    with pytest.raises(ValueError, match=r"2,002 levels in column 'key'.*Leave it out"):
        GreedyBoruta().fit(X, X.index % 2)


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/jobs/one", "", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/jobs/one",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_the_limit_of_a_container_counts(line, folder, files, tmp_path, monkeypatch):
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{line}\n")
    for group, limit in (("jobs", 300_000_000), ("jobs/one", "max")):
        path = tmp_path / folder / group
        path.mkdir(parents=True)
        (path / files[0]).write_text(f"{limit}\n")
        (path / files[1]).write_text("250000000\n")
        (path / "memory.stat").write_text(f"anon 220000000\n{files[2]} 30000000\n")
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "_GROUPS_ROOT", tmp_path)
    assert limits.available_memory() == 80_000_000
    with pytest.raises(MemoryError, match=r"needs about 0.30 GB.*0.08 GB is available"):
        limits.require_binned(10**6, 200)


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v binds on Linux only")
def test_a_file_beyond_a_cap_on_memory_is_refused(tmp_path):
    """Six billion cells in a few megabytes: sixty links to one part of constants."""
    columns = dict.fromkeys((f"x{n}" for n in range(1000)), pa.array(np.zeros(10**5, bool)))
    pq.write_table(pa.table(columns | {"y": np.arange(10**5) % 2 == 0}), tmp_path / "0.parquet")
    for number in range(1, 60):
        (tmp_path / f"{number}.parquet").symlink_to("0.parquet")
    script = f'ulimit -v {5 * GB // 1024}; exec "$0" -m shadowsift select "$1" --target y'
    command = ["sh", "-c", script, sys.executable, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    assert "Error: Binning 6,000,000 rows of 1,000 columns needs about 6.60 GB" in result.stderr
    assert "Leave out columns" in result.stderr
