"""Spell a command line for the shell of this system."""

import re
import shlex
import sys
from collections.abc import Mapping
from typing import Any

# A first argument that makes <U+0024> in the others stand for $, and so on.
_ESCAPED = "--escaped"
# What cmd.exe or PowerShell acts on even within double quotes, and what would look like an escape.
_UNSAFE_ON_WINDOWS = re.compile(r'[$`%"\u201c-\u201e\x00-\x1f]|\\\Z|<(?=U\+)')


def command_line(command: str, file: str, *options: Mapping[str, Any]) -> str:
    """`options` are by name. One that is unset is left out, and a list repeats its option."""
    words = [command, f"./{file}" if file.startswith("-") and file != "-" else file]
    for name, given in (item for group in options for item in group.items()):
        option = f"--{name.replace('_', '-')}"
        if given is True:
            words.append(option)
        elif given is not None and given is not False and (name, given) != ("task", "auto"):
            for value in map(str, given if isinstance(given, list) else [given]):
                # Alone, -1 would be taken for an option, and PowerShell drops an empty word.
                is_joined = value.startswith("-") or not value
                words += [f"{option}={value}"] if is_joined else [option, value]
    join = _join_for_windows if sys.platform == "win32" else shlex.join
    return f"shadowsift {join(words)}"


def read_escapes(arguments: list[str]) -> list[str]:
    """The words for which a command line from `command_line` stands."""
    if arguments[:1] != [_ESCAPED]:
        return arguments
    escape = re.compile(r"<U\+([0-9A-F]{4})>")
    return [escape.sub(lambda code: chr(int(code[1], 16)), word) for word in arguments[1:]]


def _join_for_windows(words: list[str]) -> str:
    """One spelling for cmd.exe and PowerShell, which share double quotes but no escape."""
    safe = [_UNSAFE_ON_WINDOWS.sub(lambda char: f"<U+{ord(char[0]):04X}>", word) for word in words]
    quoted = [word if re.fullmatch(r"[\w./\\:=-]+", word) else f'"{word}"' for word in safe]
    return " ".join(quoted if safe == words else [_ESCAPED, *quoted])
