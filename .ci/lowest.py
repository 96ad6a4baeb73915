"""Pin each dependency at its lower bound, for `.ci/run`.

python .ci/lowest.py            prints the pins
python .ci/lowest.py --check    fails unless exactly those versions are installed
"""

import re
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path


def lower_bounds() -> dict[str, str]:
    text = (Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8")
    project, bounds = tomllib.loads(text)["project"], {}
    for requirement in project["dependencies"] + project["optional-dependencies"]["dask"]:
        found = re.match(r"([\w-]+)(?:\[.*\])?>=([\w.]+)", requirement)
        if found is None:
            sys.exit(f"{requirement!r} in pyproject.toml has no lower bound. Give it one, with >=.")
        bounds[found[1]] = found[2]
    return bounds


def without_zeros(release: str) -> str:
    return re.sub(r"(\.0)+$", "", release)


for name, bound in lower_bounds().items():
    if "--check" in sys.argv and without_zeros(version(name)) != without_zeros(bound):
        sys.exit(f"{name} {version(name)} is installed, but its lower bound is {bound}.")
    print(f"{name}=={bound}")
