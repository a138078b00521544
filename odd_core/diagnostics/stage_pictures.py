"""The stages of detection, drawn as in figures 3 to 6 of Vajda et al.: one row an object."""

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from odd_core.detection.inspection import Inspection
from odd_core.detection.model import Model
from odd_core.detection.trace import Trace
from odd_core.diagnostics.explanation import Explanation
from odd_core.formats.scores import format_score
from odd_core.geometry.matches import Matches
from odd_core.imaging.decode import Picture

MOST_LINES = 60  # matches drawn
EDGES_A_NODE = 3  # the shortest ones; a good find joins nearly every pair of its nodes
REFERENCE_SHARE = 0.55  # of the photo's longer side
DIFFERENT = 0.4  # on an inspection's maps
_GOOD, _STRAY, _GRAPH, _WEAK, _LOST = "#19e07a", "#38b6ff", "#ff3b4e", "#ffc531", "#c52b3a"


def draw_stages(model: Model, picture: Picture, trace: Trace, explanations: Sequence[Explanation]) -> Figure:
    aspect = float(np.clip(trace.size[1] / trace.size[0], 0.2, 1.6))
    figure = Figure(figsize=(17, len(explanations) * (3.7 * aspect + 0.9)), layout="constrained")
    for row, e in zip(figure.subfigures(len(explanations), squeeze=False)[:, 0], explanations, strict=True):
        title = f"{e.object.name}: {e.verdict}. {e.reason}"
        row.suptitle(
            textwrap.fill(title, 190), x=0.005, ha="left", color=_LOST if e.lost_at else "black", parse_math=False
        )
        inspection = next((each.inspection for each in e.candidates[:1]), None)
        widths = [1 + REFERENCE_SHARE * max(1, aspect), 1, 1, 1, *[1] * bool(inspection)]
        panels = row.subplots(1, len(widths), width_ratios=widths)
        if inspection:
            _draw_differences(panels[-1], inspection)
        for axes, brightness in zip(panels[:4], (0.9, 0.55, 0.45, 1), strict=True):
            _show(axes, (picture.rgb * brightness).astype(np.uint8), (0, 0), trace.size)
        _draw_matches(panels[0], model, trace, e)
        _draw_graph(panels[1], trace.matches, e)
        _draw_votes(panels[2], trace, e)
        _draw_boxes(panels[3], e)
    return figure


def _show(axes: Axes, pixels: np.ndarray, corner: Sequence[float], size: Sequence[float]) -> None:
    left, top = corner[0] - 0.5, corner[1] - 0.5
    axes.imshow(pixels, extent=(left, left + size[0], top + size[1], top))
    axes.set_autoscale_on(False)
    axes.set_axis_off()


def _draw_matches(axes: Axes, model: Model, trace: Trace, e: Explanation) -> None:
    room, size = REFERENCE_SHARE * max(trace.size), model.templates.size[e.view]
    zoom = min(0.95 * room / size[0], trace.size[1] / size[1])
    corner = np.array([-room, (trace.size[1] - zoom * size[1]) / 2])
    _show(axes, model.picture_of(e.view), corner.tolist(), zoom * size)
    axes.set_xlim(-room, trace.size[0])
    if trace.matches is None or e.matches is None:
        axes.set_title("1. No matching in this method")
        return
    own = e.matches[trace.matches.views[e.matches] == e.view]
    share = f" ({len(own):,} with this reference)" if len(own) < len(e.matches) else ""
    axes.set_title(f"1. Matches: {len(e.matches):,}{share}")
    agrees = np.isin(
        own, np.concatenate([[], *(hypothesis.inliers for hypothesis in e.hypotheses or e.candidates[:1])])
    )
    for chosen, colour, alpha in ((own[~agrees], _STRAY, 0.45), (own[agrees], _GOOD, 0.9)):
        chosen = chosen[np.argsort(-trace.matches.weights[chosen], kind="stable")[:MOST_LINES]]
        ends = [corner + zoom * trace.matches.source_points[chosen], trace.matches.target_points[chosen]]
        axes.add_collection(LineCollection(list(np.stack(ends, axis=1)), colors=colour, linewidths=0.7, alpha=alpha))


def _draw_graph(axes: Axes, matches: Matches | None, e: Explanation) -> None:
    if matches is None or e.edges is None:
        axes.set_title("2. No graph in this method")
        return
    axes.set_title(f"2. Surviving graph: {e.counts['graph nodes']:,} nodes")
    ends = matches.target_points[e.edges]
    order = np.lexsort([np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1), e.edges[:, 0]])
    starts = e.edges[order, 0]
    shortest = order[np.arange(len(order)) - np.searchsorted(starts, starts) < EDGES_A_NODE]
    axes.add_collection(LineCollection(list(ends[shortest]), colors=_GRAPH, linewidths=0.7))
    x, y = matches.target_points[np.unique(e.edges)].T
    axes.scatter(x, y, s=3, color="white", linewidths=0, zorder=3)


def _draw_votes(axes: Axes, trace: Trace, e: Explanation) -> None:
    if trace.votes is None or e.voters is None:
        axes.set_title("3. No voting in this method")
        return
    axes.set_title(f"3. Votes for the centre: {len(e.voters):,}")
    (width, height), (x, y, _) = trace.size, trace.votes.places[e.voters].T
    bins = height // 4 + 1, width // 4 + 1
    votes = np.histogram2d(y, x, bins, [(0, height), (0, width)], weights=trace.votes.weights[e.voters])[0]
    heat = cv2.GaussianBlur(votes, (0, 0), max(bins) / 70)
    heat = np.sqrt(heat / (heat.max() or 1))
    axes.imshow(heat, cmap="inferno", alpha=(1.5 * heat).clip(0, 0.9), extent=(0, width, height, 0))
    axes.scatter(x, y, s=2, color="white", alpha=0.5, linewidths=0)


def _draw_boxes(axes: Axes, e: Explanation) -> None:
    axes.set_title(
        f"4. Boxes: {len(e.hypotheses)}" if e.hypotheses else "4. Best candidate" if e.candidates else "4. No box"
    )
    colour, (left, right), (bottom, top) = _GOOD if e.hypotheses else _WEAK, axes.get_xlim(), axes.get_ylim()
    for hypothesis in e.hypotheses or e.candidates[:1]:
        axes.add_patch(Polygon(hypothesis.outline, fill=False, edgecolor=colour, linewidth=2))
        x, y = hypothesis.outline[hypothesis.outline[:, 1].argmin()].clip((left, top), (0.85 * right, 0.9 * bottom))
        axes.text(
            x, y, format_score(hypothesis.score), va="top", size=9, bbox={"facecolor": colour, "linewidth": 0, "pad": 2}
        )


def _draw_differences(axes: Axes, inspection: Inspection) -> None:
    """The reference beside the photo laid over it, each with lines around what differs."""
    axes.set_title("5. Other print (red), colour (yellow)")
    axis = int(inspection.rectified.shape[1] < 1.5 * inspection.rectified.shape[0])
    axes.imshow(np.concatenate([inspection.view.rgb, inspection.rectified], axis))
    axes.set_axis_off()
    for differences, colour in ((inspection.other_print, _GRAPH), (inspection.other_colour, _WEAK)):
        smooth = cv2.GaussianBlur(cv2.resize(differences, inspection.view.mask.shape[::-1]), (0, 0), 3)
        if smooth.max() > DIFFERENT:
            axes.contour(np.concatenate([smooth, smooth], axis), [DIFFERENT], colors=colour, linewidths=1.5)
