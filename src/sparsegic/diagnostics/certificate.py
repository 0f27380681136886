"""Whether a linear screener is safe on this X, whatever the true variables are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from sparsegic._arrays import Floats, largest
from sparsegic._threads import own_threads, split
from sparsegic.diagnostics.dominance import Dominance, Rows, at_pair, check_signal
from sparsegic.diagnostics.findings import Basis, Explained, Finding
from sparsegic.diagnostics.inputs import LinearScreener, prepare_table
from sparsegic.results.text import plural

EXACT_COLUMNS = 3000
_STREAMED_PRODUCTS = 2e11  # multiplications that all rows of Φ may cost
_SAMPLED_ROWS = 256
_PAIRS = 32


@dataclass(frozen=True, repr=False)
class Certificate(Explained):
    method: str
    s: int
    rho: float
    lower: float
    """Bounds on the RDD margin. They are equal where it is exact."""
    upper: float
    worst: Dominance
    """The pair and set that attain `upper`, as columns of X."""
    worst_names: list[str]
    largest_sparsity: int | None
    """At this ρ, where the margin is exact."""
    largest_ratio: float | None
    """At this s, where the margin is exact and positive at ρ = 1."""
    signal_needed: float | None
    """The least standardized coefficient, in noise standard deviations, that keeps the guarantee under normal noise."""
    confidence: float

    @property
    def exact(self) -> bool:
        return self.largest_sparsity is not None

    def findings(self) -> list[Finding]:
        signals = f"all models of up to {plural(self.s, 'variable')} with effects within a factor of {self.rho:g}"
        true, rival, *others = self.worst_names
        text = f"The RDD margin of {self.method} is {self.upper:.3g}."
        if not self.exact:
            text = (
                f"Bounds, not the exact value: the RDD margin of {self.method} is from {self.lower:.3g} to "
                f"{self.upper:.3g}."
            )
        if self.lower > 0:
            text += f" Without noise, it ranks the true variables first, for {signals}."
        elif self.upper <= 0:
            beside = f" beside {', '.join(others)}" if others else ""
            text += (
                f" So there is no guarantee for {signals}: if {true} is true{beside}, some effects give "
                "it the wrong sign or"
                f" let {rival} match it. That is the worst case, and typical effects are far easier."
            )
        else:
            text += " The bounds do not settle whether it is safe."
        texts = [text]
        if self.signal_needed is not None:
            texts.append(
                f"With independent normal noise, that holds with probability {self.confidence:g} if every standardized "
                f"effect is above {self.signal_needed:.3g} noise standard deviations."
            )
        if self.largest_sparsity is not None:
            texts.append(
                f"At this ratio, the most true variables that {self.method} is certified for is "
                f"{self.largest_sparsity}."
            )
        if self.largest_ratio is not None and self.largest_ratio < np.inf:
            texts.append(f"For up to {self.s}, it is certified while their ratio is below {self.largest_ratio:.3g}.")
        return [(Basis.PROVED, text) for text in texts]


@own_threads()
def certify(
    X: Any,
    s: int,
    rho: float = 1.0,
    method: str = "holp",
    *,
    keep: Any = None,
    ridge: float | None = None,
    confidence: float = 0.95,
) -> Certificate:
    """The RDD margin of "sis", "holp" or "ridge-holp" on X, and what it certifies.

    It is exact up to 3,000 columns. Past that, rigorous bounds are found without forming the p × p matrix.
    """
    s = check_signal(s, rho)
    prepared = prepare_table(X, keep=keep)
    screener = LinearScreener(prepared, method, ridge)
    columns = screener.rows.columns
    diagonal, noise = screener.diagonals()
    sparsity = ratio = None
    if len(columns) <= EXACT_COLUMNS:
        rows = Rows(np.vstack([screener.apply(screener.columns(piece)) for piece in split(len(columns), 512)]))
        worst, sparsity, ratio = rows.dominance(s, rho), rows.largest_sparsity(rho), rows.largest_ratio(s)
        lower = worst.margin
    else:
        lower, worst = _bounds(screener, diagonal, s, rho)
    largest_noise = -ndtri((1 - confidence) / (2 * len(columns))) * np.sqrt(noise.max())
    named = columns[[worst.true, worst.rival, *worst.others]]
    worst = replace(worst, true=int(named[0]), rival=int(named[1]), others=named[2:])
    needed = float(2 * largest_noise / lower) if lower > 0 else None
    names = prepared.schema.names_of(named)
    return Certificate(method, s, rho, lower, worst.margin, worst, names, sparsity, ratio, needed, confidence)


def _bounds(screener: LinearScreener, diagonal: Floats, s: int, rho: float) -> tuple[float, Dominance]:
    """Any pair bounds the margin from above. From below, each row's largest entries bound every pair it is in."""
    p = len(diagonal)
    count = min(s - 1, p - 2)
    # Rows that are not computed are bounded by |Φᵢⱼ| ≤ √(Φᵢᵢ Φⱼⱼ).
    peaks = np.sqrt(np.maximum(diagonal, 0) * diagonal.max())
    totals, partners = count * peaks, np.full(p, -1)
    computed = np.arange(p)
    if p**2 * screener.problem.n > _STREAMED_PRODUCTS:
        computed = np.unique(
            np.r_[largest(-diagonal, _SAMPLED_ROWS // 2), np.linspace(0, p - 1, _SAMPLED_ROWS // 2).astype(int)]
        )
    for piece in split(len(computed), max(4_000_000 // p, 8)):
        rows = computed[piece]
        sizes = np.abs(screener.apply(screener.columns(rows)))
        sizes[np.arange(len(rows)), rows] = 0.0
        partners[rows], peaks[rows] = sizes.argmax(axis=1), sizes.max(axis=1)
        sizes.partition(p - count - 1, axis=1)
        totals[rows] = sizes[:, p - count :].sum(axis=1)
    slack = diagonal - peaks - rho * totals
    crowded = computed[largest(totals[computed], 2)].tolist()
    pairs = [
        (i, k)
        for i in computed[largest(-slack[computed], _PAIRS)].tolist()
        for k in (int(partners[i]), *crowded)
        if k != i
    ]
    needed = np.unique(pairs)
    row_of = dict(zip(needed.tolist(), screener.apply(screener.columns(needed)), strict=True))
    worst = min((at_pair(row_of[i], row_of[k], i, k, s, rho) for i, k in pairs), key=lambda pair: pair.margin)
    return min(float(slack.min() - rho * totals.max()), worst.margin), worst
