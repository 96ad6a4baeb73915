"""Run a command, and turn each way that it can end into a message and an exit code."""

import errno
import gc
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from shadowsift.cli.terminal import tell
from shadowsift.commands import read_escapes

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """The entry point of the process."""
    # The imports make a million objects that are never garbage; looking through them takes long.
    gc.set_threshold(200_000)
    # With one allocator, NumPy can reuse what Arrow has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    prepare_streams()
    # So that temporary files go. SIGBREAK is Windows's Ctrl-Break.
    for name in {"SIGTERM", "SIGBREAK"}.intersection(dir(signal)):
        signal.signal(getattr(signal, name), signal.default_int_handler)
    code = run(arguments)
    if code in (INTERRUPTED, PIPE_CLOSED):
        os._exit(code)  # without waiting for worker threads, or flushing into a closed pipe
    gc.freeze()
    sys.exit(code)


def prepare_streams() -> None:
    """Let any name be printed. Windows would write to a file or a pipe in a code page."""
    needs_utf8 = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if needs_utf8 else None, errors="backslashreplace")


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and return its exit code."""
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        tell("Interrupted.")
        return INTERRUPTED
    except (ValueError, TypeError, OSError, MemoryError) as error:
        if _is_closed_pipe(error):
            return PIPE_CLOSED
        if os.environ.get("SHADOWSIFT_DEBUG"):
            raise
        tell(f"Error: {_in_command_terms(_explain(error))}")
        return FAILED


def _dispatch(arguments: list[str]) -> int:
    from cyclopts import CycloptsError

    from shadowsift.cli.app import app

    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(read_escapes(arguments), print_error=False, exit_on_error=False)
        except CycloptsError as error:
            command = " ".join(["shadowsift", *(error.command_chain or ())])
            tell(f"Error: {_one_line(error)} See `{command} --help`.")
            return MISUSED
    sys.stdout.flush()
    return 0


def _is_closed_pipe(error: Exception) -> bool:
    """Windows reports one as an invalid argument, without the name of a file."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and error.strerror == os.strerror(errno.EINVAL)
    return isinstance(error, BrokenPipeError)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    tell(f"Warning: {_in_command_terms(_one_line(message))}")


def _explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError) and not str(error):
        return "Out of memory. Leave out columns with --ignore, or select on a sample of the rows."
    return _one_line(error)


def _one_line(message: object) -> str:
    return re.sub(r"\s*\n\s*", " ", str(message).strip())


def _in_command_terms(message: str) -> str:
    """The library names its remedies as Python arguments."""
    message = re.sub(r"\btask='(classification|regression)'", r"--task \1", message)
    message = message.replace(
        ", so transform returns none. Set min_features", ". Use --set min_features=N"
    )
    return re.sub(r"\btarget y\b", "target", message)
