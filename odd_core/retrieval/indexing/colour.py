"""Colour histograms, which tell apart what grey features cannot, and say something of pictures that have none."""

import cv2
import numpy as np

HUES, SATURATIONS, VALUES = 14, 4, 2
GREYS = 16
COLOUR_BINS = HUES * SATURATIONS * VALUES + GREYS
GREY_CHROMA = 10  # Of 255. Below this, a pixel's hue is noise.
SIDE = 64

_OFFSETS = np.linspace(-1, 1, SIDE)
# What a photo is of tends to be in its middle, and the table or the wall around it.
_CENTRE_WEIGHTS = np.exp(-(_OFFSETS[:, None] ** 2 + _OFFSETS**2) / (2 * 0.4**2)).ravel()


def colours_of(rgb: np.ndarray) -> np.ndarray:
    """Return the square roots of a picture's histogram, as a uint8 vector of length 255."""
    small = cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)
    hue, saturation, value = cv2.cvtColor(small, cv2.COLOR_RGB2HSV_FULL).reshape(-1, 3).T.astype(np.int32)
    coloured = ((hue * HUES >> 8) * SATURATIONS + (saturation * SATURATIONS >> 8)) * VALUES + (value * VALUES >> 8)
    bins = np.where(saturation * value < GREY_CHROMA * 255, value * GREYS >> 8, GREYS + coloured)
    histogram = np.bincount(bins, _CENTRE_WEIGHTS, COLOUR_BINS)
    return np.round(255 * np.sqrt(histogram / histogram.sum())).astype(np.uint8)


def colour_similarity(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The Bhattacharyya coefficient, from 0 to 1, of one histogram with each of `others`."""
    return np.minimum(np.einsum("ij,j", others, colours, dtype=np.int32) / np.float32(255**2), 1, dtype=np.float32)


def is_grey(colours: np.ndarray) -> bool:
    return not colours[GREYS:].any()
