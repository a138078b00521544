"""Which of two copies was made from the other, and which has more real detail, judged by their pixels."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from odd_core.duplicates.comparison import Traits
from odd_core.duplicates.compression import MIN_SHARPENING, amplification, detail_lead, grid_strength, unexplained_share
from odd_core.duplicates.photometry import busiest_window
from odd_core.duplicates.reading import Photo
from odd_core.duplicates.registration import corners, warped
from odd_core.geometry.homography import project

WINDOW = 512
SAME_SCALE = 1.02
MIN_WINDOW = 16
MIN_ENLARGEMENT, MIN_DETAIL_GAIN = 1.25, 1.2  # So many more pixels must bring so much more fine detail.
# Of `grid_strength`. Halving a picture puts its own grid where the smaller one's is, so that takes more.
INHERITED_GRID, ENLARGED_GRID = 0.05, 0.12
MIN_DETAIL_LEAD, MIN_TONED_LEAD = 0.15, 0.3
UNSMEARED = 0.55  # The share of a grid's strength that survives all but a blur.
MAX_UNEXPLAINED, MIN_UNEXPLAINED_GAP = 0.025, 0.01

Pair = tuple[Traits, Traits]
Windows = tuple[np.ndarray, np.ndarray]


class _Window(NamedTuple):
    """A detailed part of a picture that the other shows too."""

    own: np.ndarray
    other: Callable[[], np.ndarray]
    """Warps the other's pixels there."""


def trace_lineage(photos: tuple[Photo, Photo], traits: Pair, second_from_first: np.ndarray, is_toned: bool) -> Pair:
    """Add to two photos' traits, given the map between their full-size pixels, and whether their tones differ."""
    scale = np.sqrt(abs(np.linalg.det(second_from_first)))
    signs = [photo.header.camera_signs for photo in photos]
    if scale > SAME_SCALE or (scale > 1 / SAME_SCALE and signs[1] > signs[0]):
        return trace_lineage(photos[::-1], traits[::-1], np.linalg.inv(second_from_first), is_toned)[::-1]
    is_larger = bool(scale < 1 / SAME_SCALE and np.linalg.norm(second_from_first[:2, :2], 2) < SAME_SCALE)
    if signs[0] > signs[1]:  # This settles it, and spares decoding at full size.
        return _with(traits, 0, has_more_detail=is_larger)

    a, b = (photo.full_size() for photo in photos)
    on_a, on_b = _window(a, b, np.linalg.inv(second_from_first)), _window(b, a, second_from_first)
    if not (on_a and on_b):
        return _with(traits, 0, has_more_detail=is_larger)
    if is_larger:
        is_enlarged = _is_enlarged(on_a, on_b, 1 / scale, signs[1] > signs[0])
        return _with(traits, 0, has_more_detail=not is_enlarged, is_enlarged=is_enlarged)

    windows = (on_a.own, on_a.other()), (on_b.own, on_b.other())
    unexplained = [unexplained_share(*pair, photo.header.steps) for pair, photo in zip(windows, photos, strict=True)]
    if _share_a_grid(second_from_first):
        return _on_one_grid(photos, traits, windows[0], unexplained, is_toned)
    if min(unexplained) < MAX_UNEXPLAINED and np.ptp(unexplained) > MIN_UNEXPLAINED_GAP:
        return _with(traits, int(np.argmin(unexplained)), is_derived=True)
    lead = grid_strength(on_b.other()) - grid_strength(on_a.other())
    return _with(traits, int(lead < 0), is_derived=abs(lead) > INHERITED_GRID)


