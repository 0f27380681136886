"""How a function becomes a command: its bundles of options, its help in sections, and no flag given twice."""

import inspect
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import is_dataclass
from enum import StrEnum
from functools import wraps
from typing import Any

from typer import Option
from typer.core import TyperCommand

from sparsegic.errors import InputError

connections = ExitStack()
"""Closed when the command ends."""


class Section(StrEnum):
    """Of the help, in this order."""

    MAIN = "Options that most runs need"
    CHOICE = "Choosing columns and rows"
    JOINING = "Joining tables"
    RESPONSE = "The response"
    TERMS = "Curves and interactions"
    ROWS = "Weights and dependent rows"
    EVIDENCE = "Evidence for the selection"
    OUTPUT = "More output"
    READING = "Reading the file"
    GENOTYPES = "Genotypes"
    SUMMARY = "Summary statistics"
    TRAITS = "Many traits, each on its own"
    ARRAYS = "Large arrays"
    SEARCH = "The criterion and the search"

    def flag(self, text: str, *names: str, **settings: Any) -> Any:
        return Option(*names, help=text, rich_help_panel=self, **settings)


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", *Section)}
        for parameter in self.get_params(ctx):
            title = getattr(parameter, "rich_help_panel", None) or Section.MAIN
            if record := parameter.get_help_record(ctx):
                sections["Arguments" if parameter.param_type_name == "argument" else title].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser alone would keep the last of two values, and silently lose the first."""
        for parameter, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not parameter.multiple and not getattr(parameter, "is_flag", False):
                raise InputError(f"{parameter.opts[0]} takes one value, but was given {count} times")
        return super().parse_args(ctx, args)


def spliced(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter, while typer sees each field."""
    own = inspect.signature(command).parameters
    bundles = {name: own[name].annotation for name in own if is_dataclass(own[name].annotation)}
    members = {
        name: inspect.signature(bundles[name]).parameters if name in bundles else {name: own[name]} for name in own
    }

    @wraps(command)
    def run(**values: Any) -> None:
        packed = {
            name: bundle(**{field: values.pop(field) for field in members[name]}) for name, bundle in bundles.items()
        }
        with connections:
            command(**packed, **values)

    flat = [member.replace(kind=member.KEYWORD_ONLY) for group in members.values() for member in group.values()]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
