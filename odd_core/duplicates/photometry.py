"""Undoes what an editor does to a whole picture: its colours, its tones and its sharpness."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from odd_core.duplicates.registration import grey

SAMPLES = 2000
SMOOTHING = (5, 5)  # Colours are fitted on local means, which blur and compression leave alone.
CURVE_KNOTS = np.linspace(0, 255, 17)
PRIOR_WEIGHT, REWEIGHTINGS = 0.02, 3
CLIPPED = 250
LUMA = np.array([0.299, 0.587, 0.114])
BLURS = (0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0)  # Pixels.
BLUR_WINDOW = 384
CAPTION_DIFFERENCE = 40  # Grey levels. Blurring a caption away would pass for a better fit.
MIN_HUED = 25  # Grey levels between a colour's channels. A warmer or cooler light turns the hue of a greyer one.
MAX_HUE_TURN, MAX_TURNED_SHARE = np.radians(20), 0.01

_HATS = (1 - abs(np.arange(256)[:, None] - CURVE_KNOTS) / CURVE_KNOTS[1]).clip(0)  # Each knot's share in each level.


@dataclass(frozen=True)
class ColourMap:
    """A mix of the channels, and then a curve for each. It has too few parameters to explain a local change away."""

    mix: np.ndarray
    """(3, 6), of R, G, B, their largest, their least, and 1. The extremes let it turn hues as editors do."""
    curves: np.ndarray
    """uint8 (256, 1, 3)"""
    error: float
    """In grey levels."""
    unexplained: float
    """The root mean square error, as a share of the target's spread."""

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        mixed = cv2.transform(rgb.astype(np.float32), self.mix[:, [0, 1, 2, 5]])
        high, low = channel_range(rgb)
        extremes = cv2.transform(cv2.merge([high, low, low]).astype(np.float32), self.mix[:, 3:] * (1, 1, 0))
        return cv2.LUT(cv2.add(mixed, extremes, dtype=cv2.CV_8U), self.curves)


def channel_range(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's largest and least channel. NumPy is slow to reduce so short an axis."""
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)


def sample_colours(pictures: tuple[np.ndarray, np.ndarray], inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours of two registered pictures at the same places, (n, 3) each."""
    step = max(1, int(np.sqrt(inside.size / SAMPLES / 16)))
    chosen = np.flatnonzero(inside[::step, ::step])
    first, second = (cv2.blur(rgb, SMOOTHING)[::step, ::step].reshape(-1, 3).take(chosen, axis=0) for rgb in pictures)
    # On a page or a screen, a plain sample would be nearly all paper.
    weights = sum(abs(channel - np.median(channel[::16])) for channel in first.T) + np.float64(10)
    drawn = np.searchsorted(weights.cumsum(), np.linspace(0, weights.sum(), SAMPLES, endpoint=False))
    return first[drawn].astype(float), second[drawn].astype(float)


def colour_error(first: np.ndarray, second: np.ndarray) -> float:
    """The mean difference between two samples of colours, in which a caption counts little."""
    return float(abs(first - second).clip(0, 30).mean())


def have_other_hues(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether anything in two samples has another hue, as a product has that is sold in several colours."""
    a, b = (colours @ np.exp(2j * np.pi * np.arange(3) / 3) for colours in (first, second))
    turned = (np.minimum(abs(a), abs(b)) > MIN_HUED) & (abs(np.angle(a * b.conj())) > MAX_HUE_TURN)
    turned &= np.maximum(first, second).max(axis=1) < CLIPPED  # Brightening turns a burnt orange to yellow.
    return bool(turned.mean() > MAX_TURNED_SHARE)


def fit_colours(source: np.ndarray, target: np.ndarray, keep_hues: bool) -> ColourMap:
    """Fit the map between two samples of colours. With `keep_hues`, it can change only tones and saturation."""
    terms = np.column_stack([source, *channel_range(source[:, None]), np.ones(len(source))])
    chroma, wanted = (colours - (colours @ LUMA)[:, None] for colours in (source, target))
    saturation = max(0, (chroma * wanted).sum() / ((chroma**2).sum() + 1))
    mixes = [np.eye(3, 6), np.pad(saturation * np.eye(3) + (1 - saturation) * LUMA, ((0, 0), (0, 3)))]
    if not keep_hues:
        weights = ((target < CLIPPED) & (target > 255 - CLIPPED)) + 1e-3
        mixes.append(_robust_fit(terms, np.arange(len(terms)), target.T.copy(), weights.T.copy(), np.eye(3, 6)))
    return min((_with_curves(mix, terms, target, keep_hues) for mix in mixes), key=lambda fit: fit.error)


def _with_curves(mix: np.ndarray, terms: np.ndarray, target: np.ndarray, is_one_curve: bool) -> ColourMap:
    mixed = (terms @ mix.T).clip(0, 255).round().astype(np.intp)
    given, wanted = (colours.T.copy().reshape(1 if is_one_curve else 3, -1) for colours in (mixed, target))
    knots = _robust_fit(_HATS, given, wanted, 1, CURVE_KNOTS)
    curves = np.broadcast_to(_HATS @ knots.T, (256, 3)).clip(0, 255).round()
    mapped = np.take_along_axis(curves, mixed, 0)
    unexplained = np.sqrt(((mapped - target).clip(-30, 30) ** 2).mean()) / (target.std(axis=0).mean() + 1)
    return ColourMap(mix, curves.astype(np.uint8, order="C")[:, None], colour_error(mapped, target), float(unexplained))


def blur_between(first: np.ndarray, second: np.ndarray) -> float:
    """The Gaussian blur that makes the first most like the second; negative if it is the second that needs it."""
    window = busiest_window(grey(first), BLUR_WINDOW)
    a, b = (grey(picture[window]).astype(np.float32) for picture in (first, second))

    nearby = cv2.dilate(cv2.blur(abs(a - b), (9, 9)), np.ones((9, 9), np.uint8))
    uncaptioned = nearby <= CAPTION_DIFFERENCE
    if 2 * np.count_nonzero(uncaptioned) <= nearby.size:
        uncaptioned |= nearby <= np.median(nearby)

    def residual(sigma: float) -> float:
        difference = blurred(a, sigma) - blurred(b, -sigma)
        return cv2.norm(difference, cv2.blur(difference, (15, 15)), cv2.NORM_L1, uncaptioned.view(np.uint8))

    best, least = 0.0, residual(0)
    for sign in (1, -1):
        for sigma in BLURS:
            if (error := residual(sign * sigma)) >= least:
                break
            best, least = sign * sigma, error
    return best


def blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma) if sigma > 0 else picture