def _on_one_grid(
    photos: tuple[Photo, Photo], traits: Pair, windows: Windows, unexplained: list[float], is_toned: bool
) -> Pair:
    """Both bear the same blocks, so it is their coefficients that tell."""
    # Sharpening amplifies the detail that the blocks have. Blurring smears them, and compression deepens them.
    if not is_toned and abs(gain := np.log(amplification(*windows))) > np.log(MIN_SHARPENING):
        sharper = int(gain < 0)
        strength = grid_strength(windows[sharper])
        if UNSMEARED * strength < grid_strength(windows[1 - sharper]) < strength:
            return _with(traits, sharper, is_derived=True)

    lead, finer = detail_lead(*windows), _finer_one(photos)
    # Other codecs fill a JPEG's empty coefficients with errors of their own, which are no detail.
    is_real = photos[int(lead < 0)].header.steps is not None or finer == int(lead < 0)
    if is_real and abs(lead) > (MIN_TONED_LEAD if is_toned else MIN_DETAIL_LEAD):
        return _with(traits, int(lead < 0), is_less_compressed=True)
    if finer is None:  # Most changes of tone add contrast, which takes more bytes.
        return _with(traits, int(photos[1].file.size > photos[0].file.size), has_harsher_tones=is_toned)

    # The finer file is the better, unless it holds nothing but the other's blocks saved again.
    if photos[1 - finer].header.steps is None:
        holds_more = True
    elif photos[finer].header.steps is None:
        holds_more = grid_strength(windows[finer]) < UNSMEARED * grid_strength(windows[1 - finer])
    else:
        holds_more = not is_toned and unexplained[finer] > MAX_UNEXPLAINED
    return _with(traits, finer, is_less_compressed=holds_more, is_derived=not holds_more)


def _with(traits: Pair, side: int, **found: Any) -> Pair:
    changed = replace(traits[side], **found)
    return (traits[0], changed) if side else (changed, traits[1])


def _is_enlarged(on_larger: _Window, on_smaller: _Window, factor: float, is_suspect: bool) -> bool:
    """Whether the larger picture bears the smaller one's blocks, or resolves nothing more.

    A soft original resolves no more than its shrunken copy either. So that counts only where blocks could not have
    told, or where the headers already make the larger one suspect.
    """
    if grid_strength(on_smaller.other()) > (ENLARGED_GRID if factor > MIN_ENLARGEMENT else INHERITED_GRID):
        return True
    if factor <= MIN_ENLARGEMENT:
        return False
    if not is_suspect and (_has_grid(on_smaller.own) or _has_grid(on_larger.other())):
        return False
    return _fine_detail(on_larger.own) < MIN_DETAIL_GAIN * _fine_detail(on_larger.other())


def _has_grid(shades: np.ndarray) -> bool:
    return grid_strength(shades) > ENLARGED_GRID


def _finer_one(photos: tuple[Photo, Photo]) -> int | None:
    """Which is the more finely quantised. Formats other than JPEG do not say, so there it is the larger file."""
    a, b = (photo.header.steps for photo in photos)
    lead = photos[0].file.size - photos[1].file.size if a is None or b is None else b.sum() - a.sum()
    return int(lead < 0) if lead else None


def _window(own: np.ndarray, other: np.ndarray, own_from_other: np.ndarray) -> _Window | None:
    """None if the two have too little in common."""
    seen = project(own_from_other, corners(other.shape[::-1]))
    (left, top), (right, bottom) = 8 * (np.sort(seen, axis=0)[1:3].clip(0, own.shape[1::-1]) / 8).round().astype(int)
    if min(right - left, bottom - top) < MIN_WINDOW:
        return None
    rows, columns = busiest_window(own[top:bottom, left:right], WINDOW)
    window = own[top:bottom, left:right][rows, columns]
    shift = np.array([[1, 0, -left - columns.start], [0, 1, -top - rows.start], [0, 0, 1]])
    return _Window(window, cache(partial(warped, other, shift @ own_from_other, window.shape)))


def _share_a_grid(affine: np.ndarray) -> bool:
    """Whether the corners of blocks fall on corners of blocks."""
    mapped = project(affine, np.array([[0, 0], [800, 0], [0, 800]]) - 0.5) + 0.5
    return not (mapped.round() % 8).any()


def _fine_detail(shades: np.ndarray) -> float:
    return float(abs(cv2.Laplacian(shades, cv2.CV_32F)).mean() / (shades.std() + 1))
