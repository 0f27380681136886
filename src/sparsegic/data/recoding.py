"""New rows, encoded as the fitted ones were. What must be made up for is said in a warning."""

import numpy as np

from sparsegic._arrays import Floats
from sparsegic.data.encoding import Encoding
from sparsegic.data.table import Table
from sparsegic.data.text import MISSING_LEVEL, Text
from sparsegic.data.transforms import transform_dense
from sparsegic.errors import InputError, listed, warn

_CHANCE = 1e-3  # a column that is less likely than this to be empty by chance was lost on the way
_LEAST_SHARE = 0.01  # any column may have a gap now and then, so one row alone is always predicted


class Gaps:
    """Those of new rows, by column."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[int, float]] = {}

    def add(self, name: str, count: int, fitted_share: float) -> None:
        if count:
            self._found[name] = count, fitted_share

    def report(self, n_rows: int) -> None:
        for name, (count, share) in self._found.items():
            if count == n_rows and max(share, _LEAST_SHARE) ** n_rows < _CHANCE:
                raise InputError(f"the model needs the column {name!r}, which is empty in every row of the new data")
        if total := sum(count for count, _ in self._found.values()):
            warn(f"Missing values, treated as when fitting: {total:,}, in {listed(list(self._found))}.")


def recode(encoding: Encoding, table: Table, sources: list[int], columns: list[int], gaps: Gaps) -> Floats:
    """The encoded columns, a row each, from a table that holds just the `sources`."""
    names = dict(zip(sources, table.names or [f"x{j}" for j in sources], strict=True))
    place = {source: k for k, source in enumerate(sources)}
    values = table.values.astype(np.float64)
    for k, text in table.text.items():
        if sources[k] not in encoding.baselines:
            values[:, k] = _as_days(text, names[sources[k]])
    if encoding.transform:
        transform_dense(values, ~np.isin(sources, encoding.untransformed), encoding.transform, list(names.values()))
    origins = np.array([encoding.source(column) for column in columns], np.int64)
    block = values.T[[place[source] for source in origins.tolist()]]
    counts = dict(zip(origins.tolist(), np.isnan(block).sum(axis=1).tolist(), strict=True))
    for source in sorted(counts.keys() & encoding.baselines.keys()):
        text = table.text.get(place[source]) or Text.of_numbers(values[:, place[source]])
        own = [columns[row] for row in np.flatnonzero(origins == source)]
        block[origins == source], counts[source] = _indicators(encoding, source, own, text, names[source])
    if encoding.means is None:
        return block
    for source, count in counts.items():
        gaps.add(names[source], count, encoding.gap_shares.get(source, 0.0))
    return np.where(np.isnan(block), encoding.means[columns][:, None], block)


def _as_days(text: Text, name: str) -> Floats:
    if (days := text.days()) is None:
        word = max(text.levels, key=lambda level: (level != MISSING_LEVEL, not level.replace(".", "").isdigit()))
        raise InputError(
            f"column {name!r} holds text, such as {word!r}, but the model was fitted to numbers or to dates spelled as "
            "2024-12-31 in it"
        )
    return days


def _indicators(encoding: Encoding, source: int, columns: list[int], text: Text, name: str) -> tuple[Floats, int]:
    """These indicators of one text column, with NaN where a row's level is new, and the number of gaps."""
    known = {encoding.baselines[source], *(level for origin, level in encoding.indicators.values() if origin == source)}
    text = text.matched_to(known)
    counts = dict(zip(text.levels, text.counts().tolist(), strict=True))
    if new := [level for level in counts if level not in known and level != MISSING_LEVEL]:
        warn(
            f"Column {name!r} has levels that the model was not fitted to: {listed(new, 5)}. Rows that got the "
            f"column's average effect instead: {sum(counts[level] for level in new):,}."
        )
    levels, wanted = np.array(text.levels), np.array([encoding.indicators[column][1] for column in columns])
    by_level = np.where([level in known for level in text.levels], levels == wanted[:, None], np.nan)
    return by_level[:, text.codes], counts.get(MISSING_LEVEL, 0)
