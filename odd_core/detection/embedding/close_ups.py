"""Searching one region again with local features, enlarged and for one object.

In the whole photo, a small or blurred copy gets few of the features, and its matches compete with all the others.
"""

from dataclasses import replace

import cv2
import numpy as np

from odd_core.detection.default import find_objects
from odd_core.detection.effort import BUDGETS
from odd_core.detection.embedding.scoring import with_odds
from odd_core.detection.model import Model
from odd_core.detection.scene import describe_scene
from odd_core.detection.suppression import compete
from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import Effort
from odd_core.imaging.resizing import rescale

MARGINS = 0.1, 0.3  # around a region, of its longer side. What one close-up misses, the other often finds.
_BUDGET = replace(BUDGETS[Effort.THOROUGH], side=520, enlargement=4, features=1500, candidates=60)
_ODDS = 0.4  # A look-alike gets several more tries at passing, so more is asked of each: a score of 0.71.


def search_close_up(
    model: Model, rgb: np.ndarray, size: tuple[int, int], region: Hypothesis, margin: float
) -> Hypothesis | None:
    """The best hypothesis of the region's object there. Both are in the pixels of a scene of `size`."""
    zoom = np.divide(rgb.shape[1::-1], size)
    near, far = (np.reshape(region.bounds, (2, 2)) + 0.5) * zoom
    around = margin * (far - near).max()
    (left, top), (right, bottom) = (near - around).clip(0).astype(int), np.ceil(far + around).astype(int)
    crop = np.ascontiguousarray(rgb[top:bottom, left:right])
    gray = rescale(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), min(_BUDGET.side / max(crop.shape[:2]), _BUDGET.enlargement))
    scene = describe_scene(gray, crop, _BUDGET.features)
    found = find_objects(model, scene, _BUDGET, model.views.objects != region.object).hypotheses
    shrink = np.divide(crop.shape[1::-1], scene.size)
    placed = (replace(each, outline=((each.outline + 0.5) * shrink + (left, top)) / zoom - 0.5) for each in found)
    best = next((each for each in placed if compete(each, region)), None)
    return best and replace(best, score=with_odds(best.score, _ODDS))
