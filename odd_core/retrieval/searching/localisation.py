"""Where a query lies in an entry, and what that entry can add to the query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from odd_core.geometry.homography import linearise, project
from odd_core.geometry.polygons import clip_to_frame, contains, rectangle
from odd_core.retrieval.indexing.entry import IndexEntry
from odd_core.retrieval.searching.matching import InlierMatches, verify
from odd_core.retrieval.searching.query import Query

VERIFIED_WEIGHT = 8.0  # Unrelated photos reach 2, and 5 once in a thousand pairs.
# A few printed letters can pass that bar. So a mere detail must pass this one, and so must a hit that expands the
# query, or one mistake would bring in all its own copies.
SURE_WEIGHT = 13.0
DOUBTFUL_WEIGHT = 6.0  # From here on, an alignment is more than chance.
REACH = 2  # How many sigmas around its centre a feature vouches for.
DETAIL_COVERAGE = 0.15  # Matches that span less of the query than this show only a detail of it.
WHOLE_COVERAGE = 0.5  # Without a box, a query may be half background: below this, only what matched is outlined.
MOST_STRETCH = 8.0  # No usable view of a thing is squeezed more than this.
EXPANDING_HITS = 8
ADDED_FEATURES = 1000


@dataclass(frozen=True)
class Localisation:
    """The best alignment of a query with an entry. It has an `outline`, on the entry's canvas, only if verified."""

    entry: IndexEntry
    alignment: InlierMatches | None = None
    outline: np.ndarray | None = None
    is_whole: bool = False
    """Whether the outline is that of all the query, and not just of the part that matched."""

    @property
    def is_verified(self) -> bool:
        return self.outline is not None

    @property
    def is_sure(self) -> bool:
        return self.weight >= SURE_WEIGHT

    @property
    def is_doubtful(self) -> bool:
        """Whether there is too much evidence to dismiss, and too little to be sure."""
        return self.alignment is not None and self.alignment.weight >= DOUBTFUL_WEIGHT and not self.is_sure

    @property
    def weight(self) -> float:
        """The evidence of the geometry. A rejected alignment counts as a chance one, however heavy."""
        weight = self.alignment.weight if self.alignment else 0.0
        return weight if self.is_verified or weight < VERIFIED_WEIGHT else VERIFIED_WEIGHT / 2


def localise(query: Query, entry: IndexEntry) -> Localisation:
    alignment = verify(query.entry, entry)
    if alignment is None or alignment.weight < VERIFIED_WEIGHT:
        return Localisation(entry, alignment)
    part, coverage = _matched_part(query, alignment.source)
    if coverage < DETAIL_COVERAGE and alignment.weight < SURE_WEIGHT:
        return Localisation(entry, alignment)
    photo_from_query = alignment.target_from_source
    is_whole = coverage >= (DETAIL_COVERAGE if query.is_box else WHOLE_COVERAGE)
    for region in [query.outline, part] if is_whole else [part]:
        if _is_view(photo_from_query, region):
            outline = clip_to_frame(project(photo_from_query, region), entry.canvas)
            return Localisation(entry, alignment, outline, is_whole=region is query.outline)
    return Localisation(entry, alignment)


def expand(query: Query, candidates: Sequence[Localisation]) -> Query | None:
    """Add the features that verified hits have where they matched, carried into the query (Chum et al., 2007)."""
    hits = sorted((place for place in candidates if place.is_sure), key=lambda hit: -hit.weight)
    added = [_unmatched(hit.entry, hit.alignment) for hit in hits[:EXPANDING_HITS] if hit.alignment]
    if not sum(map(len, added)):
        return None
    parts = [query.entry, *(part[: ADDED_FEATURES // len(added)] for part in added)]
    signatures, points, frames = map(
        np.concatenate, zip(*((p.signatures, p.points, p.frames) for p in parts), strict=True)
    )
    return replace(query, entry=replace(query.entry, signatures=signatures, points=points, frames=frames))


def _unmatched(entry: IndexEntry, alignment: InlierMatches) -> IndexEntry:
    """An entry's features between the matched ones, on the query's canvas. Those beyond may be of anything."""
    inside = contains(cv2.convexHull(entry.points[alignment.target])[:, 0], entry.points)
    inside[alignment.target] = False
    added = entry[inside]
    points, jacobians = linearise(np.linalg.inv(alignment.target_from_source), added.points)
    return replace(added, points=points.astype(np.float32), frames=(jacobians @ added.frames).astype(np.float32))


def _matched_part(query: Query, matched: np.ndarray) -> tuple[np.ndarray, float]:
    """The rectangle around some of a query's features, and the share of the query that it covers."""
    points, reach = query.entry.points[matched], REACH * np.linalg.norm(query.entry.frames[matched], axis=2)
    near, far = query.outline[0], query.outline[2]
    part = rectangle((points - reach).min(axis=0).clip(near, far), (points + reach).max(axis=0).clip(near, far))
    return part, (part[2] - part[0]).prod() / (far - near).prod()


def _is_view(homography: np.ndarray, corners: np.ndarray) -> bool:
    """Whether a camera could see a flat thing with these corners so: from its front, and not edge on."""
    jacobians = linearise(homography, corners)[1]
    if not (np.isfinite(jacobians).all() and (np.linalg.det(jacobians) > 0).all()):
        return False
    stretches = np.linalg.svd(jacobians, compute_uv=False)
    return bool(stretches.max() < MOST_STRETCH * stretches.min())
