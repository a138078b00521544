"""Colours as log ratios of their channels, which shading leaves alone. The network itself hardly sees colour.

The histogram of `detection.palette` sets an object apart from its surroundings. This one is better at telling it
from other things in other light.
"""

import cv2
import numpy as np

_SHADES, _HUES = 4, 12  # bins of brightness, and along each chroma
_BINS = _SHADES * _HUES * _HUES
_DARK = 10  # grey levels added to each channel, since the ratios of dark ones are noise
_HALF_SATURATED = 0.6  # the log ratio that gives a chroma of one half
_TOLERANCE = 3  # the factor by which a colour's share may differ between two pictures of one thing
_LOGS = np.log(np.arange(256, dtype=np.float32) + _DARK)
_SHADE_OF = (np.sqrt((np.arange(256) + _DARK) / (255 + _DARK)) * (_SHADES + 1) - 1).clip(0, _SHADES - 1).astype(int)
_ACROSS_SHADES, _ACROSS_HUES = (cv2.GaussianBlur(np.eye(n, dtype=np.float32), (3, 1), 0.55) for n in (_SHADES, _HUES))


def chromas(rgb: np.ndarray) -> np.ndarray:
    """float32 (..., 2): red-green and yellow-blue, between -1 and 1."""
    red, green, blue = np.moveaxis(_LOGS[rgb], -1, 0)
    ratios = np.stack([red - green, (red + green) / 2 - blue], axis=-1)
    return ratios / (abs(ratios) + _HALF_SATURATED)


def bins(rgb: np.ndarray) -> np.ndarray:
    """int (...): where each pixel counts in a histogram."""
    hues = ((chromas(rgb) + 1) * (_HUES / 2)).astype(int)
    return (_SHADE_OF[rgb.max(axis=-1)] * _HUES + hues[..., 0]) * _HUES + hues[..., 1]


def histogram(pixel_bins: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Smoothed, and summing to 1."""
    counts = np.bincount(pixel_bins.ravel(), None if weights is None else weights.ravel(), _BINS).astype(np.float32)
    smooth = _ACROSS_SHADES @ (_ACROSS_HUES @ counts.reshape(-1, _HUES, _HUES) @ _ACROSS_HUES).reshape(_SHADES, -1)
    return smooth.ravel() / smooth.sum()


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Bhattacharyya coefficient of two histograms, or of each pair from two stacks of them."""
    return np.sqrt(first) @ np.sqrt(second).T


def excess(first: np.ndarray, second: np.ndarray) -> float:
    """The share of the first histogram that the second does not account for."""
    return float(np.maximum(first - _TOLERANCE * second, 0).sum())
