"""From a candidate's evidence to the probability that the object is there: a logistic regression."""

from typing import NamedTuple

import numpy as np

from odd_core.detection.candidates import Candidates
from odd_core.detection.verification import PhotometricEvidence
from odd_core.geometry.homography import stretches, transfer
from odd_core.kernels import kernel


class Terms(NamedTuple):
    """A weight for each kind of evidence, or one candidate's evidence of each kind."""

    constant: float
    # The matches, against what chance gives with this many objects.
    matches: float
    objects: float
    rival: float  # the matches of another object in the same place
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


# Printed by benchmarks/fit_score.py.
WEIGHTS = Terms(
    constant=-19.39,
    matches=2.7,
    objects=-0.35,
    rival=-0.85,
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
_RIVAL_OVERLAP = 0.3
_TERMS = len(Terms._fields)


def probabilities(evidence: np.ndarray, weights: Terms = WEIGHTS) -> np.ndarray:
    logits = (evidence * weights).sum(axis=1)
    return np.exp(-np.logaddexp(0, -logits))


@kernel
def weigh_evidence(
    candidates: Candidates,
    seen: PhotometricEvidence,
    outlines: np.ndarray,
    sizes: np.ndarray,
    objects: np.ndarray,
    artwork: np.ndarray,
) -> np.ndarray:
    """float64 (n, len(Terms)). `sizes`, `objects` and `artwork` are those of the model's views."""
    evidence = np.empty((len(outlines), _TERMS))
    rivals = _strongest_rivals(outlines, objects[candidates.views], candidates.weights)
    for i, view in enumerate(candidates.views):
        _, _, xx, xy, yx, yy = transfer(seen.poses[i], candidates.supports[i, 0], candidates.supports[i, 1])
        longer, shorter = stretches(xx, xy, yx, yy)
        flat = 1.0 * artwork[view]
        terms = Terms(
            constant=1.0,
            matches=np.log(candidates.weights[i] + 0.5),
            objects=np.log(objects[-1] + 1.0),
            rival=np.log1p(rivals[i]),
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
def _strongest_rivals(outlines: np.ndarray, objects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each candidate, the greatest weight of another object's whose box overlaps its own."""
    boxes = [(o[:, 0].min(), o[:, 1].min(), o[:, 0].max(), o[:, 1].max()) for o in outlines]
    strongest = np.zeros(len(outlines))
    for i, (left, top, right, bottom) in enumerate(boxes):
        for j, other in enumerate(boxes):
            shared = max(min(right, other[2]) - max(left, other[0]), 0) * max(
                min(bottom, other[3]) - max(top, other[1]), 0
            )
            both = (right - left) * (bottom - top) + (other[2] - other[0]) * (other[3] - other[1]) - shared
            if objects[i] != objects[j] and shared > _RIVAL_OVERLAP * both:
                strongest[i] = max(strongest[i], weights[j])
    return strongest
