"""How kernels are compiled: once, to a disk cache, and free of the interpreter lock."""

import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from sparsegic.errors import InputError


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use. Sums may be reordered, so that they vectorize; NaN and infinity keep their meaning."""
    return _compiled(function)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes and returns no array. It counts no references, so it compiles and runs faster."""
    return _compiled(function, _nrt=False)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A lean kernel that only other kernels may call. It has no entry from Python, which saves compiling one."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def _compiled[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    if numba.config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, but sparsegic's kernels run only when compiled; unset it")
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(function, fastmath={"reassoc", "contract"}, error_model="numpy", **options)
    with suppress(RuntimeError):  # no writable cache folder: compile in each process instead
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Cache(FunctionCache):
    """A cache that is damaged or full costs only the time to compile."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba's own method would import all that compiling needs, which takes 0.3 s
        try:
            return self._load_overload(signature, context)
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
