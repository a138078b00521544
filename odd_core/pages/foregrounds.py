"""The sheet that shows what training took for the object in each reference that may be uncropped."""

from typing import NamedTuple

import numpy as np

from odd_core.detection.model import ReferenceViews
from odd_core.imaging.decode import open_image
from odd_core.pages.rendering import render

MAX_CARDS = 500


class _Card(NamedTuple):
    name: str
    preview: bytes
    size: tuple[int, int]
    outline: list[list[float]]
    is_cut_down: bool


def foregrounds_page(model: ReferenceViews, source: str) -> str | None:
    """None if every reference is taken whole."""
    views = model.views
    cut_down = set(views.references[views.shares_backdrop].tolist())
    parts = np.flatnonzero(views.derived & ~views.negative & (views.windows[:, 2] > 0)).tolist()
    parts.sort(key=lambda view: (views.references[view] not in cut_down, views.references[view]))
    cards = [_card(model, view, views.references[view] in cut_down) for view in parts[:MAX_CARDS]]
    return render("foregrounds.html", cards=cards, more=len(parts) - len(cards), source=source) if cards else None


def _card(model: ReferenceViews, view: int, is_cut_down: bool) -> _Card:
    name = model.references[model.views.references[view]].name
    with open_image(model.preview(name)) as preview:
        size = preview.size
    corner, extent = model.views.windows[view].reshape(2, 2) * size
    outline = corner + (model.views.outlines[view] + 0.5) / model.templates.size[view] * extent
    return _Card(name, model.preview(name), size, outline.tolist(), is_cut_down)
