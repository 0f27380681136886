"""Choosing columns by their names, or by patterns such as `LFQ *`."""

import re
from collections.abc import Sequence
from fnmatch import translate

from sparsegic.errors import InputError, unknown


def matching(names: Sequence[str], pattern: str) -> list[str]:
    """The name itself, or else those that it matches. Case counts, on Windows too."""
    return [pattern] if pattern in names else list(filter(re.compile(translate(pattern)).match, names))


class ColumnChoice:
    """--columns and --drop. A transposed table has two lists of names, and a pattern goes to the first that it fits."""

    def __init__(self, columns: Sequence[str], drop: Sequence[str]) -> None:
        self._unused = {"--columns": list(columns), "--drop": list(drop)}

    def among(self, names: Sequence[str]) -> list[str]:
        chosen, dropped = (self._matched(flag, names) for flag in ("--columns", "--drop"))
        return [name for name in names if (not chosen or name in chosen) and name not in dropped]

    def among_last(self, names: Sequence[str]) -> list[str]:
        """A pattern that has still matched nothing is an error."""
        left = self.among(names)
        for flag, patterns in self._unused.items():
            if patterns:
                raise InputError(f"{flag}: {unknown('column', patterns[0], names)}")
        return left

    def _matched(self, flag: str, names: Sequence[str]) -> set[str]:
        found = {pattern: matching(names, pattern) for pattern in self._unused[flag]}
        self._unused[flag] = [pattern for pattern in found if not found[pattern]]
        return {name for own in found.values() for name in own}
