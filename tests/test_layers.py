"""Imports run downwards only. docs/architecture.md describes the layers."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import shadowsift

# Lowest first. A part may import from earlier lines only.
LAYERS = [
    "commands version wording",
    "methods runtime",
    "datasets selection table",
    "estimator plots stats",
    "effects selector trees",
    "chains files filters models",
    "boruta wrappers",
    "embedded evaluation minimal",
    "report",
    "cli",
    "__init__ __main__",
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts.split()}
PACKAGE = Path(shadowsift.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
}


def imported_modules(tree):
    """Those of the package, also where a function or a type checker alone imports them."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            below = (f"{node.module}.{alias.name}" for alias in node.names)
            names.update(name if name in SOURCES else node.module for name in below)
    return names & SOURCES.keys()


def part_of(module):
    return [*module.split("."), "__init__"][1]


@pytest.mark.parametrize(
    ("line", "part"),
    [
        ("import shadowsift", "__init__"),
        ("from shadowsift import Forest", "__init__"),
        ("from shadowsift import chains", "chains"),
        ("def f():\n import shadowsift.cli.app as app", "cli"),
    ],
)
def test_every_spelling_of_an_import_is_seen(line, part):
    assert [*map(part_of, imported_modules(ast.parse(line)))] == [part]


def test_imports_run_downwards():
    assert not [
        (module, imported)
        for module, tree in SOURCES.items()
        for imported in imported_modules(tree)
        if part_of(module) != part_of(imported)
        and LEVELS[part_of(module)] <= LEVELS[part_of(imported)]
    ]


def test_no_modules_import_each_other():
    graph = {module: imported_modules(tree) for module, tree in SOURCES.items()}
    assert set(TopologicalSorter(graph).static_order()) == SOURCES.keys()


def test_no_two_classes_share_a_name():
    nodes = (node for tree in SOURCES.values() for node in ast.walk(tree))
    counts = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert not [name for name, count in counts.items() if count > 1]


def test_the_library_loads_no_file_terminal_or_picture_library():
    script = "import sys; from shadowsift import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "sklearn" in loaded
    assert not loaded & {"chardet", "cyclopts", "dask", "jinja2", "matplotlib", "python_calamine"}
