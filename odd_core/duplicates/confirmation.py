"""Confirms a proposed copy on the two photos themselves. When in doubt, it is none."""

import cv2
import numpy as np

from odd_core.duplicates.changes import PixelChanges, find_changes
from odd_core.duplicates.comparison import Comparison, Traits, has_more_colour
from odd_core.duplicates.compression import MIN_SHARPENING, amplification, sign_disagreement
from odd_core.duplicates.lineage import trace_lineage
from odd_core.duplicates.overlays import overlaid_one
from odd_core.duplicates.photometry import BLUR_WINDOW, busiest_window, channel_range
from odd_core.duplicates.reading import Photo
from odd_core.duplicates.registration import Margin, Registration, grey, register
from odd_core.errors import OddError
from odd_core.geometry.homography import resizing
from odd_core.imaging.resizing import shrink
from odd_core.retrieval.indexing.packed_frames import CANVAS

COARSE_SIDE, COARSE_PIXELS = 640, 40  # So many changed pixels at this size are no artefact of shrinking.
MIN_BLUR = 1.4  # Pixels. Resizing, compression and sharpening make less of a difference.
BURNT, MIN_BURNT = 253, 0.01  # A grey level, and the share of the picture that an edit must have pushed beyond it.
MIN_LOSS, MIN_BURNT_LOSS = 3.0, 1.2  # Of `PixelChanges.loss`, without such highlights and with them.

# Two exposures from a tripod: one camera makes files of about one size from them, each with its own noise.
SAME_FILE_SIZE = 0.88
OWN_NOISE, OWN_NOISE_IF_EDITED = 0.012, 0.04  # The second after a caption or a change of hues.
UNCLIPPED = (6, 6, 6), (244, 244, 244)


def confirm(copy: Photo, kept: Photo, canvas_map: np.ndarray) -> Comparison | None:
    """Compare two photos, given the affine map between their entries' canvases."""
    first, second = copy.picture.rgb, kept.picture.rgb
    if copy.header.contradicts(kept.header) or _differ_at_coarse_scale(first, second, canvas_map):
        return None
    registered = _register(first, second, canvas_map)
    if registered is None or _have_own_views(registered):
        return None
    changes = find_changes(registered)
    overlaid = None
    if changes.changed.any() and (overlaid := overlaid_one(changes, registered.pictures)) is None:
        return None
    traits = [_traits(photo, side, registered, changes, overlaid) for side, photo in enumerate((copy, kept))]
    if not any(own.is_crisper for own in traits) and _have_own_noise(copy, kept, registered, changes):
        return None
    if not _later_pages_agree(copy, kept, canvas_map):
        return None

    sizes = [((photo.file.width, photo.file.height), photo.picture.rgb.shape[1::-1]) for photo in (copy, kept)]
    kept_from_copy = resizing(*sizes[1][::-1]) @ registered.second_from_first @ resizing(*sizes[0])
    a, b = trace_lineage((copy, kept), (traits[0], traits[1]), kept_from_copy, changes.is_recoloured)
    if (a.margin == Margin.SCENE and b.has_more_detail) or (b.margin == Margin.SCENE and a.has_more_detail):
        return None
    return Comparison(a, b, kept_from_copy[:2, :2], changes.is_recoloured, changes.colours_matter)


def _register(first: np.ndarray, second: np.ndarray, canvas_map: np.ndarray) -> Registration | None:
    """Register two pictures of any size, starting from the map between their canvases."""
    a, b = (
        resizing(np.multiply(rgb.shape[1::-1], CANVAS / max(rgb.shape[:2])), rgb.shape[1::-1])
        for rgb in (first, second)
    )
    return register(first, second, b @ canvas_map @ np.linalg.inv(a))


