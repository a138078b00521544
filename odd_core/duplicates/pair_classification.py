"""Whether two entries of an index may be copies, are shots of one scene, or are neither."""

from dataclasses import dataclass, replace
from typing import Self, TypeGuard

import cv2
import numpy as np

from odd_core.duplicates.agreement import Masks, PixelAgreement, agreement, zoom
from odd_core.duplicates.edits import affine_fit, is_edit, is_upright
from odd_core.duplicates.types import Kind
from odd_core.geometry.homography import project
from odd_core.retrieval.indexing.entry import IndexEntry
from odd_core.retrieval.searching.matching import InlierMatches, verify

Span = tuple[float, float]

# Whether an alignment is worth a look at the pixels.
MIN_WEIGHT = 3.0  # About the number of places that match.
MIN_SPREAD, MIN_UPRIGHT_SPREAD = 0.25, 0.12  # Matches that span less are of one object, not the whole picture.
MAX_ZOOM = 5

# How well an affine map fits, and how closely the pixels then correlate.
MAX_RESIDUAL = 1.3  # Beyond it, the pictures differ in perspective.
EXACT_RESIDUAL, EXACT_CORRELATION = 0.42, 0.865  # What crops and turns of one picture reach, and two shots seldom do.

# The share of the overlap that must agree.
EXACT_AGREEMENT = 0.95
OVERLAY_AGREEMENT = 0.62  # With more, what differs is an overlay such as a caption. With less, what is shared is.
SCENE_AGREEMENT = 0.4  # Seen from another place, near things shift against far ones.
PAPER = 0.25  # With this much of one shade, a picture is a page or a screen, and its print is all that it shows.
PAPER_AGREEMENT, PAPER_CONFLICT = 0.7, 0.08  # So a page with another paragraph is another page.
# Fine print aliases in a thumbnail. Where this share of the features match, all over the page, it need not agree.
DENSE_MATCHES, DENSE_SPREAD = 0.08, 0.7
DENSE_AGREEMENT = 0.3  # What is left to ask of a picture with too little bare paper to be known for a page.

# The share of either picture that must lie in the overlap.
MIN_CROP = 0.12  # A smaller part is a thing in the picture, such as a logo.
MIN_CONTAINED = 0.6  # Of one of them at least. Two collages that share a tile at their edges are no copies.
MIN_SCENE_OVERLAP = 0.22

MOVED_WEIGHT = 6.0  # A thing with this many matches is in both pictures. If it moved, they are two shots.
MOVED_DISTANCE = 6  # Canvas pixels.


@dataclass(frozen=True)
class PairRelation:
    """How a source, a picture or a clip, relates to a target."""

    kind: Kind
    agreement: float
    covered: tuple[float, float]
    """The shares of the source's and the target's area that the other shows."""
    target_from_source: np.ndarray
    """Between the canvases. Its determinant is negative if one is mirrored."""
    times: tuple[Span, Span] | None = None
    """The footage that clips share, in the source and in the target."""
    overlay: float = 0.0
    """The share that a caption or a logo hides: positive in the source, negative in the target."""
    is_by_layout: bool = False
    """No features bear it out. Unless it is confirmed as a copy, the two are unrelated."""

    def reversed(self) -> Self:
        times = self.times and (self.times[1], self.times[0])
        inverse = np.linalg.inv(self.target_from_source)
        return replace(
            self,
            covered=(self.covered[1], self.covered[0]),
            target_from_source=inverse,
            times=times,
            overlay=-self.overlay,
        )


def is_copy(relation: PairRelation | None) -> TypeGuard[PairRelation]:
    return relation is not None and relation.kind == Kind.COPY


