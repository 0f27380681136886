"""Figures with a value for each column of X, along the genome where there is a map."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from sparsegic._arrays import Array, Floats, Ints
from sparsegic.data.features import Features
from sparsegic.data.genotypes import chromosome_name
from sparsegic.errors import InputError
from sparsegic.results.figure import BLUE, COLOURS, GREY, LABELLED, ORANGE, label_of, new_figure
from sparsegic.results.text import plural

NamedSets = list[tuple[str, Ints]]
"""Each credible set's leading name, and its columns."""
_WIDE = 9.2  # inches
_LETTERS = 100  # that fit along a wide axis
_SIGNIFICANCE = 0.05
_LINKAGE_COLOURS = np.array(["#27408b", "#7fb8e0", "#4daf6a", "#f0a030", "#d7301f"])
_RINGS = "os^Dv"
_HEIGHT = "−log₁₀ p"


class GenomeMap(NamedTuple):
    """Where a position is unknown, it is NaN."""

    positions: Floats
    chromosomes: Array | None

    @classmethod
    def of(cls, features: Features, positions: Any = None, chromosomes: Any = None) -> GenomeMap | None:
        """The one that is given, or else the markers' own."""
        if positions is None and (markers := features.markers) is not None:
            positions, chromosomes = markers.position, markers.chromosome
        if positions is None:
            return None
        if any(len(part) != features.width for part in (positions, chromosomes) if part is not None):
            raise InputError(f"the map must have a position for each of the {features.width} columns")
        if chromosomes is not None:
            spellings, codes = np.unique(np.asarray(chromosomes).astype(str), return_inverse=True)
            chromosomes = np.array(list(map(chromosome_name, spellings.tolist())))[codes]
        return cls(np.array(positions, float), chromosomes)

    @property
    def is_one_region(self) -> bool:
        return self.chromosomes is None or len(set(self.chromosomes[np.isfinite(self.positions)].tolist())) < 2

    def around(self, column: int, count: int) -> Ints:
        """The nearest columns on this one's chromosome."""
        distances = np.abs(self.positions - self.positions[column])
        if self.chromosomes is not None:
            distances[self.chromosomes != self.chromosomes[column]] = np.nan
        return np.sort(np.argsort(distances, kind="stable")[: min(count, np.isfinite(distances).sum())])

    def take(self, columns: Ints) -> GenomeMap:
        return GenomeMap(self.positions[columns], None if self.chromosomes is None else self.chromosomes[columns])


def scores(values: Floats, features: Features, method: str, marked: Ints, label: str, genome: GenomeMap | None) -> Any:
    """`label` says what the `marked` columns are."""
    figure, (axes,) = new_figure(width=_WIDE)
    sizes = np.linalg.norm(values.reshape(len(values), -1), axis=1)[: features.width]
    x = _scatter(axes, sizes, genome)
    chosen = marked[marked < len(sizes)]
    axes.scatter(x[chosen], sizes[chosen], 18, ORANGE, label=label)
    axes.set(ylabel=f"size of {method.upper()} score")
    _legend_above(axes)
    return figure


def manhattan(heights: Floats, features: Features, genome: GenomeMap | None, selected: Ints) -> Any:
    figure, (axes,) = new_figure(width=_WIDE)
    x, chosen = _scatter(axes, heights[: features.width], genome), selected[selected < features.width]
    if len(chosen):
        axes.scatter(x[chosen], heights[chosen], 22, ORANGE, linewidths=0, label="selected")
    _draw_threshold(axes, heights)
    _legend_above(axes)
    return figure


def region(
    heights: Floats, genome: GenomeMap, shown: Ints, lead: tuple[str, int], linkage: Floats, sets: NamedSets
) -> Any:
    """`linkage` has each shown column's squared correlation with the `lead`, which is a name and a column."""
    figure, (axes,) = new_figure(height=3.6, width=_WIDE)
    x = np.full(len(heights), np.nan)
    x[shown] = _places(axes, len(shown), genome.take(shown))[0]
    grades = np.minimum((5 * linkage).astype(int), 4)
    for grade, colour in enumerate(_LINKAGE_COLOURS):
        own = shown[grades == grade]
        text = f"r² {grade / 5:g} to {(grade + 1) / 5:g}"
        axes.scatter(x[own], heights[own], 16, colour, linewidths=0, label=text, rasterized=True)
    axes.scatter(
        x[lead[1]], heights[lead[1]], 70, "#7b1fa2", marker="*", linewidths=0, label=f"lead: {label_of(lead[0])}"
    )
    inside = [own for own in sets if np.isin(own[1], shown).any()]
    for (_, columns), ring in zip(inside, _RINGS, strict=False):
        text = f"credible set of {plural(len(columns), 'marker')}"
        axes.scatter(x[columns], heights[columns], 80, "none", marker=ring, edgecolors="k", linewidths=0.6, label=text)
    _draw_threshold(axes, heights)
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return figure


def quantiles(heights: Floats, inflation: float) -> Any:
    """`heights` descend. The band holds 95% of what independent noise would give at each rank."""
    figure, (axes,) = new_figure()
    count = max(len(heights), 1)
    expected = -np.log10((np.arange(len(heights)) + 0.5) / count)
    ranks = np.unique(np.geomspace(1, count, 100).astype(int))
    band = (-np.log10(betaincinv(ranks, count - ranks + 1, share)) for share in (0.025, 0.975))
    axes.fill_between(-np.log10((ranks - 0.5) / count), *band, color=GREY, alpha=0.3, linewidth=0)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
    axes.scatter(expected, heights, 6, BLUE, linewidths=0, rasterized=True)
    axes.text(0.04, 0.95, f"λ = {inflation:.2f}", transform=axes.transAxes, va="top")
    axes.set(xlabel=f"expected {_HEIGHT}", ylabel=f"observed {_HEIGHT}")
    return figure


def inclusion(probabilities: Floats, sets: NamedSets, genome: GenomeMap | None) -> Any:
    figure, (axes,) = new_figure(width=_WIDE)
    x = _scatter(axes, probabilities, genome)
    for k, (name, columns) in enumerate(sets):
        colour = COLOURS[k % len(COLOURS)]
        others = f" or {len(columns) - 1} more" if len(columns) > 1 and np.ptp(probabilities[columns]) else ""
        label = " " + label_of(name) + others if k < LABELLED else None
        axes.scatter(x[columns], probabilities[columns], 20, colour, linewidths=0, label=label)
    axes.set(ylabel="probability of a real effect", ylim=(-0.03, 1.05))
    if sets:
        figure.legend(title="credible sets", loc="outside right upper", frameon=False, fontsize=8, handletextpad=0)
    return figure


def _scatter(axes: Any, values: Floats, genome: GenomeMap | None) -> Floats:
    """Draw a value for each column, and return the columns' places."""
    x, shaded = _places(axes, len(values), genome)
    for own, colour in ((shaded, BLUE), (~shaded, GREY)):
        axes.plot(x[own], values[own], ".", color=colour, markersize=4, markeredgewidth=0, rasterized=True, zorder=0)
    return x


def _places(axes: Any, count: int, genome: GenomeMap | None) -> tuple[Floats, Array]:
    """Label the axis. Return the columns' places on it, and whether each is on an odd-numbered chromosome."""
    shaded = np.ones(count, bool)
    axes.margins(x=0.01)
    if genome is None:
        axes.set(xlabel="column")
        return np.arange(count, dtype=float), shaded
    x, labels = genome.positions.copy(), genome.chromosomes
    names = [] if labels is None else sorted(set(labels[np.isfinite(x)].tolist()), key=_chromosome_order)
    if len(names) < 2:
        in_bases = np.nanmax(x, initial=0) > 1e5
        axes.set(
            xlabel="position" + "".join(f" on chromosome {label_of(name)}" for name in names) + ", Mb" * bool(in_bases)
        )
        axes.ticklabel_format(axis="x", useOffset=False, style="plain")
        return x / 1e6 if in_bases else x, shaded
    members = [labels == name for name in names]
    spans = np.array([np.nanmax(x[own]) - np.nanmin(x[own]) for own in members])
    gap = spans.sum() / 400 or 1.0
    starts, ticks, free = np.cumsum(spans + gap) - spans, {}, -np.inf
    for k, (name, own) in enumerate(zip(names, members, strict=True)):
        x[own], shaded[own] = x[own] - np.nanmin(x[own]) + starts[k], k % 2 == 0
        middle, reach = starts[k] + spans[k] / 2, (len(label_of(name)) + 0.4) / 2 * (starts[-1] + spans[-1]) / _LETTERS
        if middle - reach >= free:  # a label that would touch the one before it is left out
            ticks[middle], free = label_of(name), middle + reach
    axes.set_xticks(list(ticks), list(ticks.values()), fontsize=8)
    axes.set(xlabel="chromosome")
    return x, shaded


def _chromosome_order(name: str) -> tuple[bool, int, str]:
    return not name.isdigit(), len(name), name


def _draw_threshold(axes: Any, heights: Floats) -> None:
    bar = _SIGNIFICANCE / max(np.isfinite(heights).sum(), 1)
    axes.axhline(-np.log10(bar), color=ORANGE, linewidth=0.8, linestyle="--", label=f"p = {bar:.2g} (Bonferroni)")
    axes.set(ylabel=_HEIGHT)
    axes.set_ylim(bottom=0)


def _legend_above(axes: Any) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, frameon=False, fontsize=8)
