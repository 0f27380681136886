"""A study's marginal statistics, under the names that the usual programs give them."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from sparsegic._arrays import Array, Floats, Ints
from sparsegic._foreign import index_of
from sparsegic.data.frames import as_frame
from sparsegic.data.labels import numbers_rows
from sparsegic.data.vectors import as_array
from sparsegic.errors import InputError, listed, reading

_SPELLINGS = {
    "name": "rsid snp id markername marker markerid snpid rs variantid column name",
    "counted": "effectallele countedallele ea a1 allele1 alt",
    "other": "otherallele nea oa a2 allele0 allele2 omitted ax ref",
    "z": "z zscore zstat",
    "t": "tstat stat",
    "effect": "beta effect b",
    "ratio": "or oddsratio",
    "error": "se standarderror stderr logorse",
    "count": "n obsct nmiss totalsamplesize samplesize",
    "frequency": "effectallelefrequency a1freq eaf freq1 afallele2 af freq frequency",
    "chromosome": "chromosome chrom chr",
    "position": "basepairlocation position pos bp genpos ps",
    "test": "test",
    "alt": "alt",
}
"""Without case or punctuation, in order of preference."""
_TEXT = ("name", "counted", "other", "chromosome", "test", "alt")


@dataclass(frozen=True, eq=False)
class Statistics:
    """An array for each thing that is known of the markers. Numbers that are missing are NaN."""

    z: Floats
    name: Array | None = None
    error: Floats | None = None
    count: Floats | None = None
    frequency: Floats | None = None
    counted: Array | None = None
    other: Array | None = None
    chromosome: Array | None = None
    position: Floats | None = None
    source: str = "the statistics"

    def take(self, rows: Ints) -> Statistics:
        return replace(self, **{key: cast(Any, own[rows]) for key, own in vars(self).items() if np.ndim(own)})

    def __len__(self) -> int:
        return len(self.z)

    def __repr__(self) -> str:
        return f"Statistics({len(self):,} markers, from {self.source})"


def as_statistics(y: Any) -> Statistics:
    """From z-scores, from effects beside their standard errors, or from a table."""
    if isinstance(y, Statistics):
        return y
    index = index_of(y)
    labels = None if index is None or numbers_rows(index) else index.to_numpy().astype(str)
    if (frame := as_frame(y, "y")) is not None or isinstance(y, Mapping):
        table, names = (y, list(y)) if frame is None else (frame, frame.columns)
        return from_table(names, lambda name, _: np.asarray(table[name]), "the table of statistics", labels)
    with reading("y", "z-scores"):
        values = as_array(y).astype(float)
    if values.ndim == 2 and values.shape[1] == 2:
        return from_table(["beta", "se"], lambda name, _: values[:, int(name == "se")], "the statistics")
    if values.ndim != 1:
        raise InputError(f"with LD, y must be z-scores, or effects beside standard errors, not of shape {values.shape}")
    return Statistics(values, labels)


def from_table(
    names: Iterable[str], column: Callable[[str, bool], Array], source: str, labels: Array | None = None
) -> Statistics:
    """`column` reads one by its name, and is told whether it should be text."""
    plain = {re.sub(r"[\W_]", "", str(name).lower()): name for name in names}
    if "afallele2" in plain:  # SAIGE counts the second allele, where METAL and BOLT-LMM count the first
        plain |= {"effectallele": plain.get("allele2", ""), "otherallele": plain.get("allele1", "")}
    if "ps" in plain:  # GEMMA's n_miss counts the people who are missing, and PLINK's NMISS those who are not
        plain.pop("nmiss", None)
    found: dict[str, Any] = {"name": labels}
    for key, spellings in _SPELLINGS.items():
        if name := next((plain[spelling] for spelling in spellings.split() if spelling in plain), None):
            with reading(f"column {name!r} of {source}", "numbers"):
                found[key] = column(name, key in _TEXT).astype(str if key in _TEXT else float)
    test, alt, effect, ratio, t = (found.pop(key, None) for key in ("test", "alt", "effect", "ratio", "t"))
    if alt is not None and "other" in found:  # PLINK 2 lists REF and ALT, and may have tested either
        found["other"] = np.where(found["other"] == found["counted"], alt, found["other"])
    with np.errstate(divide="ignore", invalid="ignore"):
        if effect is None and ratio is not None:
            effect = np.log(ratio)
        if "z" not in found and effect is not None and "error" in found:
            found["z"] = np.where(found["error"] > 0, effect / found["error"], np.nan)
    if found.setdefault("z", t) is None:  # only as a last resort, since SAIGE's Tstat is not standardized
        raise InputError(
            f"{source} needs a column Z, or the columns BETA and SE, and has {listed(list(plain.values()), 12)}"
        )
    statistics = Statistics(**found, source=source)
    return statistics.take(np.flatnonzero(test == "ADD")) if test is not None and "ADD" in test else statistics
