"""Figures of how well predictions match the response."""

from typing import Any

import numpy as np

from sparsegic._arrays import Array, Floats
from sparsegic.results.figure import BLUE, COLOURS, GREY, LABELLED, ORANGE, label_of, new_figure

_BINS, _LEAST_BIN = 10, 15


def fitted(observed: Floats, predicted: Floats, label: str = "fitted", classes: Array | None = None) -> Any:
    """Times and events, which are several columns against one, are shown as survival curves."""
    if observed.shape != predicted.shape:
        return _survival(observed, predicted, label)
    if classes is not None:
        return _classes(observed.reshape(len(observed), -1), predicted.reshape(len(observed), -1), label, classes)
    figure, (axes,) = new_figure()
    axes.scatter(predicted, observed, 12, BLUE, alpha=0.5, linewidths=0, rasterized=True)
    axes.axline((np.mean(observed),) * 2, slope=1, color=GREY, linewidth=1)
    axes.set(xlabel=f"{label} mean", ylabel="observed")
    return figure


def _survival(observed: Floats, risks: Floats, label: str) -> Any:
    """Kaplan–Meier curves for the thirds of the rows by risk."""
    figure, (axes,) = new_figure()
    thirds = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
    for third, (name, colour) in enumerate((("low", BLUE), ("middle", GREY), ("high", ORANGE))):
        *start, time, event = observed[thirds == third].T
        order = np.lexsort((-event, time))
        not_yet = len(time) - np.sort(start[0]).searchsorted(time[order]) if start else 0
        alive = np.cumprod(1 - event[order] / (np.arange(len(time), 0, -1) - not_yet))
        if len(time):
            axes.step(np.r_[min(time.min(), 0), time[order]], np.r_[1, alive], where="post", color=colour, label=name)
    axes.set(xlabel="time", ylabel="share without an event", ylim=(0, 1.02))
    axes.legend(title=f"{label} risk", frameon=False)
    return figure


def _classes(observed: Floats, chances: Floats, label: str, classes: Array) -> Any:
    """A calibration curve and a ROC curve for each class against the others. Two classes share theirs."""
    figure, (calibration, roc) = new_figure(2)
    names = classes[-observed.shape[1] :].tolist()
    for k, (name, own, chance) in enumerate(zip(names, observed.T, chances.T, strict=True)):
        colour, order = (BLUE, *COLOURS)[k % (len(COLOURS) + 1)], np.argsort(-chance, kind="stable")
        own, chance = own[order], chance[order]
        ends = np.flatnonzero(np.r_[np.diff(chance) != 0, True]) + 1  # of the runs of equal chances
        hits, misses = (np.r_[0, part.cumsum()[ends - 1]] / (part.sum() + 1e-300) for part in (own, 1 - own))
        text = f"class {label_of(str(name))}: area {np.trapezoid(hits, misses):.2f}" if k < LABELLED else None
        roc.plot(misses, hits, color=colour, label=text)
        count = np.clip(len(own) // _LEAST_BIN, 2, _BINS)
        cuts = np.unique(ends[ends.searchsorted(len(own) * np.arange(1, count + 1) / count)])[:-1]
        points = ([part.mean() for part in np.split(values, cuts)] for values in (chance, own))
        calibration.plot(*points, "o-", color=colour, markersize=4)
    for axes in (calibration, roc):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=1, zorder=0)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    calibration.set(xlabel=f"{label} probability", ylabel="observed share", title="Calibration")
    roc.set(xlabel="false positive rate", ylabel="true positive rate", title="ROC curve")
    roc.legend(loc="lower right", frameon=False, fontsize=8)
    return figure
