"""Threads, forks, Ctrl-C and the cache of compiled code."""

import errno
import importlib.util
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numba
import numpy as np
import pytest

from shadowsift import Boruta, CalibratedBoruta, Forest, datasets
from shadowsift.runtime.native.jit import kernel

X, Y, _ = datasets.make_linear(200, 20, n_relevant=3, effect=1)
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def scores(seed):
    return CalibratedBoruta(random_state=seed).fit(X, Y).scores_


def test_fits_from_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(scores, range(4))), [*map(scores, range(4))])


def test_fits_inside_joblib_processes():
    expected = scores(0)
    fit = joblib.delayed(CalibratedBoruta(random_state=0).fit)
    (selector,) = joblib.Parallel(2, backend="loky")([fit(X, Y)])
    np.testing.assert_array_equal(selector.scores_, expected)


@on_posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_after_a_fork():
    expected = scores(0)
    reader, writer = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=lambda: writer.send(scores(0)))
    child.start()
    assert reader.poll(60)
    np.testing.assert_array_equal(reader.recv(), expected)
    child.join()


@on_posix
@pytest.mark.parametrize("splitter", ["random", "best"])
def test_ctrl_c_stops_a_fit_and_its_threads(splitter, request):
    # A process that a script starts in the background ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    forest = Forest(splitter=splitter, max_depth=None)
    forest.fit(X, Y)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        Boruta(forest, n_estimators=5_000_000, max_iter=2).fit(X, Y)
    deadline = time.monotonic() + 10
    while any(thread.name.startswith("shadowsift") for thread in threading.enumerate()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


# From a package that loads neither pandas nor scikit-learn, so that the processes start quickly.
ONE_KERNEL = """
import numpy as np
from shadowsift.stats.kernels.sums import sum_dense
out = np.zeros((1, 2, 1, 1))
sum_dense(np.array([[1, 0]]), np.array([0, 0]), np.array([[2.0], [4.0]]), out)
print(out.ravel())
"""


def start(cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", ONE_KERNEL], env=environment, **pipes)


def test_two_first_runs_at_once_and_then_the_cache(tmp_path):
    outputs = [process.communicate() for process in (start(tmp_path), start(tmp_path))]
    assert [printed for printed, _ in outputs] == ["[4. 2.]\n"] * 2
    assert any("compiling" in notice for _, notice in outputs)
    assert start(tmp_path).communicate() == ("[4. 2.]\n", "")


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Call a kernel as a new process would, and tell whether it had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (source := tmp_path / "doubling.py").write_text("def double(x): return 2 * x")
    spec = importlib.util.spec_from_file_location("doubling", source)
    monkeypatch.setitem(sys.modules, "doubling", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)

    def call(value=21):
        double = kernel(module.double)
        assert double(value) == 2 * value
        return not double.stats.cache_hits

    return call


def cached_files(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeros within": lambda content: content[:200] + bytes(512) + content[712:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_compiled_anew_and_heals(compiles, tmp_path, damage):
    assert compiles()
    (path,) = cached_files(tmp_path)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_a_full_disk_leaves_the_cache_as_it_was(compiles, tmp_path, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as stream:
            stream.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    assert compiles(21)
    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", write_half)
        assert [compiles(21), compiles(0.25), compiles(0.25)] == [False, True, True]
    assert len(cached_files(tmp_path)) == 1
    assert [compiles(0.25), compiles(0.25), compiles(21)] == [True, False, False]


def test_no_writable_folder_at_all(compiles, tmp_path):
    (tmp_path / "cache").touch()  # unlike a read-only folder, this also stops root
    assert [compiles(), compiles()] == [True, True]
