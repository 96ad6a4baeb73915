"""The command line that repeats a run."""

import shlex
from collections.abc import Mapping
from typing import Any


def command_line(command: str, file: str, *options: Mapping[str, Any]) -> str:
    """`options` are by name. One that is unset is left out, and a list repeats its option."""
    words = ["shadowsift", command, f"./{file}" if file.startswith("-") and file != "-" else file]
    for name, given in (item for group in options for item in group.items()):
        option = f"--{name.replace('_', '-')}"
        if given is True:
            words.append(option)
        elif given is not None and given is not False and (name, given) != ("task", "auto"):
            for value in map(str, given if isinstance(given, list) else [given]):
                words += [f"{option}={value}"] if value.startswith("-") else [option, value]
    return shlex.join(words)
