"""How kernels are compiled: once, to a disk cache, and free of the interpreter lock."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. Sums may be reordered, so that they vectorize; NaN and infinity keep their meaning."""
    compiled = numba.njit(function, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
    with suppress(RuntimeError):  # no writable cache folder: compile in each process instead
        compiled.enable_caching()
    return cast(Function, compiled)


class _CompileNotice(event.Listener):
    """Explains the pause on a terminal. Loading from the cache raises no compile event."""

    shown = False

    def on_start(self, compiling: Any) -> None:
        ours = str(compiling.data["dispatcher"].py_func.__module__).startswith("sparsegic.")  # None for generated code
        if ours and not self.shown and sys.stderr is not None and sys.stderr.isatty():
            self.shown = True
            print("sparsegic: compiling its kernels; this happens once per install.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
