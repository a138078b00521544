"""Where two registered pictures differ by more than editing and compression explain."""

from dataclasses import dataclass

import cv2
import numpy as np

from odd_core.duplicates.agreement import background_share
from odd_core.duplicates.photometry import (
    blur_between,
    blurred,
    colour_error,
    fit_colours,
    have_other_hues,
    sample_colours,
)
from odd_core.duplicates.registration import Registration, grey

GRAPHIC_BACKGROUND = 0.5  # With this much of one shade, a picture is a page, a screen or a drawing.

# A difference counts if it passes both a floor and a multiple of the pair's own noise at that contrast.
PRINT_SIGMA, LUMA_SIGMA, CHROMA_SIGMA = 0.8, 1.2, 3.0  # Pixels of smoothing. JPEG smears colours most.
LUMA_FLOOR, CHROMA_FLOOR = 10.0, 12.0
NOISE_QUANTILES, NOISE_MULTIPLES = (0.68, 0.98), (12, 3)  # The lower product counts.
MAX_NOISE, MAX_NOISE_SHARE = 16, 0.2  # Or else many changes would pass for noise.
EDITED_FLOOR = 1.6  # Times as high, after a change of colours or sharpness, which is undone only roughly.
CONTRAST_SHARE = 0.04
CONTRAST_BINS = np.array([0, 6, 12, 24, 48, 96, 160, 256])
MIN_CHANGED_PIXELS = 3
RINGING = 15  # Pixels across which JPEG spreads the errors of an edge.

# Compression leaves many peaks of about one height, and a changed digit leaves one that stands out from them.
ISOLATED_PEAKS, PEAK_RADIUS = 3, 10
MIN_PEAK, MIN_EDITED_PEAK = 0.7, 1.8  # Times the limit there.
MIN_PROMINENCE = 2.1  # Times the next peak after the isolated ones.

SAME_COLOURS = 1.5  # Grey levels.
MIN_COLOUR_GAIN = 1.3  # A colour map that fits no better than this has met only compression.
LOCAL_WINDOW = (25, 25)  # Filters vary their effect over a picture, but hardly within this.
MAX_LOCAL_GAIN = 1.6


@dataclass(frozen=True)
class PixelChanges:
    """The two pictures after one has been given the other's colours and the sharper one has been blurred."""

    matched: tuple[np.ndarray, np.ndarray]
    changed: np.ndarray
    """uint8; 1 where they still differ."""
    blur: float
    """How much softer the second was, as a Gaussian's sigma; negative if the first was the softer."""
    is_graphic: bool
    is_recoloured: bool
    colours_matter: bool
    """The other colours may carry meaning: they are those of a page or a screen, or other hues."""
    loss: float
    """How much worse the second's colours predict the first's than the reverse, as a ratio."""


def find_changes(registered: Registration) -> PixelChanges:
    (first, second), inside = registered.pictures, registered.inside
    is_graphic = all(background_share(rgb[::2, ::2]) > GRAPHIC_BACKGROUND for rgb in (first, second))
    colours = sample_colours(registered.pictures, inside)
    is_recoloured, loss = False, 1.0
    if (error := colour_error(*colours)) > SAME_COLOURS:
        # Grey cannot be mapped to colour, nor burnt highlights to detail, so the map goes whichever way fits better.
        forth, back = fit_colours(*colours, is_graphic), fit_colours(*colours[::-1], is_graphic)
        loss = (back.unexplained + 1e-3) / (forth.unexplained + 1e-3)
        if is_recoloured := error > SAME_COLOURS + MIN_COLOUR_GAIN * min(forth.error, back.error):
            first, second = (forth(first), second) if loss >= 1 else (first, back(second))
    blur = blur_between(first, second)
    a, b = blurred(first, blur), blurred(second, -blur)
    if abs(blur) > 1:  # The blur mixed in what lay beyond the overlap.
        inside = cv2.erode(inside, np.ones((int(3 * abs(blur)),) * 2, np.uint8), borderValue=0)
    is_edited = is_recoloured or (abs(blur) > 0.5 and not is_graphic)
    changed = _changed(a, b, inside, is_graphic, is_edited)
    if not changed.any():
        changed = _isolated_peak(grey(a), grey(b), inside, is_edited)
    colours_matter = is_recoloured and (is_graphic or have_other_hues(*colours))
    return PixelChanges((first, second), changed, blur, is_graphic, is_recoloured, colours_matter, loss)


