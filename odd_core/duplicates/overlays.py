"""Tells a caption or a logo, laid over a copy, from something that changed in front of the camera.

One picture alone has an overlay's outline, and it is made of a few flat inks or lightens all that it covers.
"""

import cv2
import numpy as np

from odd_core.duplicates.changes import PixelChanges

MIN_OVERLAY_SPAN = 0.1  # Of the long side. A smaller mark may be a digit, a bird or a game piece.
MAX_OVERLAY_AREA = 0.4
MIN_OWN_OUTLINE, MIN_OWN_PART = 0.85, 0.6  # Of the whole, and of each line or mark.
CORE = 0.85  # Of the largest difference nearby.
MAX_STROKE = 0.2  # Of the span. What is thicker is a solid shape.
INKS, MIN_INKED = 3, 0.6
STROKE_TOLERANCE, SOLID_TOLERANCE = 24, 5
MIN_LIGHTENED = 0.97


def overlaid_one(changes: PixelChanges, pictures: tuple[np.ndarray, np.ndarray]) -> int | None:
    """Which picture, 0 or 1, is the other with a caption or a logo on it. None if the changes are anything else."""
    changed = changes.changed
    # On a page or a screen, more print is another page.
    if changes.is_graphic or changed.mean() > MAX_OVERLAY_AREA:
        return None
    side = max(changed.shape)
    gap = 2 * (side // 80) + 1  # Joins letters into lines.
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(changed, np.ones((gap, gap), np.uint8)))
    spans = stats[1:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) - gap
    if spans.max() < MIN_OVERLAY_SPAN * side:
        return None

    first, second = changes.matched
    difference = cv2.subtract(second, first, dtype=cv2.CV_32F)
    edges = [_edge_strength(picture) for picture in (first, second, difference)]
    near = cv2.morphologyEx(changed, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > 0
    votes, regions = edges[2][near] ** 2, labels[near]
    for_second = np.bincount(regions, votes * (edges[1] > edges[0])[near], count)[1:]
    totals = np.bincount(regions, votes + 1e-6, count)[1:]
    shares = for_second / totals
    owner = int(for_second.sum() > votes.sum() / 2)
    own = shares if owner else 1 - shares

    # The middles of strokes, which no edge has blended with what lies beneath.
    size = abs(difference).max(axis=2)
    cores = (changed > 0) & (size >= CORE * cv2.dilate(size, np.ones((3, 3), np.uint8)))
    if not cores.any():
        return None
    is_print = 2 * cv2.distanceTransform(changed, cv2.DIST_L2, 3).max() < MAX_STROKE * spans.max()
    lightened = ((difference[cores].sum(axis=1) > 0) == bool(owner)).mean()
    inked = _inked_share(pictures[owner][cores], STROKE_TOLERANCE if is_print else SOLID_TOLERANCE)
    is_translucent = is_print and lightened > MIN_LIGHTENED and np.median(own) > MIN_OWN_PART
    is_own = np.average(own, weights=totals) > MIN_OWN_OUTLINE and own.min() > MIN_OWN_PART
    return owner if is_translucent or (is_own and inked > MIN_INKED) else None


def _edge_strength(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    return red.astype(np.float32) + green + blue


def _inked_share(colours: np.ndarray, tolerance: int) -> float:
    """The share of the colours that are close to one of the commonest few."""
    sample = colours[:: len(colours) // 400 + 1].astype(np.int16)
    close = abs(sample[:, None] - sample).max(axis=2) <= tolerance
    left = np.ones(len(sample), bool)
    for _ in range(INKS):
        left &= ~close[close[:, left].sum(axis=1).argmax()]
    return float(1 - left.mean())
