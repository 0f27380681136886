"""Whether two lists of the same markers count the same alleles."""

from functools import cache
from typing import NamedTuple

import numpy as np

from sparsegic._arrays import Array, Bools, Ints

_UNSEEN = {"0", "."}  # an allele that no sample of the cohort carries
_OTHER_STRAND = {"A": "T", "T": "A", "C": "G", "G": "C"}


class AlleleMatch(NamedTuple):
    signs: Ints
    """1 where both count the same allele, −1 where they count opposite ones, and 0 where they are not one marker."""
    turned: Bools
    """Whether they match only on opposite strands."""
    ambiguous: Bools
    """A/T and C/G markers, at which the other strand looks like the other allele."""


def match_alleles(ours: tuple[Array, Array], theirs: tuple[Array, Array]) -> AlleleMatch:
    """Each side has its counted alleles, and then its other ones."""
    found = np.array(list(map(cache(_match), *ours, *theirs, strict=True)), np.int64).reshape(-1, 3)
    return AlleleMatch(found[:, 0], found[:, 1] > 0, found[:, 2] > 0)


def _match(*alleles: str) -> tuple[int, bool, bool]:
    counted, other, *theirs = (allele.upper() for allele in alleles)
    ambiguous = _OTHER_STRAND.get(counted) == other
    if _UNSEEN.issuperset(theirs):  # no calls at all
        return 1, False, ambiguous
    turned = [allele if allele in _UNSEEN else _OTHER_STRAND.get(allele, "?") for allele in theirs]
    for strand in (theirs, turned):
        for sign in (1, -1):
            known = [
                a == b for a, b in zip((counted, other), strand[::sign], strict=True) if _UNSEEN.isdisjoint((a, b))
            ]
            if known and all(known):
                return sign, strand is turned, ambiguous
    return 0, False, ambiguous
