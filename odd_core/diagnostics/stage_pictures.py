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

WIDTH, TITLES_HEIGHT = 17, 1.1  # inches
MOST_LINES = 60  # matches drawn
EDGES_A_NODE = 3  # the shortest ones; a good find joins nearly every pair of its nodes
REFERENCE_SHARE = 0.55  # of the photo's longer side
DIFFERENT = 0.4  # on an inspection's maps
_GREEN, _BLUE, _RED, _YELLOW, _DARK_RED = "#19e07a", "#38b6ff", "#ff3b4e", "#ffc531", "#c52b3a"


def draw_stages(model: Model, picture: Picture, trace: Trace, explanations: Sequence[Explanation]) -> Figure:
    aspect = float(np.clip(trace.size[1] / trace.size[0], 0.2, 1.6))
    inspections = [each.boxes[0].inspection if each.boxes else None for each in explanations]
    widths = [1 + REFERENCE_SHARE * max(1, aspect), 1, 1, 1, *([1] if any(inspections) else [])]
    row_height = WIDTH / sum(widths) * aspect + TITLES_HEIGHT
    figure = Figure(figsize=(WIDTH, len(explanations) * row_height), layout="constrained")
    rows = figure.subfigures(len(explanations), squeeze=False)[:, 0]
    for row, explanation, inspection in zip(rows, explanations, inspections, strict=True):
        title = textwrap.fill(f"{explanation.object.name}: {explanation.verdict}. {explanation.reason}", 190)
        row.suptitle(title, x=0.005, ha="left", color=_DARK_RED if explanation.lost_at else "black", parse_math=False)
        panels = row.subplots(1, len(widths), width_ratios=widths)
        for axes in panels:
            axes.set_axis_off()
        for axes, brightness in zip(panels[:4], (0.9, 0.55, 0.45, 1), strict=True):
            _show(axes, (picture.rgb * brightness).astype(np.uint8), (0, 0), trace.size)
        _draw_matches(panels[0], model, trace, explanation)
        _draw_graph(panels[1], trace.matches, explanation)
        _draw_votes(panels[2], trace, explanation)
        _draw_boxes(panels[3], explanation)
        if inspection:
            _draw_differences(panels[4], inspection)
    return figure


def _legend(axes: Axes, text: str) -> None:
    axes.annotate(text, (0.5, 0), (0, -4), "axes fraction", "offset points", ha="center", va="top", size=9)


def _show(axes: Axes, pixels: np.ndarray, corner: Sequence[float], size: Sequence[float]) -> None:
    left, top = corner[0] - 0.5, corner[1] - 0.5
    axes.imshow(pixels, extent=(left, left + size[0], top + size[1], top))
    axes.set_autoscale_on(False)


def _draw_matches(axes: Axes, model: Model, trace: Trace, explanation: Explanation) -> None:
    room, size = REFERENCE_SHARE * max(trace.size), model.templates.size[explanation.view]
    zoom = min(0.95 * room / size[0], trace.size[1] / size[1])
    corner = np.array([-room, (trace.size[1] - zoom * size[1]) / 2])
    _show(axes, model.picture_of(explanation.view), corner.tolist(), zoom * size)
    axes.set_xlim(-room, trace.size[0])
    if trace.matches is None or explanation.matches is None:
        axes.set_title("1. No matching in this method")
        return
    own = explanation.matches[trace.matches.views[explanation.matches] == explanation.view]
    share = f" ({len(own):,} with this reference)" if len(own) < len(explanation.matches) else ""
    axes.set_title(f"1. Matches: {len(explanation.matches):,}{share}")
    _legend(axes, "green: inliers of a box; blue: other matches")
    is_inlier = np.isin(own, np.concatenate([[], *(box.inliers for box in explanation.boxes)]))
    for chosen, colour, alpha in ((own[~is_inlier], _BLUE, 0.45), (own[is_inlier], _GREEN, 0.9)):
        chosen = chosen[np.argsort(-trace.matches.weights[chosen], kind="stable")[:MOST_LINES]]
        ends = [corner + zoom * trace.matches.source_points[chosen], trace.matches.target_points[chosen]]
        axes.add_collection(LineCollection(list(np.stack(ends, axis=1)), colors=colour, linewidths=0.7, alpha=alpha))


