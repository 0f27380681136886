"""Statements in plain words, kept apart by how far they can be trusted."""

import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from sparsegic.results.text import printable


class Basis(Enum):
    PROVED = "Proved for this X"
    ESTIMATED = "Estimated"
    CONSTANTS = "Rests on unknown constants"


Finding = tuple[Basis, str]


class Explained(ABC):
    """A result that prints as findings."""

    @abstractmethod
    def findings(self) -> list[Finding]: ...

    def summary(self) -> str:
        findings, sections = self.findings(), []
        for basis in Basis:
            texts = [printable(text) for kind, text in findings if kind is basis]
            items = [textwrap.fill(text, 100, initial_indent="  - ", subsequent_indent="    ") for text in texts]
            sections += ["\n".join([f"{basis.value}:", *items])] if items else []
        return "\n\n".join(sections)

    def to_dict(self) -> dict[str, Any]:
        """The figures and the findings as plain values, ready for JSON."""
        return _plain(self) | {
            "findings": [{"basis": kind.name.lower(), "text": text} for kind, text in self.findings()]
        }

    def __repr__(self) -> str:
        return self.summary()


@dataclass(frozen=True, repr=False)
class Diagnosis(Explained):
    parts: dict[str, Explained]

    def findings(self) -> list[Finding]:
        return [finding for part in self.parts.values() for finding in part.findings()]


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not np.isfinite(value) else value
