"""Finding a table's header among its first rows."""

from collections import Counter
from collections.abc import Sequence

from sparsegic.errors import InputError

UNNAMED = "(unnamed {})"
"""The name given to a column without one, by its number from 1."""


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def find_header(rows: Sequence[Sequence[str]], source: str) -> int:
    """The first row that is about as full as those below it. Titles and notes above it fill few cells."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    width = max(filled, default=0)
    for index, (row, count) in enumerate(zip(rows[:-1], filled, strict=False)):
        is_comment = row[0].startswith("#") and len(row) != usual_width(rows)
        if (2 * count > width or (width == 2 and len(row) == 2 and not row[0].strip())) and not is_comment:
            return index
    raise InputError(f"{source} has no rows of data" if rows else f"{source} is empty")


def column_names(header: Sequence[str], width: int, source: str) -> list[str]:
    """Distinct names. R's `write.table` leaves out the cell above its row names, which is restored."""
    names = [cell.strip() for cell in header]
    if len(names) == width - 1:
        names.insert(0, "")
    names = [name or UNNAMED.format(j + 1) for j, name in enumerate(names)]
    if len(set(names)) < len(names):
        raise InputError(f"{source} has more than one column named {Counter(names).most_common(1)[0][0]!r}")
    return names
