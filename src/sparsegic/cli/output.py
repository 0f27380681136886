"""Where a command's results go."""

import json
import sys
from pathlib import Path
from typing import Any

from sparsegic._files import is_stream
from sparsegic.errors import InputError


def print_json(values: dict[str, Any]) -> None:
    print(json.dumps(values, indent=2 if sys.stdout.isatty() else None, allow_nan=False))


def print_aside(text: object) -> None:
    from sparsegic.results.text import printable

    print(printable(text), file=sys.stderr)


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse, before any work, to write over an input, to one file twice, or into a folder that is not there."""
    read, written = [path for path in inputs if path is not None and path.exists()], set[str]()
    for path in (path for path in outputs if path is not None):
        # One file can have many names: through links, or in another case where the file system ignores that.
        places = [place for place in (path, *path.resolve().parents) if place.exists()]
        name = str(path.resolve()).casefold()
        if any(place.samefile(other) for place in places for other in read) or (
            name in written and not is_stream(path)
        ):
            raise InputError(f"{path} is already an input or an output of this command; choose another name")
        if path.is_dir() or not (path.exists() or path.resolve().parent.is_dir()):
            raise InputError(f"cannot write {path}: it is a folder, or its folder does not exist")
        written.add(name)
