"""What differs on Windows, with that system's behaviour mocked."""

import errno
import io
import os
import re
import shlex
import sys
import threading
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from shadowsift import commands
from shadowsift.cli import process
from shadowsift.cli.terminal import show
from shadowsift.runtime.executor import Executor


@pytest.fixture
def windows(monkeypatch):
    """For these modules only, since the libraries would believe it too."""
    system = SimpleNamespace(platform="win32", stdout=sys.stdout, stderr=sys.stderr)
    for module in (process, commands):
        monkeypatch.setattr(module, "sys", system)
    return system


def test_nul_claims_to_be_a_terminal_but_has_no_size(monkeypatch, tmp_path):
    with (tmp_path / "NUL").open("w") as nul:
        monkeypatch.setattr(nul, "isatty", lambda: True, raising=False)
        monkeypatch.setattr(sys, "stdout", nul)
        show("word " * 40)
    assert (tmp_path / "NUL").read_text() == "word " * 40 + "\n"


@pytest.mark.parametrize(
    ("name", "spelled"),
    [("größe", "größe"), ("it's a & b|c", '"it\'s a & b|c"'), ("@a,b;(c)", '"@a,b;(c)"')],
)
def test_the_repeat_command_has_double_quotes(windows, name, spelled):
    line = commands.command_line("select", "C:\\my data\\a.csv", {"target": name, "na": [""]})
    assert line == f'shadowsift select "C:\\my data\\a.csv" --target {spelled} --na='


@pytest.mark.parametrize(
    "name", ["$(calc)", "%PATH%", '6" & more', "\u201d|calc", "a`b", "a\nb", "a b\\", "<U+0041>"]
)
def test_a_name_that_a_shell_would_act_on_is_escaped(windows, name):
    line = commands.command_line("select", "a.csv", {"target": name})
    assert re.fullmatch(r'shadowsift --escaped [\w. -]+ "[\w ()&|<+>]+"', line)
    words = commands.read_escapes(shlex.split(line)[1:])
    assert words == ["select", "a.csv", "--target", name]


def test_an_escaped_command_runs(shadowsift, sales, windows):
    sales.rename(columns={"price": "price ($)"}).to_csv("100%.csv", index=False)
    line = commands.command_line("recommend", "100%.csv", {"target": "price ($)", "na": [""]})
    assert "Target: price ($)." in shadowsift(line.removeprefix("shadowsift")).out


def test_a_file_gets_any_name_in_utf8(windows, monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    windows.stdout = windows.stderr = io.TextIOWrapper(io.BytesIO(), "cp1252")
    process.prepare_streams()
    print("부리 é", end="", file=windows.stdout, flush=True)
    assert windows.stdout.buffer.getvalue() == "부리 é".encode()


@pytest.mark.parametrize(("file", "code"), [([], 141), (["a?.csv"], 1)])
def test_a_closed_pipe_is_an_invalid_argument_without_a_file(windows, monkeypatch, file, code):
    def fail(arguments):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), *file)

    monkeypatch.delenv("SHADOWSIFT_DEBUG", raising=False)
    monkeypatch.setattr(process, "_dispatch", fail)
    assert process.run([]) == code


def test_the_main_thread_wakes_for_ctrl_c_while_a_kernel_runs(monkeypatch):
    wait, woke = Future.exception, threading.Event()

    def wait_and_tell(future, timeout):
        try:
            return wait(future, timeout)
        finally:
            woke.set()

    monkeypatch.setattr(Future, "exception", wait_and_tell)
    with Executor(1) as threads:
        assert list(threads.map(woke.wait, [10])) == [True]
