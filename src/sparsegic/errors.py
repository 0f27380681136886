"""Errors and warnings about input, and their wording in the interface that the user is in."""

import shlex
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from typing import Any

_on_command_line = False  # of the whole process, since its worker threads raise errors too


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause."""


class UnknownOption(InputError, TypeError):
    """A keyword that the function does not take. Python's own error for that is a TypeError."""


class DataWarning(UserWarning):
    """Something in new data had to be made up for, such as a gap or a level that the model has not seen."""


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=2)


@contextmanager
def command_line() -> Iterator[None]:
    """Meanwhile, messages advise flags in place of keywords."""
    global _on_command_line
    _on_command_line = True
    try:
        yield
    finally:
        _on_command_line = False


def worded(*, python: str, command: str) -> str:
    return command if _on_command_line else python


def option(name: str, value: Any = None) -> str:
    """An option as the user would write it: `max_size=3` in Python, and `--max-size 3` on the command line."""
    if not _on_command_line:
        return name if value is None else f"{name}={value!r}"
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return flag
    return f"{flag} {shlex.quote(','.join(value) if isinstance(value, list) else str(value))}"


def listed(names: Sequence[Any], most: int = 3) -> str:
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


@contextmanager
def reading(source: str, kind: str) -> Iterator[None]:
    """Around another library's reader. Decoders raise errors of every class at a damaged file."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{source} cannot be read as {kind}: {cause}") from None


def require_known(options: dict[str, Any], names: Collection[str]) -> None:
    if strangers := [name for name in options if name not in names]:
        raise UnknownOption(*unknown("option", strangers[0], names).args)


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the choices or the nearest of them."""
    choices = list(known)
    if len(choices) <= 12:
        return InputError(f"unknown {kind} {name!r}; choose from {', '.join(map(repr, choices))}")
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f"; did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return InputError(f"unknown {kind} {name!r}{hint}")


def instance_of(value: Any, kind: type, option: str) -> Any:
    """A subclass of `kind` with its default settings, such as `Huber()` for `Huber`. Anything else is left as it is."""
    if not (isinstance(value, type) and issubclass(value, kind)):
        return value
    try:
        return value()
    except TypeError as error:
        raise InputError(f"{option} needs an object such as {value.__name__}(...), not the class: {error}") from None


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise InputError(f"this needs {package}; install it, or sparsegic with its '{extra}' extra") from None
