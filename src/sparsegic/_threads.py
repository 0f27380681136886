"""One parallel level: a plain thread pool over single-threaded BLAS calls and kernels.

The pool is as wide as BLAS was on entry, so limits set by joblib, threadpoolctl or the environment carry over.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the libraries are listed)
from threadpoolctl import ThreadpoolController

from sparsegic._arrays import Floats

_HELD_VALUES = 1 << 21


class _Shared:
    """State that all callers in a process share."""

    def __init__(self) -> None:
        self.limiter: Any = None
        self.reset()

    def reset(self) -> None:
        """Start afresh, also in a forked child, which has none of its parent's threads."""
        if self.limiter is not None:
            self.limiter.restore_original_limits()
        self.limiter = None
        self.lock = threading.Lock()
        self.callers = 0
        self.width = 1
        self.executor = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="sparsegic")


_shared = _Shared()
_this_thread = threading.local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[None]:
    """Take over BLAS's threads until the last concurrent caller leaves."""
    with _shared.lock:
        if _shared.callers == 0:
            _shared.width = min((lib.num_threads for lib in _blas().lib_controllers), default=os.cpu_count() or 1)
            _shared.limiter = _blas().limit(limits=1)
        _shared.callers += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.callers -= 1
            if _shared.callers == 0:
                _shared.limiter.restore_original_limits()
                _shared.limiter, _shared.width = None, 1


def split(total: int, longest: int) -> list[slice]:
    """Cut range(total) evenly into one piece, or an even number of pieces, of at most `longest`.

    The cut ignores the number of threads, so that sums, and hence results, do not depend on it.
    """
    count = -(-total // max(longest, 1))
    if count > 1:
        count = min(count + count % 2, total)
    return [slice(a, b) for a, b in pairwise(total * i // max(count, 1) for i in range(count + 1))]


def parallel_map[Item, Result](task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `task` to each item, in order. The caller works too, and a nested call stays on its thread."""
    helpers = min(_shared.width // max(_shared.callers, 1), len(items)) - 1
    if helpers <= 0 or getattr(_this_thread, "busy", False):
        return [task(item) for item in items]
    results: dict[int, Result] = {}
    queue = iter(list(enumerate(items)))
    failed = threading.Event()

    def work() -> None:
        _this_thread.busy = True
        try:
            for index, item in queue:
                if failed.is_set():
                    return
                results[index] = task(item)
        except BaseException:  # Ctrl-C too: the other threads stop after their current item
            failed.set()
            raise
        finally:
            _this_thread.busy = False

    futures = [_shared.executor.submit(work) for _ in range(helpers)]
    work()
    for future in futures:
        if not future.cancel():
            future.result()
    return [results[index] for index in range(len(items))]


def parallel_reduce[Item](
    task: Callable[[Item], Floats], merge: Callable[[list[Floats]], Floats], items: Sequence[Item]
) -> Floats:
    """Merge the results of `task` in order, holding few of them at a time."""
    merged, done, count = list[Floats](), 0, 2
    while done < len(items):
        results = parallel_map(task, items[done : done + count])
        done, count = done + count, max(_HELD_VALUES // max(results[0].size, 1) // 2 * 2, 2)
        merged, results = [merge(merged + results)], []
    return merged[0]


def interruptibly[Result](task: Callable[[], Result]) -> Result:
    """Run one long library call on another thread, so that Ctrl-C need not wait for it."""
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(task())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future.result()