def _draw_graph(axes: Axes, matches: Matches | None, explanation: Explanation) -> None:
    if matches is None or explanation.edges is None or explanation.voters is None:
        axes.set_title("2. No graph in this method")
        return
    axes.set_title(f"2. Surviving graph: {len(explanation.voters):,} nodes")
    ends = matches.target_points[explanation.edges]
    order = np.lexsort([np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1), explanation.edges[:, 0]])
    starts = explanation.edges[order, 0]
    shortest = order[np.arange(len(order)) - np.searchsorted(starts, starts) < EDGES_A_NODE]
    axes.add_collection(LineCollection(list(ends[shortest]), colors=_RED, linewidths=0.7))
    x, y = matches.target_points[explanation.voters].T
    axes.scatter(x, y, s=3, color="white", linewidths=0, zorder=3)


def _draw_votes(axes: Axes, trace: Trace, explanation: Explanation) -> None:
    if trace.votes is None or explanation.voters is None:
        axes.set_title("3. No voting in this method")
        return
    axes.set_title(f"3. Votes for the centre: {len(explanation.voters):,}")
    (width, height), (x, y, _) = trace.size, trace.votes.places[explanation.voters].T
    bins = height // 4 + 1, width // 4 + 1
    votes = np.histogram2d(y, x, bins, [(0, height), (0, width)], weights=trace.votes.weights[explanation.voters])[0]
    heat = cv2.GaussianBlur(votes, (0, 0), max(bins) / 70)
    heat = np.sqrt(heat / (heat.max() or 1))
    axes.imshow(heat, cmap="inferno", alpha=(1.5 * heat).clip(0, 0.9), extent=(0, width, height, 0))
    axes.scatter(x, y, s=2, color="white", alpha=0.5, linewidths=0)


def _draw_boxes(axes: Axes, explanation: Explanation) -> None:
    if explanation.hypotheses:
        axes.set_title(f"4. Boxes: {len(explanation.hypotheses)}")
    else:
        axes.set_title("4. Best candidate" if explanation.candidates else "4. No box")
    colour = _GREEN if explanation.hypotheses else _YELLOW
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    label = {"facecolor": colour, "linewidth": 0, "pad": 2}
    for box in explanation.boxes:
        axes.add_patch(Polygon(box.outline, fill=False, edgecolor=colour, linewidth=2))
        # The score goes over the highest corner, or under the lowest, so that it does not hide a small box.
        highest, lowest = box.outline[box.outline[:, 1].argsort()[[0, -1]]]
        is_above = highest[1] > 0.1 * bottom
        corner = (highest if is_above else lowest).clip((left, top), (0.85 * right, (1 if is_above else 0.9) * bottom))
        offset, side = ((0, 4), "bottom") if is_above else ((0, -4), "top")
        axes.annotate(format_score(box.score), corner, offset, textcoords="offset points", va=side, size=9, bbox=label)


def _draw_differences(axes: Axes, inspection: Inspection) -> None:
    """The reference beside the rectified photo, each with contours around what differs."""
    axes.set_title("5. Reference and aligned photo")
    _legend(axes, "red: other print; yellow: other colour")
    axis = int(inspection.rectified.shape[1] < 1.5 * inspection.rectified.shape[0])
    axes.imshow(np.concatenate([inspection.view.rgb, inspection.rectified], axis))
    for differences, colour in ((inspection.other_print, _RED), (inspection.other_colour, _YELLOW)):
        smooth = cv2.GaussianBlur(cv2.resize(differences, inspection.view.mask.shape[::-1]), (0, 0), 3)
        if smooth.max() > DIFFERENT:
            axes.contour(np.concatenate([smooth, smooth], axis), [DIFFERENT], colors=colour, linewidths=1.5)