def busiest_window(shades: np.ndarray, side: int) -> tuple[slice, slice]:
    """A square of `side` pixels at most, with much detail. It starts on JPEG's grid of blocks."""
    coarse = cv2.convertScaleAbs(cv2.Laplacian(shades[::8, ::8], cv2.CV_16S)).clip(0, 32)
    rows, columns = (min(side // 8, length) for length in coarse.shape)
    busy = cv2.boxFilter(coarse, cv2.CV_32F, (columns, rows), anchor=(0, 0))
    x, y = cv2.minMaxLoc(busy[: coarse.shape[0] - rows + 1, : coarse.shape[1] - columns + 1])[3]
    return np.s_[8 * y : 8 * y + side, 8 * x : 8 * x + side]


def _robust_fit(
    terms: np.ndarray, rows: np.ndarray, wanted: np.ndarray, weights: np.ndarray | float, unchanged: np.ndarray
) -> np.ndarray:
    """Least squares, reweighted so that a caption has no say. What the data leave open stays `unchanged`.

    Each channel's solution (channels, k) takes `terms[rows]` to `wanted` (channels, n). The weights of samples that
    share a row are added up first, so that a curve is fitted to 256 levels and not to every sample.
    """
    shape, middle = (len(wanted), len(terms)), wanted.shape[1] // 2
    slots = rows + len(terms) * np.arange(len(wanted))[:, None]
    prior = PRIOR_WEIGHT * np.eye(terms.shape[1])

    def solve(sample_weights: np.ndarray) -> np.ndarray:
        totals, sums = (
            np.bincount(slots.ravel(), values.ravel(), math.prod(shape)).reshape(shape)
            for values in (sample_weights, sample_weights * wanted)
        )
        normal = (terms.T * totals[:, None]) @ terms + prior
        return np.linalg.solve(normal, (sums @ terms + unchanged @ prior)[..., None])[..., 0]

    solution = solve(np.broadcast_to(weights, wanted.shape))
    for _ in range(REWEIGHTINGS):
        errors = abs((solution @ terms.T).take(slots) - wanted)
        median = np.partition(errors, middle)[:, middle, None]
        solution = solve(weights / (1 + (errors / (3 * median + 2)) ** 2) ** 2)
    return solution
