"""Compile kernels with Numba and keep the result on disk."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from shadowsift.runtime.native.cache import KernelCache


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and cannot allocate arrays.

    Without allocation Numba keeps no reference counts, which would cost more than the work in
    the inner loops. A kernel may call helpers from its own folder and from `native` only,
    because those are the sources on which its cache is keyed.
    """
    dispatcher = _compile(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, to be inlined into them."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, and that is too large or rare to inline."""
    return _compile(function, no_cpython_wrapper=True)


def _compile(function: Callable[..., Any], **options: bool) -> Any:
    # No `fastmath`: it lets each processor round in its own way.
    return numba.njit(
        function, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options
    )


class _CompilationNotice(event.Listener):
    """Explains the wait, once in a process, when a kernel is not in the cache."""

    shown = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and module.startswith("shadowsift."):
            self.shown = True
            print("shadowsift: compiling code that is not in the cache yet...", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
