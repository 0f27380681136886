"""The `sparsegic` command. Commands import what they need when they run, so that `--help` is quick."""

import sys
from collections.abc import Sequence

from sparsegic.cli.commands import app
from sparsegic.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="sparsegic")
    except (InputError, OSError) as error:
        from sparsegic.results.text import printable

        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"sparsegic: error: {printable(cause)}", file=sys.stderr)
        sys.exit(2)
