"""The `sparsegic` command. Commands import what they need when they run, so that `--help` is quick."""

import gc
import io
import sys
import warnings
from collections.abc import Sequence

import typer

from sparsegic.cli import demo, diagnose, effect, graph, predict, screen, select
from sparsegic.cli.command import Command, spliced
from sparsegic.cli.output import print_aside
from sparsegic.errors import InputError, command_line

app = typer.Typer(
    help="Which of my many variables, groups or matrix directions really matter?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    select.select,
    effect.effect,
    screen.screen,
    graph.graph,
    predict.predict,
    diagnose.diagnose,
    demo.demo,
):
    app.command(cls=Command)(spliced(command))


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it may have no λ
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with command_line(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_aside(f"sparsegic: warning: {message}")
            app(arguments, prog_name="sparsegic", windows_expand_args=False)  # patterns are for columns, not files
    except (InputError, OSError, MemoryError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print_aside(f"sparsegic: error: {'out of memory: ' * isinstance(error, MemoryError)}{cause}")
        sys.exit(2)


def run() -> None:
    """`main` as a whole process, whose many imported objects need not be searched for cycles again and again."""
    gc.set_threshold(200_000)
    try:
        main()
    finally:
        gc.freeze()
