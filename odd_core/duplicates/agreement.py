"""How much of two aligned pictures is the same.

Matching features prove only that something is shared, which may be a watermark, a border or a letterhead. So the
pictures are laid over each other, and every place where either shows anything has a say.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from odd_core.duplicates.registration import grey
from odd_core.geometry.homography import project, resizing
from odd_core.retrieval.indexing.entry import IndexEntry

Masks = tuple[np.ndarray, np.ndarray]

WINDOW = (7, 7)  # Thumbnail pixels over which two pictures are correlated.
MIN_GRADIENT = 1.5  # Of the gradient, in grey levels a pixel. A window with less is blank.
NOISE = 0.2
MIN_CORRELATION = 0.6
MIN_DETAILED = 0.25  # Pictures that share less detail than this must also have the same colour where they are blank.
COLOUR_TOLERANCE = 16
BACKGROUND_SHADES = 6
CENTRE_SIGMA = 0.26  # Of the overlap. Borders, captions and watermarks keep to the edges, so the middle counts most.
CELLS = 6  # A side, for counting features.
MIN_EXPECTED = 12  # Cells around which fewer matches are to be expected can contradict nothing.
MIN_FOUND = 0.15  # Of those expected.


@dataclass(frozen=True)
class PixelAgreement:
    share: float
    """Of the places in the overlap where either picture shows anything, those where both show the same."""
    correlation: float
    """The median correlation in those places. Two shots from one spot agree everywhere a little; copies, fully."""
    conflict: float
    """Like `share`, the places where both are rich in features and none match."""
    background: float
    """The share of the overlap that has the commonest shade, as paper has."""
    overlay: float
    """The share that differs: positive if the source has more contrast there, as under a caption, else negative."""
    covered: tuple[float, float]
    """The shares of the source and of the target that lie in the overlap."""
    unexplained: Masks
    """Which of the source's and the target's features are not in a place where both show the same."""


def agreement(
    source: IndexEntry, target: IndexEntry, target_from_source: np.ndarray, matched: np.ndarray
) -> PixelAgreement:
    """Compare two pictures under a homography of their canvases. `matched` are the inliers' points in the target."""
    if zoom(target_from_source, source) > 1:  # Compare at the coarser picture's resolution.
        source_from_target = np.linalg.inv(target_from_source)
        back = _agreement(target, source, source_from_target, project(source_from_target, matched))
        return replace(back, overlay=-back.overlay, covered=back.covered[::-1], unexplained=back.unexplained[::-1])
    return _agreement(source, target, target_from_source, matched)


def zoom(target_from_source: np.ndarray, source: IndexEntry) -> float:
    """How much the homography enlarges the middle of the source."""
    depth = target_from_source[2] @ (*np.divide(source.canvas, 2), 1)
    return float(np.sqrt(abs(np.linalg.det(target_from_source) / depth**3)))


