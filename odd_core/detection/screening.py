"""Screening: a logistic regression on the quick evidence picks the few candidates that are worth inspecting."""

from typing import NamedTuple

import numpy as np

from odd_core.detection.candidates import Candidates
from odd_core.detection.model import Views
from odd_core.detection.verification import PhotometricEvidence
from odd_core.geometry.homography import stretches, transfer
from odd_core.kernels import kernel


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

    @property
    def logit(self) -> float:
        return float(np.dot(self, WEIGHTS))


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
_LEAST_SUPPORT = 3e-4
_SAME_PLACE = 0.25  # of two boxes together
_VIEWS_A_PLACE, _CANDIDATES_A_PLACE = 3, 10  # of one object, and of all
_TERMS = len(QuickTerms._fields)


class Shortlist(NamedTuple):
    evidence: np.ndarray  # float64 (candidates, len(QuickTerms))
    chosen: np.ndarray  # int (n,): candidates, the likeliest first
    support: np.ndarray  # float64 (n,): the log odds that the object's other references give for the same place


def are_promising(candidates: Candidates, seen: PhotometricEvidence, views: Views, sizes: np.ndarray) -> np.ndarray:
    """Which candidates could pass once their poses are refined."""
    return _quick_evidence(candidates, seen, sizes, views.artwork) @ np.array(WEIGHTS) >= _LEAST_UNREFINED_LOGIT


def screen(
    candidates: Candidates, seen: PhotometricEvidence, outlines: np.ndarray, views: Views, sizes: np.ndarray
) -> Shortlist:
    evidence = _quick_evidence(candidates, seen, sizes, views.artwork)
    owners = views.objects[candidates.views], views.references[candidates.views]
    logits = (evidence * WEIGHTS).sum(axis=1)
    ranked = np.argsort(-logits, kind="stable")[: np.count_nonzero(logits >= _LEAST_LOGIT)]
    taken, support = _shortlist(ranked, np.exp(logits), outlines, *owners)
    chosen = ranked[taken[ranked]]
    return Shortlist(evidence, chosen, np.log(support[chosen] + _LEAST_SUPPORT))


@kernel
def _quick_evidence(
    candidates: Candidates, seen: PhotometricEvidence, sizes: np.ndarray, artwork: np.ndarray
) -> np.ndarray:
    evidence = np.empty((len(candidates.views), _TERMS))
    for i, view in enumerate(candidates.views):
        _, _, xx, xy, yx, yy = transfer(seen.poses[i], candidates.supports[i, 0], candidates.supports[i, 1])
        longer, shorter = stretches(xx, xy, yx, yy)
        flat = 1.0 * artwork[view]
        terms = QuickTerms(
            constant=1.0,
            matches=np.log(candidates.weights[i] + 0.5),
            backdrop=candidates.backdrop[i] * (1 - seen.edges[i]),
            size=0.5 * np.log(abs(longer * shorter) * sizes[view, 0] * sizes[view, 1] + 1),
            upright=(xx + yy) / (longer + shorter + 1e-9),
            slant=np.log((longer + 1e-9) / (abs(shorter) + 1e-9)),
            visible=seen.visible[i],
            corners=np.log1p(seen.corners[i]),
            pattern=max(seen.pattern[i], 0) ** 2,
            hue=seen.hue[i],
            contrast=seen.contrast[i],
            artwork=flat,
            artwork_edges=flat * seen.edges[i],
        )
        for term, value in enumerate(terms):
            evidence[i, term] = value
    return evidence


@kernel
def _shortlist(
    ranked: np.ndarray, odds: np.ndarray, outlines: np.ndarray, objects: np.ndarray, references: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which candidates are taken, in the order of `ranked`, and the odds that support each."""
    boxes = [(o[:, 0].min(), o[:, 1].min(), o[:, 0].max(), o[:, 1].max()) for o in outlines]
    taken, support = np.zeros(len(odds), np.bool_), np.zeros(len(odds))
    for i in ranked:
        own = every = 0
        for j, other in enumerate(boxes):
            if _overlap(boxes[i], other) > _SAME_PLACE:
                every += taken[j]
                if objects[j] == objects[i]:
                    own += taken[j]
                    support[i] += odds[j] if references[j] != references[i] else 0
        taken[i] = own < _VIEWS_A_PLACE and every < _CANDIDATES_A_PLACE
    return taken, support


@kernel
def _overlap(a: tuple[float, float, float, float], b: tuple[float, float, float, float]) -> float:
    """The intersection over union of two boxes, each left, top, right, bottom."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared + 1e-9)
