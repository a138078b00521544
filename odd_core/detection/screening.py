"""Screening: a logistic regression on the quick evidence picks the few candidates that are worth inspecting."""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.candidates import Candidates
from odd_core.detection.model import Views
from odd_core.detection.outlines import add_outline
from odd_core.detection.refinement import refine_pose
from odd_core.detection.regression import weighted_sum
from odd_core.detection.templates import Template, template_of
from odd_core.detection.verification import PhotometricEvidence, verify
from odd_core.features.colour import Colours
from odd_core.features.pyramid import Pyramid
from odd_core.geometry.homography import stretches, transfer
from odd_core.kernels import kernel
from odd_core.kernels.sorting import descending


class QuickTerms(NamedTuple):
    """A weight for each kind of evidence, or one candidate's evidence of each kind."""

    constant: float
    matches: float
    backdrop: float  # the matches lie beside the foreground of an uncropped reference, and the rest differs
    # The pose. Chance turns and slants a pose every way; photographers seldom do.
    size: float
    upright: float
    slant: float
    visible: float
    # The pixels.
    corners: float
    pattern: float
    hue: float
    contrast: float
    # Flat artwork is built from strokes that all lettering shares, so only a near-perfect fit counts for it.
    artwork: float
    artwork_edges: float


# Fitted on the labelled sets. The cut is generous, and benchmarks/fit_score.py says how many true copies pass it.
WEIGHTS = QuickTerms(
    constant=-19.39,
    matches=2.7,
    backdrop=-22.82,
    size=0.63,
    upright=0.67,
    slant=-1.26,
    visible=8.53,
    corners=3.98,
    pattern=4.88,
    hue=3.48,
    contrast=4.91,
    artwork=-10.49,
    artwork_edges=20.22,
)
_LEAST_LOGIT = -3.0
_LEAST_UNREFINED_LOGIT = -8.0  # refining a pose seldom gains more than the difference
_FIRM = 25  # a pose that rests on matches in this many places needs no refining
_FLAT_EDGES, _FLAT_PLACES = 0.55, 70  # with edges that agree this well, or matches in this many places, a pose holds
_LEAST_SUPPORT = 3e-4
_SAME_PLACE = 0.25  # of two boxes together
_VIEWS_A_PLACE, _CANDIDATES_A_PLACE = 3, 10  # of one object, and of all
_TERMS = len(QuickTerms._fields)


class Screening(NamedTuple):
    """Every field but the last has an entry a candidate."""

    poses: np.ndarray  # float64 (n, 3, 3): photo_from_view, refined
    outlines: np.ndarray  # float64 (n, corners, 2), in the photo
    flat: np.ndarray  # bool: false where the pose explains little, as on a solid that has turned
    terms: np.ndarray  # float64 (n, len(QuickTerms))
    logits: np.ndarray
    support: np.ndarray  # on the shortlist, the log odds that the object's other references give for the same place
    shortlist: np.ndarray  # int: the candidates to inspect, the likeliest first


@kernel
def screen(pyramid: Pyramid, colours: Colours, views: Views, templates: Template, candidates: Candidates) -> Screening:
    """Verify each pose. One that is promising, but rests on few matches, is aligned on the pixels first."""
    count = len(candidates.views)
    poses, outlines = np.empty((count, 3, 3)), np.zeros((count, views.outlines.shape[1], 2))
    flat, terms, logits = np.empty(count, np.bool_), np.empty((count, _TERMS)), np.empty(count)
    for i, view in enumerate(candidates.views):
        template, support = template_of(templates, view), candidates.supports[i]
        seen = verify(pyramid, colours, template, candidates.poses[i], support, -1.0)
        quick = _quick_terms(candidates, i, seen, template, views.artwork[view])
        if candidates.places[i] < _FIRM and weighted_sum(quick, WEIGHTS) >= _LEAST_UNREFINED_LOGIT:
            aligned = refine_pose(pyramid, template, seen.pose, support)
            refined = verify(pyramid, colours, template, aligned, support, seen.corners)
            if refined.corners > seen.corners:
                seen, quick = refined, _quick_terms(candidates, i, refined, template, views.artwork[view])
        logits[i] = weighted_sum(quick, WEIGHTS)
        flat[i] = seen.edges > _FLAT_EDGES or candidates.places[i] >= _FLAT_PLACES
        add_outline(seen.pose if flat[i] else seen.placement, views.outlines[view], 1.0, outlines[i])
        for term in range(_TERMS):
            terms[i, term] = quick[term]
        for at in range(9):
            poses[i, at // 3, at % 3] = seen.pose[at // 3, at % 3]
    support, shortlist = _shortlist(logits, outlines, candidates.views, views)
    return Screening(poses, outlines, flat, terms, logits, support, shortlist)


@kernel
def _quick_terms(
    candidates: Candidates, i: int, seen: PhotometricEvidence, template: Template, is_artwork: bool
) -> QuickTerms:
    _, _, xx, xy, yx, yy = transfer(seen.pose, candidates.supports[i, 0], candidates.supports[i, 1])
    longer, shorter = stretches(xx, xy, yx, yy)
    return QuickTerms(
        constant=1.0,
        matches=math.log(candidates.weights[i] + 0.5),
        backdrop=candidates.backdrop[i] * (1 - seen.edges),
        size=0.5 * math.log(abs(longer * shorter) * template.size[0] * template.size[1] + 1),
        upright=(xx + yy) / (longer + shorter + 1e-9),
        slant=math.log((longer + 1e-9) / (abs(shorter) + 1e-9)),
        visible=seen.visible,
        corners=math.log1p(seen.corners),
        pattern=max(seen.pattern, 0) ** 2,
        hue=seen.hue,
        contrast=seen.contrast,
        artwork=1.0 * is_artwork,
        artwork_edges=is_artwork * seen.edges,
    )


@kernel
def _shortlist(
    logits: np.ndarray, outlines: np.ndarray, view_of: np.ndarray, views: Views
) -> tuple[np.ndarray, np.ndarray]:
    """Screening's `support` and `shortlist`."""
    odds, support = np.empty(len(logits), np.float32), np.zeros(len(logits))
    for i in range(len(logits)):
        odds[i] = math.exp(logits[i])
    boxes = [_bounds(outline) for outline in outlines]
    order, taken, count = descending(odds), np.zeros(len(logits), np.bool_), 0
    for i in order:
        if logits[i] < _LEAST_LOGIT:
            break
        own, every, others = 0, 0, 0.0
        for j in range(len(logits)):
            if _overlap(boxes[i], boxes[j]) > _SAME_PLACE:
                every += taken[j]
                if views.objects[view_of[j]] == views.objects[view_of[i]]:
                    own += taken[j]
                    others += odds[j] if views.references[view_of[j]] != views.references[view_of[i]] else 0
        taken[i], support[i] = own < _VIEWS_A_PLACE and every < _CANDIDATES_A_PLACE, math.log(others + _LEAST_SUPPORT)
        order[count], count = i, count + taken[i]
    return support, order[:count]


@kernel
def _bounds(outline: np.ndarray) -> tuple[float, float, float, float]:
    left, top = right, bottom = outline[0, 0], outline[0, 1]
    for corner in range(len(outline)):
        x, y = outline[corner, 0], outline[corner, 1]
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return left, top, right, bottom


@kernel
def _overlap(a: tuple[float, float, float, float], b: tuple[float, float, float, float]) -> float:
    """The intersection over union of two boxes, each left, top, right, bottom."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared + 1e-9)
