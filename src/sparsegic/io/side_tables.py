"""Small tables that go with the data: groups, annotations of the features, and matrices."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from sparsegic.data.grouping import groups_from_pairs
from sparsegic.errors import InputError
from sparsegic.io.formats import read_sheet
from sparsegic.io.layout import UNNAMED
from sparsegic.io.sheet import EVERY_COLUMN
from sparsegic.io.text_files import read_utf8

_CHROMOSOME = ("chr", "chrom", "chromosome")
_POSITION = ("pos", "position", "bp", "mbp", "start", "tss", "cm")


def read_gmt(path: str | PathLike[str]) -> dict[str, list[str]]:
    """Gene sets as `groups`. A line has a set's name, a description and its members, between tabs."""
    path, sets = Path(path), dict[str, list[str]]()
    for number, line in enumerate(read_utf8(path).decode().split("\n"), 1):
        name, *rest = (cell.strip().strip('"') for cell in line.split("\t"))
        members = [member for member in rest[1:] if member]
        if (name or members) and (not name or not rest or sets.setdefault(name, members) != members):
            cause = (
                f"the set {name!r} is listed twice"
                if name and rest
                else "tabs must part a name, a description and the members"
            )
            raise InputError(f"{path.name}, line {number}: {cause}")
    if not any(sets.values()):
        raise InputError(f"{path.name} has no set with members")
    return sets


def read_groups(path: Path, features: list[str], ignored: list[str]) -> dict[str, Any]:
    """A GMT file, or two columns: a feature's name and its group, which a feature may have several of.

    Names among `ignored` are columns that are not candidates.
    """
    if ".gmt" in map(str.lower, path.suffixes):
        return read_gmt(path)
    sheet = read_sheet(path, as_text=EVERY_COLUMN)
    names = [name for name in sheet.names if name != UNNAMED.format(1) or len(sheet.names) == 2]
    if len(names) != 2:
        raise InputError(f"{path.name} must have two columns, a column's name and its group, not {len(names)}")
    if names[0] in features:
        raise InputError(
            f"{path.name} needs a header, such as feature,group; its first line names the column {names[0]!r}"
        )
    skipped = set(ignored) - set(features)
    pairs = zip(*map(sheet.text, names), strict=True)
    return groups_from_pairs(pair for pair in pairs if all(pair) and pair[0] not in skipped)


@dataclass(frozen=True)
class Annotations:
    header: list[str]
    rows: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path, key: str | None, features: list[str]) -> Annotations:
        """Keyed by the named column, or else by the one that names the most features."""
        sheet = read_sheet(path, as_text=EVERY_COLUMN)
        columns = {name: sheet.text(name).fill_null("") for name in sheet.names}
        key = sheet.require(key).name if key else max(columns, key=lambda name: columns[name].is_in(features).sum())
        if not columns[key].is_in(features).any():
            raise InputError(f"{path.name} names none of the data's columns, such as {features[0]!r}")
        header, rows = [name for name in columns if name != key], dict[str, list[str]]()
        for name, *cells in zip(columns[key], *(columns[name] for name in header), strict=True):
            earlier = rows.get(name, cells)  # a probe may map to several genes
            rows[name] = [
                old if new in old.split("; ") else f"{old}; {new}" for old, new in zip(earlier, cells, strict=True)
            ]
        return cls(header, rows)

    def of(self, name: str) -> list[str]:
        return self.rows.get(name, [""] * len(self.header))

    def genome_map(self, features: list[str]) -> tuple[Any, Any]:
        """Each feature's position and chromosome, where columns have the usual names for them."""

        def find(names: tuple[str, ...]) -> list[str] | None:
            j = next((j for j, name in enumerate(self.header) if name.lower() in names), None)
            return None if j is None else [self.of(name)[j] for name in features]

        if (positions := find(_POSITION)) is None:
            return None, None
        return pl.Series(positions).cast(pl.Float64, strict=False).to_numpy(), find(_CHROMOSOME)