def _differ_at_coarse_scale(first: np.ndarray, second: np.ndarray, canvas_map: np.ndarray) -> bool:
    """Most look-alike screens and frames of a burst can be told apart at a fraction of the cost."""
    if min(max(first.shape), max(second.shape)) < 2 * COARSE_SIDE:
        return False
    first, second = shrink(first, COARSE_SIDE), shrink(second, COARSE_SIDE)
    registered = _register(first, second, canvas_map)
    if registered is None:
        return False
    if _have_own_views(registered):
        return True
    changes = find_changes(registered)
    return changes.is_graphic and changes.changed.sum() > COARSE_PIXELS


def _have_own_views(registered: Registration) -> bool:
    """Whether each shows something beyond the other's edges, or one is a collage that holds the other."""
    margins = set(registered.margins)
    return Margin.COLLAGE in margins or margins <= {Margin.SCENE, Margin.FRAME}


def _have_own_noise(first: Photo, second: Photo, registered: Registration, changes: PixelChanges) -> bool:
    a, b = first.picture.gray, second.picture.gray
    smaller, larger = sorted((first.file.size, second.file.size))
    # The darker frames of a bracket are smaller, but one camera quantises them alike.
    steps, other_steps = first.header.steps, second.header.steps
    is_bracket = changes.is_recoloured and steps is not None and bool((steps == other_steps).all())
    are_alike = a.shape == b.shape and first.header.format == second.header.format
    are_alike &= is_bracket or smaller > SAME_FILE_SIZE * larger
    if not are_alike or not np.array_equal(registered.second_from_first.round(), np.eye(3)):
        return False
    is_edited = changes.colours_matter or changes.changed.any()
    clipped = (cv2.inRange(first.picture.rgb, *UNCLIPPED) == 0) | (cv2.inRange(second.picture.rgb, *UNCLIPPED) == 0)
    return sign_disagreement(a, b, clipped) > (OWN_NOISE_IF_EDITED if is_edited else OWN_NOISE)


def _later_pages_agree(first: Photo, second: Photo, canvas_map: np.ndarray) -> bool:
    try:
        for a, b in zip(first.later_pages(), second.later_pages(), strict=True):
            if np.array_equal(a.rgb, b.rgb):
                continue
            registered = _register(a.rgb, b.rgb, canvas_map)
            if registered is None or _have_own_views(registered) or find_changes(registered).changed.any():
                return False
    except (OddError, OSError, ValueError, EOFError):  # A damaged page.
        return False
    return True


def _traits(photo: Photo, side: int, registered: Registration, changes: PixelChanges, overlaid: int | None) -> Traits:
    own, other = (registered.pictures[number][::4, ::4] for number in (side, 1 - side))
    shared = (registered.inside > changes.changed)[::4, ::4]
    own_burnt, other_burnt = (np.count_nonzero(channel_range(rgb)[0][shared] >= BURNT) for rgb in (own, other))
    loss = changes.loss if side else 1 / changes.loss
    has_lost_tones = loss > (MIN_BURNT_LOSS if own_burnt - other_burnt > MIN_BURNT * shared.sum() else MIN_LOSS)
    margin = registered.margins[side]
    return Traits(
        photo.file,
        # A screen is cropped along the edges of its panels.
        margin=Margin.SCENE if changes.is_graphic and margin == Margin.FRAME else margin,
        is_overlaid=overlaid == side,
        has_more_colour=has_more_colour(own, other),
        has_palette=photo.header.has_palette,
        has_transparency=photo.picture.alpha is not None,
        is_heic=photo.header.format == "HEIF",
        camera_signs=photo.header.camera_signs,
        has_lost_tones=changes.is_recoloured and has_lost_tones,
        is_blurred=(changes.blur if side else -changes.blur) >= MIN_BLUR,
        is_crisper=(-changes.blur if side else changes.blur) > 0 and _gain(changes, side) > MIN_SHARPENING,
    )


def _gain(changes: PixelChanges, side: int) -> float:
    own, other = (grey(changes.matched[number]) for number in (side, 1 - side))
    window = busiest_window(own, BLUR_WINDOW)
    return amplification(own[window], other[window])
