import subprocess
import sys

import pytest
from rich.cells import cell_len
from rich.text import Text

from shadowsift.cli.terminal import Line, show_table

HEAVY = {"sklearn", "numba", "numpy", "pandas", "pyarrow", "matplotlib"}
NAME = "How long is the bill of the penguin, in millimetres? 부리 [bold]"


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from shadowsift.cli import run\n"
        "for command in ([], ['select'], ['apply'], ['compare'], ['recommend']):\n"
        "    assert run([*command, '--help']) == 0\n"
        f"sys.exit(' '.join({HEAVY} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "--target" in result.stdout


def test_the_process_exits_with_the_commands_code():
    result = subprocess.run([sys.executable, "-m", "shadowsift", "select"], capture_output=True)
    assert (result.returncode, result.stdout) == (2, b"")
    assert result.stderr.startswith(b"Error: ")


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt, 130), (BrokenPipeError, 141)])
def test_an_interruption_has_its_own_exit_code(shadowsift, monkeypatch, error, code):
    def interrupt(*arguments, **options):
        raise error

    monkeypatch.setattr("shadowsift.chains.fit_selector", interrupt)
    assert shadowsift("select penguins.csv -t species").code == code


def test_a_name_is_never_markup_or_a_control_code(shadowsift, sales):
    sales.rename(columns={"size": "[red]\x1b[2Ja\nb"}).to_csv("sales.csv", index=False)
    out = shadowsift("select sales.csv -t price -m mutual-info").out
    assert "[red]\\x1b[2Ja\\nb" in out
    assert "\x1b" not in out


@pytest.mark.parametrize("width", [30, 50, 80, 200])
def test_a_table_fits_the_terminal_and_loses_no_figure(monkeypatch, capsys, width):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": str(width)}.items():
        monkeypatch.setenv(name, value)
    figures = [f"0.12{digit}" for digit in range(6)]
    show_table(["column", *"abcdef", "reason"], [Line([NAME, *figures, "why " * 9])], range(1, 7))
    shown = Text.from_ansi(capsys.readouterr().out).plain
    assert max(map(cell_len, shown.splitlines())) <= width
    assert all(figure in shown for figure in figures)
    assert "How long" in shown
    assert "old]" in shown
