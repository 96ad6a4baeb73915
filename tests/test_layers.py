"""Imports run downwards only. docs/architecture.md describes the layers."""

import ast
import subprocess
import sys
from pathlib import Path

import shadowsift

# Lowest first. A part may import from earlier lines only.
LAYERS = [
    "cloning commands limits methods native sklearn_private",
    "datasets files table",
    "binning estimator",
    "stats",
    "forest selector",
    "chains streaming",
    "filters models plots",
    "boruta wrappers",
    "embedded evaluation",
    "report",
    "cli",
    "__init__ __main__",
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}
# `Selector.plot` hands itself to the plots, which it imports only when called.
UPWARDS = {("selector", "plots")}


def imported_parts(source):
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module == "shadowsift":
            yield from (alias.name for alias in node.names if alias.name in LEVELS)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("shadowsift."):
            yield node.module.split(".")[1]


def test_imports_run_downwards():
    package = Path(shadowsift.__file__).parent
    imports = {
        (source.relative_to(package).parts[0].removesuffix(".py"), imported)
        for source in package.rglob("*.py")
        for imported in imported_parts(source)
    }
    assert {(a, b) for a, b in imports if a != b and LEVELS[a] <= LEVELS[b]} == UPWARDS


def test_the_library_loads_no_file_terminal_or_picture_library():
    script = "import sys; from shadowsift import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "sklearn" in loaded
    assert not loaded & {"chardet", "cyclopts", "dask", "jinja2", "matplotlib", "python_calamine"}