def _changed(
    first: np.ndarray, second: np.ndarray, inside: np.ndarray, is_graphic: bool, is_edited: bool
) -> np.ndarray:
    channels = zip(*(cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)) for rgb in (first, second)), strict=True)
    settings = (PRINT_SIGMA if is_graphic else LUMA_SIGMA, LUMA_FLOOR), *[(CHROMA_SIGMA, CHROMA_FLOOR)] * 2
    changed, certain = np.zeros_like(inside), np.zeros_like(inside)
    for (a, b), (sigma, floor) in zip(channels, settings, strict=True):
        floor *= EDITED_FLOOR if is_edited else 1
        if cv2.norm(a, b, cv2.NORM_INF, inside) < floor:  # Smoothing can only lower it.
            continue
        residual = abs(blurred(cv2.subtract(a, b, dtype=cv2.CV_32F) * inside, sigma))
        if residual.max() < floor:
            continue
        limits = _limits(a, b, residual, inside, floor)
        changed |= (outliers := residual > limits)
        if is_edited and not is_graphic and outliers.any():
            outliers &= abs(blurred(_local_residual(a, b) * inside, sigma)) > limits
        certain |= outliers
    if not certain.any():
        return certain
    count, labels = cv2.connectedComponents(changed)
    is_confirmed = np.bincount(labels[certain > 0], minlength=count) >= MIN_CHANGED_PIXELS
    return is_confirmed.take(labels.astype(np.intp)) & inside


def _isolated_peak(first: np.ndarray, second: np.ndarray, inside: np.ndarray, is_edited: bool) -> np.ndarray:
    """Marks the largest difference, however small or faint, if all but a few others are far smaller."""
    marked, least = np.zeros_like(inside), MIN_EDITED_PEAK if is_edited else MIN_PEAK
    inside = cv2.erode(inside, np.ones((3, 3), np.uint8), borderValue=0)  # Smoothing counts the outermost pixels twice.
    residual = abs(blurred(cv2.subtract(first, second, dtype=cv2.CV_32F) * inside, PRINT_SIGMA))
    if residual.max() < least * LUMA_FLOOR:
        return marked
    heights = residual / _limits(first, second, residual, inside, LUMA_FLOOR)
    _, highest, _, (x, y) = cv2.minMaxLoc(heights)
    for _ in range(ISOLATED_PEAKS):
        cv2.circle(heights, cv2.minMaxLoc(heights)[3], PEAK_RADIUS, 0, cv2.FILLED)
    marked[y, x] = highest > max(least, MIN_PROMINENCE * heights.max())
    return marked


def _limits(
    first: np.ndarray, second: np.ndarray, residual: np.ndarray, inside: np.ndarray, floor: float
) -> np.ndarray:
    """The residual to allow at each pixel. Errors of compression and resampling grow with the contrast nearby."""
    window = np.ones((RINGING, RINGING), np.uint8)
    contrast = cv2.min(*(cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, window) for shades in (first, second)))
    sampled = inside[::3, ::3] > 0
    bins, errors = np.digitize(contrast[::3, ::3][sampled], CONTRAST_BINS) - 1, residual[::3, ::3][sampled]
    levels = [errors[bins == number] for number in range(len(CONTRAST_BINS) - 1)]
    quantiles = np.array([np.quantile(level, NOISE_QUANTILES) if len(level) > 100 else (0, 0) for level in levels])
    noise = np.maximum.accumulate((quantiles * NOISE_MULTIPLES).min(axis=1))
    shades = np.arange(256)
    limits = np.interp(shades, (CONTRAST_BINS[:-1] + CONTRAST_BINS[1:]) / 2, noise)
    limits = np.minimum(limits, MAX_NOISE + MAX_NOISE_SHARE * shades)
    return cv2.LUT(contrast, np.hypot(limits, floor + CONTRAST_SHARE * shades).astype(np.float32))


def _local_residual(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """What is left of the difference after a gain and an offset of each pixel's own, as in a guided filter."""
    a, b = first.astype(np.float32), second.astype(np.float32)
    mean_a, mean_b, aa, ab = (cv2.blur(values, LOCAL_WINDOW) for values in (a, b, a * a, a * b))
    gain = ((ab - mean_a * mean_b + 1) / (aa - mean_a**2 + 1)).clip(1 / MAX_LOCAL_GAIN, MAX_LOCAL_GAIN)
    return b - mean_b - gain * (a - mean_a)
