"""The error raised for input that the user can correct."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause."""


class UnknownOption(InputError, TypeError):
    """A keyword that the function does not take. Python's own error for that is a TypeError."""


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