def _agreement(
    source: IndexEntry, target: IndexEntry, target_from_source: np.ndarray, matched: np.ndarray
) -> PixelAgreement:
    fine, coarse = source.pixels(), target.pixels()
    to_thumbnail = _thumbnail_from_canvas(target, coarse)
    warp = to_thumbnail @ target_from_source @ np.linalg.inv(_thumbnail_from_canvas(source, fine))
    inside = _footprint(warp, fine, coarse)
    covered = float(_footprint(np.linalg.inv(warp), coarse, fine).mean()), float(inside.mean())
    if inside.sum() < 4 * np.prod(WINDOW):
        return PixelAgreement(
            0.0, 0.0, 0.0, 0.0, 0.0, covered, (np.ones(len(source), bool), np.ones(len(target), bool))
        )

    fine = cv2.GaussianBlur(fine, (0, 0), 0.6 / max(zoom(target_from_source, source), 0.2))
    warped = cv2.warpPerspective(fine, warp, coarse.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    left, top, width, height = cv2.boundingRect(inside)
    box = np.s_[top : top + height, left : left + width]
    first, second = warped[box], cv2.GaussianBlur(coarse, (0, 0), 0.7)[box]
    weights = inside[box] * np.outer(_gaussian_window(height), _gaussian_window(width))

    detailed, correlation, contrast_ratio = _correlate(first, second)
    same = detailed & (correlation > MIN_CORRELATION)
    if (inside[box] * same).sum() < MIN_DETAILED * inside.sum():
        detailed |= cv2.absdiff(first, second).max(axis=2) > COLOUR_TOLERANCE
    to_box = np.diag([1 / width, 1 / height, 1]) @ _shift(0.5 - left, 0.5 - top) @ to_thumbnail
    places = project(to_box @ target_from_source, source.points), project(to_box, target.points)
    contradicted = _contradicted(*map(_count, (*places, project(to_box, matched))))
    contradicted = contradicted[np.ix_(np.arange(height) * CELLS // height, np.arange(width) * CELLS // width)]
    same &= ~contradicted
    total = max((weights * detailed).sum(), 1e-6)
    agreeing = correlation[same & (inside[box] > 0)]
    share = float((weights * same).sum() / total)
    mean_ratios = [
        np.average(contrast_ratio, weights=weights * places + 1e-9) for places in (correlation < MIN_CORRELATION, same)
    ]
    return PixelAgreement(
        share=share,
        overlay=math.copysign(1 - share, mean_ratios[0] - mean_ratios[1]),
        correlation=float(np.median(agreeing)) if len(agreeing) else 0.0,
        conflict=float((weights * (detailed & contradicted)).sum() / total),
        background=min(background_share(first), background_share(second)),
        covered=covered,
        unexplained=(_outside(same, places[0]), _outside(same, places[1])),
    )


def _correlate(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where either RGB picture has detail, how well it correlates, and the log of their contrasts' ratio.

    The gradients in x and y are correlated apart and the worse counts, since all lines of print agree in y.
    """
    a, b = _gradients(first), _gradients(second)
    aa, bb, ab = (cv2.blur(products, WINDOW) for products in (a * a, b * b, a * b))
    textured = np.maximum(aa, bb) > MIN_GRADIENT**2
    correlation = np.where(textured, ab / np.sqrt((aa + NOISE**2) * (bb + NOISE**2)), 1)
    contrast_ratio = np.log((aa[..., 0] + aa[..., 1] + 1) / (bb[..., 0] + bb[..., 1] + 1)) / 2
    return textured[..., 0] | textured[..., 1], np.minimum(correlation[..., 0], correlation[..., 1]), contrast_ratio


def background_share(rgb: np.ndarray) -> float:
    """The share of a picture that has the commonest shade, as paper has."""
    shades = np.bincount(grey(rgb).ravel())
    return float(np.convolve(shades, np.ones(BACKGROUND_SHADES)).max() / shades.sum())


def _gradients(rgb: np.ndarray) -> np.ndarray:
    return np.dstack(cv2.spatialGradient(grey(rgb))) / np.float32(8)


def _contradicted(in_source: np.ndarray, in_target: np.ndarray, matched: np.ndarray) -> np.ndarray:
    """Areas rich in features of which next to none match: two pages of print look alike in a thumbnail."""
    possible = np.minimum(in_source, in_target)
    rate = (matched**2).sum() / max((matched * possible).sum(), 1)  # As it is where there are matches.
    expected = min(rate, 1) * possible
    unmatched = matched <= MIN_FOUND * expected
    around = cv2.boxFilter(unmatched * expected, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return unmatched & (around >= MIN_EXPECTED)


def _count(places: np.ndarray) -> np.ndarray:
    """How many of the places, given as shares of the overlap's width and height, fall in each cell."""
    return np.bincount(_cells(places, CELLS, CELLS), minlength=CELLS**2 + 1)[:-1].reshape(CELLS, CELLS)


def _outside(mask: np.ndarray, places: np.ndarray) -> np.ndarray:
    return ~np.append(mask, False)[_cells(places, *mask.shape)]


def _cells(places: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The cells of a grid in reading order, with one more for all that is beyond it."""
    x, y = places.T
    within = (x >= 0) & (x < 1) & (y >= 0) & (y < 1)
    return np.where(within, np.floor(y * rows) * columns + np.floor(x * columns), rows * columns).astype(np.intp)


def _footprint(warp: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return cv2.warpPerspective(np.ones(source.shape[:2], np.uint8), warp, target.shape[1::-1], flags=cv2.INTER_NEAREST)


def _thumbnail_from_canvas(entry: IndexEntry, pixels: np.ndarray) -> np.ndarray:
    return resizing(entry.canvas, pixels.shape[1::-1])


def _shift(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])


def _gaussian_window(length: int) -> np.ndarray:
    return np.exp(-((np.linspace(-0.5, 0.5, length) / CENTRE_SIGMA) ** 2) / 2)
