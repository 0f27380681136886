"""Figures of selections, paths and graphs."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sparsegic._arrays import Floats, Ints
from sparsegic._factored import Factors
from sparsegic.errors import InputError, require
from sparsegic.results.figure import BLUE, COLOURS, GREY, LABELLED, ORANGE, label_of, new_figure
from sparsegic.results.fitted import Fitted
from sparsegic.terms.derived import Curve


def selection(fit: Fitted) -> Any:
    values = fit.singular_values
    figure, axes = new_figure(2 if values is not None and len(values) else 1)
    least: dict[int, float] = {}
    for candidate in fit.candidates:
        size = candidate.size if candidate.rank is None else candidate.rank
        least[size] = min(candidate.criterion, least.get(size, np.inf))
    axes[0].plot(*zip(*sorted(least.items()), strict=True), "o-", color=GREY, markersize=4)
    axes[0].plot(
        fit.model.size if fit.model.rank is None else fit.rank, fit.criterion, "o", color=ORANGE, label="chosen"
    )
    axes[0].set(xlabel="units in the model" if fit.model.rank is None else "rank", ylabel="criterion")
    axes[0].legend()
    if values is not None and len(values):
        axes[1].bar(np.arange(1, len(values) + 1), values, color=BLUE)
        axes[1].set(xlabel="direction", ylabel="singular value")
    for panel in axes:
        panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    return figure


def curves(fit: Fitted) -> Any:
    """Each is drawn between its outer knots, which leave out only extreme rows. It is zero at the middle one."""
    terms = (fit.schema.term_of(unit.columns[0]) for unit in fit.units if len(unit.columns))
    if not (drawn := [term for term in terms if isinstance(term, Curve)]):
        raise InputError("the model has no curve; smooth=True lets it have some")
    figure, panels = new_figure(len(drawn), 2.6, 3.1, per_row=3)
    scale = {"binomial": "log odds", "multinomial": "log odds", "cox": "log hazard"}.get(fit.family)
    scale = scale or ("log mean" if fit.schema.response.family.link == "log" else "response")
    for axes, term in zip(panels, drawn, strict=True):
        (name,), values = fit.schema.names_of(term.parents[0]), np.linspace(term.knots[0], term.knots[-1], 200)
        effects = fit.curve(name, values) - fit.curve(name, term.knots[len(term.knots) // 2])
        axes.set_prop_cycle(color=(BLUE, *COLOURS))
        lines = axes.plot(values, effects)
        axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        axes.plot(term.knots, 0 * term.knots, "|", color=GREY, markersize=12, transform=axes.get_xaxis_transform())
        axes.set(xlabel=label_of(name), ylabel=f"change in the {scale}")
    if classes := fit.schema.response.headings:
        panels[0].legend(lines[:LABELLED], map(label_of, classes[:LABELLED]), frameon=False, fontsize=8)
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
    figure, (axes,) = new_figure()
    if factors is not None:
        most = max(len(own.singular_values) for own in factors)
        curves = np.array([np.pad(f.singular_values, (0, most - len(f.singular_values))) for f in factors])
        axes.plot(lambdas, curves if most else 0 * lambdas, color=BLUE)
    else:
        active = np.setdiff1d(coefs.indices, np.asarray(hidden, int))
        curves = coefs[:, active].toarray()
        marked = active[np.argsort(-np.abs(curves[-1]))] if marked is None else marked
        axes.plot(lambdas, curves if len(active) else 0 * lambdas, color=GREY, linewidth=0.6)
        for j in [j for j in marked if j in active][:LABELLED]:
            axes.plot(lambdas, curves[:, active.searchsorted(j)], label=" " + label_of(names[j] if names else f"x{j}"))
            axes.legend(frameon=False, fontsize=8)
    axes.set(xscale="log", xlabel="λ", ylabel="coefficient" if factors is None else "singular value")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
    axes.invert_xaxis()
    return figure


def stability(frequencies: dict[str, float], selected: Collection[str]) -> Any:
    shown = list(frequencies.items())[:15][::-1]
    figure, (axes,) = new_figure()
    colours = [ORANGE if name in selected else GREY for name, _ in shown]
    axes.barh(
        range(len(shown)),
        [share for _, share in shown],
        color=colours,
        tick_label=[label_of(name) for name, _ in shown],
    )
    axes.set(xlim=(0, 1), xlabel="share of subsamples")
    return figure


def graph(names: list[str], edges: Ints, sizes: Floats) -> Any:
    figure, (axes,) = new_figure(height=4.4)
    nodes, ends = np.unique(edges, return_inverse=True)
    places = _spring_layout(len(nodes), ends := ends.reshape(-1, 2))
    lines = require("matplotlib.collections", "report").LineCollection
    axes.add_collection(lines(places[ends], colors=np.where(sizes > 0, BLUE, ORANGE), linewidths=0.3 + 3 * abs(sizes)))
    axes.scatter(*places.T, min(25, 1500 / max(len(nodes), 1)), GREY, zorder=2, linewidths=0)
    for k in np.argsort(-np.bincount(ends.ravel()), kind="stable")[: None if len(nodes) < 60 else LABELLED]:
        axes.annotate(label_of(names[nodes[k]]), places[k], (3, 3), textcoords="offset points", fontsize=7)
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
