"""The drawings of a model, traced from its previews when it is first used."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from odd_core.detection.shapes.drawings import Drawing, draw
from odd_core.detection.shapes.fourier import Descriptors
from odd_core.detection.shapes.tracing import is_flat, is_simple, trace

if TYPE_CHECKING:
    from odd_core.detection.model import Views

_LEAST_SHARE = 0.2  # of an object's references. One blank side of a box does not make it a logo.


@dataclass(frozen=True)
class Library:
    """But for `objects`, a row for each anchor of each drawing."""

    objects: frozenset[int]  # those that have a drawing
    drawings: list[Drawing]
    lines: np.ndarray  # int: which line of its drawing the anchor is
    anchors: Descriptors
    distinctiveness: np.ndarray


def build_library(
    views: "Views", picture_of: Callable[[int], np.ndarray], varies_in_colour: Callable[[int], bool]
) -> Library | None:
    """None if no object is a simple logo.

    One reference that is simple artwork tells that its object is, so its other references are traced too. But one
    with a foreground is a photo of a scene, in whatever tones. A shaded one may be a photo of a logo or of a plain
    thing, and only a logo comes in several colours.
    """
    cropped = ~views.derived & ~np.isin(views.references, views.references[views.derived & ~views.negative])
    artwork = np.flatnonzero(cropped & views.artwork).tolist()
    simple = {view: is_flat(rgb) for view in artwork if is_simple(rgb := picture_of(view))}
    references = np.bincount(views.objects[~views.derived])
    shares = np.bincount(views.objects[list(simple)], minlength=len(references)) / references
    logos = [
        views.objects[view]
        for view, flat in simple.items()
        if flat or (shares[views.objects[view]] >= _LEAST_SHARE and varies_in_colour(view))
    ]
    drawings = []
    for view in np.flatnonzero(cropped & np.isin(views.objects, logos)).tolist():
        rgb, tracings = trace(picture_of(view))
        drawings += [drawing for lines in tracings if (drawing := draw(view, rgb, lines))]
    if not drawings:
        return None
    return Library(
        objects=frozenset(int(views.objects[drawing.view]) for drawing in drawings),
        drawings=[drawing for drawing in drawings for _ in drawing.anchor_lines],
        lines=np.concatenate([drawing.anchor_lines for drawing in drawings]),
        anchors=Descriptors(*map(np.concatenate, zip(*(drawing.anchors for drawing in drawings), strict=True))),
        distinctiveness=np.concatenate([drawing.distinctiveness for drawing in drawings]),
    )
