"""X as it was given: its values, its names, and the columns that hold text."""

from dataclasses import dataclass, field
from typing import Any

from sparsegic.data.text import Text


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns as an array, in which the text columns are zero."""

    values: Any
    """An array, a SciPy sparse matrix or a design. Only an array can have text columns."""
    names: list[str] | None
    text: dict[int, Text] = field(default_factory=dict)
    fills_gaps: bool = False
    presumed_complete: bool = False
    """Saves a pass over the values. The caller must then notice any gap, and supply the encoding's means."""
    labels: Any = None
    """Of the rows, where X has any."""
    numbered: bool = False
    """Whether the names were whole numbers, which a user could mean as names or as positions."""
    notes: list[str] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape
