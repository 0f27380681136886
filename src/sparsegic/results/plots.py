"""Matplotlib figures of results. Names are never parsed as mathematics."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._factored import Factors
from sparsegic.data.features import Features
from sparsegic.errors import InputError, require
from sparsegic.results.fitted import Fitted
from sparsegic.results.text import printable

_BLUE, _ORANGE, _GREY = "#1f5f99", "#c8551b", "#98a2ad"
_SET_COLOURS = (_ORANGE, "#2a9d5c", "#7b4fb3", "#d9a400", "#d6336c", "#12a4b8")
_LABELLED = 6


def _figure(panels: int = 1, height: float = 3.2) -> tuple[Any, Any]:
    figure = require("matplotlib.figure", "report").Figure((4.6 * panels, height), layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False)[0]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _label(name: str) -> str:
    text = printable(name)
    return (text if len(text) <= 24 else f"{text[:23]}…").replace("$", r"\$")


def selection(fit: Fitted) -> Any:
    values = fit.singular_values
    figure, axes = _figure(2 if values is not None and len(values) else 1)
    least: dict[int, float] = {}
    for candidate in fit.candidates:
        size = candidate.size if candidate.rank is None else candidate.rank
        least[size] = min(candidate.criterion, least.get(size, np.inf))
    axes[0].plot(*zip(*sorted(least.items()), strict=True), "o-", color=_GREY, markersize=4)
    axes[0].plot(
        fit.model.size if fit.model.rank is None else fit.rank, fit.criterion, "o", color=_ORANGE, label="chosen"
    )
    axes[0].set(xlabel="units in the model" if fit.model.rank is None else "rank", ylabel="criterion")
    axes[0].legend()
    if values is not None and len(values):
        axes[1].bar(np.arange(1, len(values) + 1), values, color=_BLUE)
        axes[1].set(xlabel="direction", ylabel="singular value")
    for panel in axes:
        panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    return figure


def path(
    lambdas: Floats,
    coefs: Any,
    factors: list[Factors] | None,
    names: list[str] | None = None,
    marked: Any = None,
    hidden: Any = (),
) -> Any:
    """`marked` columns are drawn in colour; by default the largest at the last λ are."""
    figure, (axes,) = _figure()
    if factors is not None:
        most = max(len(own.singular_values) for own in factors)
        curves = np.array([np.pad(f.singular_values, (0, most - len(f.singular_values))) for f in factors])
        axes.plot(lambdas, curves if most else 0 * lambdas, color=_BLUE)
    else:
        active = np.setdiff1d(coefs.indices, np.asarray(hidden, int))
        curves = coefs[:, active].toarray()
        marked = active[np.argsort(-np.abs(curves[-1]))] if marked is None else marked
        axes.plot(lambdas, curves if len(active) else 0 * lambdas, color=_GREY, linewidth=0.6)
        for j in [j for j in marked if j in active][:_LABELLED]:
            axes.plot(lambdas, curves[:, active.searchsorted(j)], label=" " + _label(names[j] if names else f"x{j}"))
            axes.legend(frameon=False, fontsize=8)
    axes.set(xscale="log", xlabel="λ", ylabel="coefficient" if factors is None else "singular value")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
    axes.invert_xaxis()
    return figure


def scores(
    values: Floats, features: Features, method: str, marked: Ints, label: str, positions: Any, chromosomes: Any
) -> Any:
    """`label` says what the `marked` columns are."""
    figure, (axes,) = _figure()
    sizes = np.linalg.norm(values.reshape(len(values), -1), axis=1)[: features.width]
    x = _along_columns(axes, sizes, features, positions, chromosomes)
    chosen = marked[marked < len(sizes)]
    axes.scatter(x[chosen], sizes[chosen], 18, _ORANGE, label=label)
    axes.set(ylabel=f"size of {method.upper()} score")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97))
    return figure


def inclusion(probabilities: Floats, features: Features, sets: list[tuple[str, Ints]]) -> Any:
    """`sets` has each credible set's leading name and its columns."""
    figure, (axes,) = _figure()
    x = _along_columns(axes, probabilities, features, None, None)
    for k, (name, columns) in enumerate(sets):
        colour = _SET_COLOURS[k % len(_SET_COLOURS)]
        others = f" or {len(columns) - 1} more" if len(columns) > 1 and np.ptp(probabilities[columns]) else ""
        label = " " + _label(name) + others if k < _LABELLED else None
        axes.scatter(x[columns], probabilities[columns], 20, colour, linewidths=0, label=label)
    axes.set(ylabel="probability of a real effect", ylim=(-0.03, 1.05))
    if sets:
        figure.legend(title="credible sets", loc="outside right upper", frameon=False, fontsize=8, handletextpad=0)
    return figure


def _along_columns(axes: Any, values: Floats, features: Features, positions: Any, chromosomes: Any) -> Floats:
    """Draw a value for each column, along the genome where there is a map. Return the columns' places."""
    if positions is None and (markers := features.markers) is not None:
        positions, chromosomes = markers.position, markers.chromosome
    x = np.arange(len(values), dtype=float) if positions is None else np.array(positions, dtype=float)
    if len(x) != len(values) or (chromosomes is not None and len(chromosomes) != len(values)):
        raise InputError(f"the map must have a position for each of the {len(values)} columns")
    shade = np.zeros(len(values), bool)
    if chromosomes is not None:
        labels, ticks, end = np.array([str(label) for label in chromosomes]), {}, 0.0
        present = set(labels[np.isfinite(x)].tolist())
        for k, label in enumerate(sorted(present, key=lambda name: (not name.isdigit(), len(name), name))):
            own = labels == label
            x[own] += end - np.nanmin(x[own])
            ticks[_label(label)], end, shade[own] = (end + np.nanmax(x[own])) / 2, np.nanmax(x[own]), k % 2
        axes.set_xticks(
            list(ticks.values()), [name if len(ticks) < 13 or k % 2 == 0 else "" for k, name in enumerate(ticks)]
        )
    axes.scatter(x, values, 3, np.where(shade, _BLUE, _GREY), linewidths=0, rasterized=True)
    axes.set(xlabel="chromosome" if chromosomes is not None else "column" if positions is None else "position")
    return x


def stability(frequencies: dict[str, float], selected: Collection[str]) -> Any:
    shown = list(frequencies.items())[:15][::-1]
    figure, (axes,) = _figure()
    colours = [_ORANGE if name in selected else _GREY for name, _ in shown]
    axes.barh(
        range(len(shown)), [share for _, share in shown], color=colours, tick_label=[_label(name) for name, _ in shown]
    )
    axes.set(xlim=(0, 1), xlabel="share of subsamples")
    return figure


def fitted(observed: Floats, predicted: Floats, label: str = "fitted") -> Any:
    """Times and events, which are two columns against one, are shown as survival curves."""
    if observed.shape != predicted.shape:
        return _survival(observed, predicted, label)
    figure, (axes,) = _figure()
    axes.scatter(predicted, observed, 12, _BLUE, alpha=0.5, linewidths=0, rasterized=True)
    axes.axline((np.mean(observed),) * 2, slope=1, color=_GREY, linewidth=1)
    axes.set(xlabel=label, ylabel="observed")
    return figure


def _survival(observed: Floats, risks: Floats, label: str) -> Any:
    """Kaplan–Meier curves for the thirds of the rows by risk."""
    figure, (axes,) = _figure()
    thirds = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
    for third, (name, colour) in enumerate((("low", _BLUE), ("middle", _GREY), ("high", _ORANGE))):
        time, event = observed[thirds == third].T
        order = np.lexsort((-event, time))
        alive = np.cumprod(1 - event[order] / np.arange(len(time), 0, -1))
        if len(time):
            axes.step(np.r_[min(time.min(), 0), time[order]], np.r_[1, alive], where="post", color=colour, label=name)
    axes.set(xlabel="time", ylabel="share without an event", ylim=(0, 1.02))
    axes.legend(title=f"{label} risk", frameon=False)
    return figure


def graph(names: list[str], edges: Ints, sizes: Floats) -> Any:
    figure, (axes,) = _figure(height=4.4)
    nodes, ends = np.unique(edges, return_inverse=True)
    places = _spring_layout(len(nodes), ends := ends.reshape(-1, 2))
    lines = require("matplotlib.collections", "report").LineCollection
    axes.add_collection(
        lines(places[ends], colors=np.where(sizes > 0, _BLUE, _ORANGE), linewidths=0.3 + 3 * abs(sizes))
    )
    axes.scatter(*places.T, min(25, 1500 / max(len(nodes), 1)), _GREY, zorder=2, linewidths=0)
    for k in np.argsort(-np.bincount(ends.ravel()), kind="stable")[: None if len(nodes) < 60 else _LABELLED]:
        axes.annotate(_label(names[nodes[k]]), places[k], (3, 3), textcoords="offset points", fontsize=7)
    axes.set_title("Partial correlations: blue positive, orange negative", fontsize=9)
    axes.set_axis_off()
    return figure


def _spring_layout(count: int, edges: Any) -> Floats:
    """Edges pull, all nodes push, and a weak pull to the centre keeps separate parts in view."""
    places = np.random.default_rng(0).standard_normal((count, 2)) * np.sqrt(count)
    for reach in np.geomspace(np.sqrt(count + 1), 0.02, int(np.clip(5e8 / (count**2 + 1), 20, 300))):
        squares = np.einsum("ij,ij->i", places, places)
        push = 1 / np.maximum(squares + squares[:, None] - 2 * places @ places.T, 1e-3)
        force = places * push.sum(axis=1, keepdims=True) - push @ places - 0.3 * places
        spans = places[edges[:, 1]] - places[edges[:, 0]]
        pulls = spans * np.linalg.norm(spans, axis=1, keepdims=True)
        np.add.at(force, edges, np.stack([pulls, -pulls], axis=1))
        places += force * reach / np.maximum(np.linalg.norm(force, axis=1, keepdims=True), reach)
    return places