def classify_pair(source: IndexEntry, target: IndexEntry, mirror: bool) -> PairRelation | None:
    """Align the target with the source, or with its mirror image, and judge by how much of them is then the same."""
    query = source.mirrored() if mirror else source
    first = _verify(query, target)
    if first is None:
        return None
    relation, unexplained = _judge(source, target, first, mirror)
    if relation and (relation.kind == Kind.SAME_SCENE or relation.agreement >= EXACT_AGREEMENT):
        return relation
    # What the first alignment leaves over may align in a way of its own.
    unexplained[0][first.source] = unexplained[1][first.target] = False
    left = np.flatnonzero(unexplained[0]), np.flatnonzero(unexplained[1])
    second = _verify(query[left[0]], target[left[1]])
    if second is None:
        return relation
    second = replace(second, source=left[0][second.source], target=left[1][second.target])
    if relation is None:  # The first may have been a watermark's.
        return _judge(source, target, second, mirror)[0]
    shifts = project(first.target_from_source, query.points[second.source]) - target.points[second.target]
    has_moved = second.weight >= MOVED_WEIGHT and np.median(np.hypot(*shifts.T)) > MOVED_DISTANCE
    return replace(relation, kind=Kind.SAME_SCENE) if has_moved else relation


def _verify(source: IndexEntry, target: IndexEntry) -> InlierMatches | None:
    verified = verify(source, target)
    return verified if verified and verified.weight >= MIN_WEIGHT else None


def _spread(entry: IndexEntry, chosen: np.ndarray) -> float:
    """The area that some features span, as a share of what all do."""
    some, whole = (cv2.contourArea(cv2.convexHull(points)) for points in (entry.points[chosen], entry.points))
    return some / max(whole, 1)


def _judge(
    source: IndexEntry, target: IndexEntry, verified: InlierMatches, mirror: bool
) -> tuple[PairRelation | None, Masks]:
    """The verdict under one alignment, and the features that it does not explain."""
    if mirror:
        flip = np.array([[-1, 0, source.canvas[0] - 1], [0, 1, 0], [0, 0, 1]])
        verified = replace(verified, target_from_source=verified.target_from_source @ flip)
    spread = max(_spread(source, verified.source), _spread(target, verified.target))
    # A caption can take most features from its picture, but leaves it upright.
    needed = MIN_UPRIGHT_SPREAD if is_upright(verified.target_from_source, radians=0.05) else MIN_SPREAD
    if spread < needed or not 1 / MAX_ZOOM < zoom(verified.target_from_source, source) < MAX_ZOOM:
        return None, (np.ones(len(source), bool), np.ones(len(target), bool))

    affine, residual = affine_fit(source, target, verified)
    is_flat = residual < MAX_RESIDUAL and abs(np.linalg.det(affine)) > MAX_ZOOM**-2
    homography = affine if is_flat else verified.target_from_source
    found = agreement(source, target, homography, target.points[verified.target])
    is_exact = residual < EXACT_RESIDUAL and found.correlation > EXACT_CORRELATION
    edited = is_flat and is_edit(source, target, affine, is_exact)
    is_dense = spread > DENSE_SPREAD and len(verified.source) > DENSE_MATCHES * min(len(source), len(target))
    kind = _kind(found, edited, is_flat or is_upright(affine), is_dense)
    relation = PairRelation(kind, found.share, found.covered, homography, overlay=found.overlay) if kind else None
    return relation, found.unexplained


def _kind(found: PixelAgreement, edited: bool, could_be_overlay: bool, is_dense: bool) -> Kind | None:
    needed = OVERLAY_AGREEMENT if could_be_overlay else SCENE_AGREEMENT
    if could_be_overlay and found.background > PAPER:
        if found.conflict > PAPER_CONFLICT:
            return None
        needed = 0 if edited and is_dense else PAPER_AGREEMENT
    elif edited and is_dense and not found.conflict:
        needed = DENSE_AGREEMENT
    if found.share < needed:
        return None
    if edited and min(found.covered) >= MIN_CROP and max(found.covered) >= MIN_CONTAINED:
        return Kind.COPY
    return Kind.SAME_SCENE if min(found.covered) >= MIN_SCENE_OVERLAP else None
