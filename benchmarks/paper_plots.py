"""The plots of paper.py, after figures 9 to 15 of the paper. Its own values are drawn as black crosses."""

from collections.abc import Mapping, Sequence

import numpy as np
from labelled_sets import SETS
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from paper_experiments import FULL_METHODS, Measurements, recall, threshold_of

from odd_core.detection.baselines.paper import T
from odd_core.detection.types import Method
from odd_core.evaluation.curves import Curve

COMPARED = (Method.GRAPH, Method.PAPER, Method.LOWE, Method.BOW)
BETAS = np.geomspace(0.25, 4, 17)
SCORES = np.linspace(0.005, 0.995, 199)
_PUBLISHED = {"color": "black", "marker": "x", "linestyle": "none", "label": "published"}


def plots(measured: Measurements) -> dict[str, Figure]:
    draw = {"references": _references, "thresholds": _thresholds, "methods": _methods, "viewpoint": _viewpoint}
    figures = {name: function(measured) for name, function in draw.items()}
    for axes in (axes for figure in figures.values() for axes in figure.axes):
        axes.grid(alpha=0.3)
        axes.set_axisbelow(True)
        if not axes.get_legend():
            axes.legend(fontsize=8)
    return figures


def _references(measured: Measurements) -> Figure:
    figure = Figure((10, 7), layout="constrained")
    for method, (roc, precision) in zip(FULL_METHODS, figure.subplots(2, 2), strict=True):
        _curves(roc, precision, _counted(measured.by_references[method]), f"{method}: ")
        roc.plot([0.1] * 3, [0.85, 0.92, 0.97], **_PUBLISHED)
        precision.plot([0.9] * 3, [0.28, 0.67, 0.78], **_PUBLISHED)
    return figure


def _thresholds(measured: Measurements) -> Figure:
    figure = Figure((10, 7), layout="constrained")
    for method, (by_threshold, by_beta) in zip(FULL_METHODS, figure.subplots(2, 2), strict=True):
        curves = measured.by_references[method]
        for count, (label, curve) in zip(curves, _counted(curves).items(), strict=True):
            f = [curve.at(score).f() for score in SCORES]
            best = [threshold_of(curve.best_threshold(beta) or 0, method, count) for beta in BETAS]
            thresholds = [threshold_of(score, method, count) for score in SCORES]
            by_threshold.plot(thresholds, f, "o-", markevery=[int(np.argmax(f))], label=label)
            by_beta.semilogx(BETAS, best, label=label)
        unit, reach = ("peak height", (0, 320)) if method == Method.PAPER else ("score", (0, 1))
        if method == Method.PAPER:
            by_threshold.plot(T, [0.8, 0.82, 0.84], **_PUBLISHED)
            by_beta.plot([1] * len(T), T, **_PUBLISHED)
        by_threshold.set(title=f"{method}: F against the threshold", xlabel=unit, xlim=reach, ylabel="F", ylim=(0, 1))
        by_beta.set(title=f"{method}: best threshold against β", xlabel="β", ylabel=unit, ylim=reach)
        by_beta.set_xticks(BETAS[::4], [f"{beta:g}" for beta in BETAS[::4]])
        by_beta.minorticks_off()
    return figure


def _methods(measured: Measurements) -> Figure:
    figure = Figure((10, 7), layout="constrained")
    panels = figure.subplot_mosaic([["roc", "precision"], ["sets", "sets"]])
    _curves(panels["roc"], panels["precision"], {str(method): measured.by_method[method] for method in COMPARED})
    for place, method in enumerate(COMPARED):
        heights = [best_f(measured.by_set[method][name]) for name in SETS]
        panels["sets"].bar(np.arange(len(SETS)) + 0.2 * (place - 1.5), heights, 0.2, label=method)
    panels["sets"].set(title="Best F in each class", ylabel="F", ylim=(0, 1.12))
    panels["sets"].set_xticks(range(len(SETS)), SETS)
    panels["sets"].legend(fontsize=8, ncols=len(COMPARED))
    return figure


def _viewpoint(measured: Measurements) -> Figure:
    figure = Figure((10, 3.8), layout="constrained")
    by_angle, by_size = figure.subplots(1, 2)
    for colour, method in enumerate(FULL_METHODS):
        _recalls(by_angle, measured.by_angle[method], color=f"C{colour}", label=method)
    for (method, name), scores in measured.by_size.items():
        style = {"color": f"C{FULL_METHODS.index(method)}", "linestyle": "-" if name == "turntable" else "--"}
        _recalls(by_size, scores, label=f"{method}, {name}", **style)
    by_angle.plot([47, 90], [0.8, 0.45], **_PUBLISHED)
    by_size.plot([0.65], [0.8], **_PUBLISHED)
    by_angle.set(
        title="Recall against viewing angle", xlabel="degrees from the one reference", xticks=range(0, 181, 45)
    )
    by_size.set(title="Recall against size", xlabel="share of the original size", xlim=(1.03, 0))
    return figure


def best_f(curve: Curve) -> float:
    return curve.at(curve.best_threshold() or 0).f()


def _counted(curves: Mapping[int, Curve]) -> dict[str, Curve]:
    return {f"{count} reference{'s' * (count > 1)}": curve for count, curve in curves.items()}


def _curves(roc: Axes, precision: Axes, curves: Mapping[str, Curve], prefix: str = "") -> None:
    for label, curve in curves.items():
        roc.plot(curve.fp / curve.negatives, curve.tp / curve.positives, label=label)
        precision.plot(curve.tp[1:] / curve.positives, curve.tp[1:] / (curve.tp + curve.fp)[1:], label=label)
    roc.set(title=f"{prefix}ROC", xlabel="false-positive rate", ylabel="true-positive rate", xlim=(0, 0.2), ylim=(0, 1))
    precision.set(title=f"{prefix}precision against recall", xlabel="recall", ylabel="precision")
    precision.set(xlim=(0, 1), ylim=(0, 1.02))


def _recalls(axes: Axes, scores: Mapping[float, Sequence[float]], **style: str) -> None:
    axes.plot(sorted(scores), [recall(scores[key]) for key in sorted(scores)], marker="o", markersize=4, **style)
    axes.set(ylabel="recall at the default threshold", ylim=(0, 1.03))
