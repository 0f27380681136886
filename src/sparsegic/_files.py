"""Writing files so that a failure leaves the old contents, and nothing partial."""

import os
import secrets
from contextlib import suppress
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], text: str) -> None:
    """A pipe, a device or this process's own output has no contents to keep, and is written through."""
    try:
        if is_stream(Path(path)):
            own = _own_output(Path(path))
            with os.fdopen(
                os.open(path, os.O_WRONLY) if own is None else os.dup(own), "w", encoding="utf-8", newline=""
            ) as file:
                file.write(text)
        else:
            _replace(Path(path).resolve(), text)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def is_stream(path: Path) -> bool:
    return path.exists() and (not path.is_file() or _own_output(path) is not None)


def _own_output(path: Path) -> int | None:
    """The descriptor of standard output or error, if that is where the path leads."""
    for descriptor in (1, 2):
        with suppress(OSError):  # it is closed
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _replace(target: Path, text: str) -> None:
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
