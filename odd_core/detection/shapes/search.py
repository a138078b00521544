"""The search by shape: regions, proposals, and for the best of those a fit and a score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from odd_core.detection.effort import Budget
from odd_core.detection.inspection.rectification import Rectifier
from odd_core.detection.model import Model
from odd_core.detection.scene import Scene
from odd_core.detection.shapes.drawings import Drawing
from odd_core.detection.shapes.fitting import fit_drawing
from odd_core.detection.shapes.level_lines import as_pairs
from odd_core.detection.shapes.proposals import Proposal, propose
from odd_core.detection.shapes.regions import Regions, find_regions, letters_beside
from odd_core.detection.shapes.scoring import evidence_of, is_in_a_word, probability
from odd_core.detection.suppression import compete
from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import DEFAULT_MIN_SCORE, LOOK_ALIKE, SCORE_FLOOR
from odd_core.geometry.homography import resizing
from odd_core.geometry.polygons import overlap
from odd_core.imaging.resizing import shrink

_MOST_FAILURES = 4  # of one object in a photo
_BUDGET_SHARE = 0.4  # the failures of all objects, against the weak poses that features may have verified
_TRIES_A_PLACE, _SAME_PLACE = 2, 0.5  # each with another drawing; and in a region's radii
_OTHER_COLOUR = 0.2  # between two chromas
_DARK = 60  # grey levels: a darker colour's chroma is uncertain
_CORNERS = 12
_FILLS = 0.3  # of a letter's outline and a find's together


class Letter(Hypothesis):
    """A shape that is a logo's, but stands in a word."""


def find_by_shape(
    model: Model, scene: Scene, budget: Budget, by_features: Sequence[Hypothesis], ignored: np.ndarray | None = None
) -> list[Hypothesis]:
    """Scored hypotheses without inliers, for the model's simple logos.

    Features see more than an outline does. So where they have found an object, or a sure look-alike of it, that stands.
    But they cannot tell a logo of one shape from that letter in a word, so its finds are looked at for `Letter`s.
    """
    library = model.shapes
    if library is None:
        return []
    rgb = shrink(scene.rgb, max(scene.size))
    regions = find_regions(rgb)
    photo = _Photo(scene, rgb, regions)
    found = [each for each in by_features if each.score >= DEFAULT_MIN_SCORE]
    settled = [each for each in by_features if each.reason == LOOK_ALIKE and each.score <= SCORE_FLOOR]
    hypotheses, failures = [], defaultdict[int, list[tuple[Drawing, complex]]](list)
    for proposal in propose(library, regions.descriptors):
        drawing, centre = library.drawings[proposal.anchor], regions.descriptors.centres[proposal.region]
        number = int(model.views.objects[drawing.view])
        if len(failures[number]) == _MOST_FAILURES or (ignored is not None and ignored[drawing.view]):
            continue
        tried = [old for old, at in failures[number] if abs(at - centre) < _SAME_PLACE * regions.radii[proposal.region]]
        taken = settled if drawing.is_one_shape else settled + found
        if drawing in tried or len(tried) >= _TRIES_A_PLACE or photo.is_taken(centre, number, taken):
            continue
        hypothesis = photo.judge(model, drawing, library.lines[proposal.anchor], proposal)
        if hypothesis and (isinstance(hypothesis, Letter) or not any(compete(hypothesis, other) for other in found)):
            hypotheses.append(hypothesis)
        if hypothesis and hypothesis.score >= DEFAULT_MIN_SCORE:
            settled.append(hypothesis)
        else:
            failures[number].append((drawing, centre))
            if sum(map(len, failures.values())) >= _BUDGET_SHARE * budget.candidates:
                break
    return hypotheses


def with_letters_refuted(candidates: Sequence[Hypothesis]) -> list[Hypothesis]:
    """A find that is no more than a `Letter` becomes a look-alike."""
    letters = [each for each in candidates if isinstance(each, Letter)]

    def is_letter(find: Hypothesis) -> bool:
        return any(each.object == find.object and overlap(each.outline, find.outline)[1] > _FILLS for each in letters)

    return [
        replace(each, score=SCORE_FLOOR, reason=LOOK_ALIKE) if each.score > SCORE_FLOOR and is_letter(each) else each
        for each in candidates
    ]


class _Photo:
    """A scene at the size at which its regions were found."""

    def __init__(self, scene: Scene, rgb: np.ndarray, regions: Regions) -> None:
        self._rectifier, self._regions = Rectifier(rgb, rgb.shape[1::-1]), regions
        self._scene_from_photo, self._colourful = resizing(rgb.shape[1::-1], scene.size)[:2], scene.colours.colourful

    def is_taken(self, point: complex, number: int, hypotheses: Sequence[Hypothesis]) -> bool:
        """Whether a point lies on one of the hypotheses of the object with this number."""
        x, y = self._scene_from_photo @ (point.real, point.imag, 1)
        bounds = (each.bounds for each in hypotheses if each.object == number)
        return any(left < x < right and top < y < bottom for left, top, right, bottom in bounds)

    def judge(self, model: Model, drawing: Drawing, anchor_line: int, proposal: Proposal) -> Hypothesis | None:
        pose = np.vstack([proposal.pose, (0, 0, 1)])
        patch = self._rectifier.warp(pose, drawing.size, proposal.pitch).astype(np.float32)
        fit = fit_drawing(drawing, anchor_line, patch)
        if not fit or (self._colourful and _is_recoloured(model, drawing, fit.tones)):
            return None
        points = cv2.transform(as_pairs(fit.points[None]), proposal.pose)
        letters = letters_beside(self._regions, proposal.region, points.view(np.complex64).ravel())
        evidence = evidence_of(drawing, proposal, patch, fit, letters)
        outline: np.ndarray = cv2.convexHull(cv2.transform(points, self._scene_from_photo))
        outline = cv2.approxPolyN(outline, _CORNERS) if len(outline) > _CORNERS else outline
        number, score = int(model.views.objects[drawing.view]), probability(evidence)
        kind = Letter if drawing.is_one_shape and is_in_a_word(evidence) else Hypothesis
        return kind(number, drawing.view, outline.reshape(-1, 2), score, np.empty(0, int), sum(evidence, ()))


def _is_recoloured(model: Model, drawing: Drawing, tones: np.ndarray) -> bool:
    """Whether colour is part of an object's design, and `tones` are not the drawing's."""
    views = model.views
    artwork = np.flatnonzero((views.objects == views.objects[drawing.view]) & views.artwork & ~views.derived)
    if drawing.any_colour or any(model.appearance(view).any_colour for view in artwork.tolist()):
        return False
    both = np.array([drawing.tones, tones])
    chromas = (both - both.mean(axis=2, keepdims=True)) / (both.max(axis=2, keepdims=True) + _DARK)
    return bool(np.linalg.norm(chromas[0] - chromas[1], axis=1).max() > _OTHER_COLOUR)
