"""How kernels are compiled: once, to a disk cache, and free of the interpreter lock."""

import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from sparsegic.errors import InputError


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use. Sums may be reordered, so that they vectorize; NaN and infinity keep their meaning."""
    if numba.config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, but sparsegic's kernels run only when compiled; unset it")
    compiled = numba.njit(function, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
    with suppress(RuntimeError):  # no writable cache folder: compile in each process instead
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Cache(FunctionCache):
    """A cache that is damaged or full costs only the time to compile."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception as error:  # a damaged pickle can raise anything
            self._complain("is damaged, and is being rebuilt", error)
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except Exception as error:
            self._complain("cannot be written, so each run compiles anew; NUMBA_CACHE_DIR names another folder", error)

    def _complain(self, trouble: str, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        warnings.warn(f"The cache of kernels in {self.cache_path} {trouble} ({cause}).", stacklevel=1)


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
