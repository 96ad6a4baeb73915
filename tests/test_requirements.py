"""The package declares what it imports, and nothing else."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
# Modules that are not named after the distribution that brings them.
DISTRIBUTIONS = {
    "distributed": "dask",
    "python_calamine": "python-calamine",
    "sklearn": "scikit-learn",
}


def imported_modules(source):
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


def test_the_imports_are_the_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["dask"]
    modules = {name for source in ROOT.glob("src/**/*.py") for name in imported_modules(source)}
    outside = modules - sys.stdlib_module_names - {"shadowsift"}
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    assert {DISTRIBUTIONS.get(name, name) for name in outside} == declared
