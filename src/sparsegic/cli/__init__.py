"""The `sparsegic` command. Commands import what they need when they run, so that `--help` is quick."""

import sys
from collections.abc import Sequence

import typer

from sparsegic.cli import demo, diagnose, graph, predict, screen, select
from sparsegic.cli.options import spliced
from sparsegic.errors import InputError

app = typer.Typer(
    help="Which of my many variables, groups or matrix directions really matter?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (select.select, screen.screen, graph.graph, predict.predict, diagnose.diagnose, demo.demo):
    app.command()(spliced(command))


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="sparsegic")
    except MemoryError as error:
        print(f"sparsegic: error: out of memory: {error}", file=sys.stderr)
        sys.exit(2)
    except (InputError, OSError) as error:
        from sparsegic.results.text import printable

        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"sparsegic: error: {printable(cause)}", file=sys.stderr)
        sys.exit(2)
