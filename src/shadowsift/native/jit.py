"""Compile kernels with Numba and keep the result on disk."""

import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and cannot allocate arrays.

    Without allocation Numba keeps no reference counts, which would cost more than the work in
    the inner loops. A kernel may call helpers from its own folder and from `native` only,
    because those are the sources on which its cache is keyed.
    """
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    # Numba reads the setting when the function is decorated, so other code is not affected.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder or ""
    try:
        return _compile(function, cache=folder is not None)
    finally:
        numba.config.CACHE_DIR = previous


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, to be inlined into them."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, and that is too large or rare to inline."""
    return _compile(function, no_cpython_wrapper=True)


def _compile(function: Callable[..., Any], **options: bool) -> Any:
    return numba.njit(
        function, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options
    )


@functools.cache
def _cache_folder(source_folder: Path) -> str | None:
    """A writable folder named after the sources; Numba itself watches one file only."""
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for folder in (Path(__file__).parent, source_folder):
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(numba.config.CACHE_DIR or home, "shadowsift", digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


class _CompilationNotice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    shown = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and module.startswith("shadowsift."):
            self.shown = True
            print("shadowsift: compiling for this machine (first run only)...", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
