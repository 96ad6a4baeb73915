"""Check where a command will write, before it starts to work."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from shadowsift.files.atomic import atomic_path, check_writable


def check_destinations(outputs: Mapping[str, str | None], inputs: Sequence[str]) -> None:
    """Refuse outputs, given by option, that would replace an input or one another."""
    taken: dict[Path, str] = {}
    for option, name in outputs.items():
        if name is None:
            continue
        if name in ("", "-"):
            raise ValueError(f"{option} needs the name of a file.")
        path = Path(name)
        for given in inputs:
            if _is_same_file(path, given):
                raise ValueError(f"{option} {name} would replace the input. Choose another name.")
            inside = Path(given).is_dir() and Path(given).resolve() in path.resolve().parents
            if inside and path.suffix.lower() not in (".json", ".html"):
                raise ValueError(f"{option} {name} is inside the input folder. Write it elsewhere.")
        if taken.setdefault(path.resolve(), option) != option:
            raise ValueError(f"{taken[path.resolve()]} and {option} both name {name}. Rename one.")
        check_writable(path)


def write_text(name: str, text: str) -> None:
    with atomic_path(name) as path:
        path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _is_same_file(path: Path, given: str) -> bool:
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if given == "-" else os.stat(given)
        return os.path.samestat(path.stat(), status)
    return False
