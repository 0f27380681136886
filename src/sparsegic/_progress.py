"""Progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer

Report = Callable[[str], None]
_PATIENCE = 0.7  # seconds before a bar appears


@contextmanager
def reporting(progress: bool | Report, title: str, total: int | None = None) -> Iterator[Report]:
    """A function to call with each message. With a `total`, each call is also one step of that many."""
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda _: None
    elif not sys.stderr.isatty():
        yield lambda message: print(message, file=sys.stderr)
    else:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn(title), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        bar = Progress(*columns, console=Console(stderr=True), transient=True)
        task, timer = bar.add_task("", total=total), Timer(_PATIENCE, bar.start)
        timer.start()
        try:
            yield lambda message: bar.update(task, description=message, advance=1)
        finally:
            timer.cancel()
            timer.join()
            if bar.live.is_started:
                bar.stop()
