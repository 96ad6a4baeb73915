"""Compiled kernels on disk. Whatever cannot be read or written there is compiled anew."""

import functools
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """One file for each signature and processor, which starts with its own checksum.

    Numba's cache watches one source file only, and runs what it finds unchecked. It also numbers
    its files in an index, which points at other code after a failed or a simultaneous write.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._folder = _folder_for(Path(function.__code__.co_filename).parent)

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._folder is None:
            return None
        try:
            stored = (self._folder / self._file_name(signature, context)).read_bytes()
        except OSError:
            return None
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(content).digest():
            return None
        try:
            parts = pickle.loads(content)
        except ImportError, AttributeError:  # it names a tuple class that has since moved
            return None
        context.refresh()
        return CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Dynamic globals are addresses in this process.
        if self._folder is None or compiled.library.has_dynamic_globals:
            return
        content = serialize.dumps(compiled._reduce())
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(self._folder / self._file_name(signature, compiled.target_context))
        except OSError:
            with suppress(OSError):
                draft.unlink()

    def _file_name(self, signature: Any, context: Any) -> str:
        python = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
        compiler = numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
        key = self._name, signature, context.codegen().magic_tuple(), python, compiler
        return f"{self._name.rpartition('.')[2]}-{_digest(repr(key).encode())}.kernel"


@functools.cache
def _folder_for(source_folder: Path) -> Path | None:
    """A folder named after the sources that a kernel may call, if there are any to read."""
    sources = sorted(source_folder.glob("*.py"))
    root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME")
    try:
        root = root or Path.home() / ".cache"
    except RuntimeError:  # a user without a home, as in some containers
        return None
    if not sources:
        return None
    sources += sorted(Path(__file__).parent.glob("*.py"))
    return Path(root, "shadowsift", _digest(b"".join(map(Path.read_bytes, sources))))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
