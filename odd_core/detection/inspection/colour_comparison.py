"""Where the colours of a view and of the rectified photo differ, once the light's colour is taken out."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from odd_core.detection.appearance import Appearance, average, halve, ramp
from odd_core.detection.inspection.print_comparison import PrintMaps
from odd_core.detection.inspection.rectification import Rectified
from odd_core.kernels import kernel

_DARK = 60  # added to the brightness that chroma is divided by: the hue of a dark pixel is mostly noise
# Light may be much cooler or warmer than a reference's, but hardly greener or more purple. In logs of a channel's gain.
_COOLEST, _WARMEST, _GREENEST = -0.35, 0.55, 0.1
_BALANCE_ROUNDS = 3
_EVEN = 4e-4  # a variance of chroma that is no pattern
_NEARBY = 6  # cells of the coarser grid: a fifth of the view
# Soft thresholds: of saturation, of the cosine between two hues, and two of the distance between coordinates.
_SATURATED, _OTHER_HUE, _CHANGED, _MISSING = (0.06, 0.2), (0.93, 0.6), (0.2, 0.5), (0.1, 0.35)


class Chroma(NamedTuple):
    red: np.ndarray  # against green
    yellow: np.ndarray  # against blue
    saturation: np.ndarray
    brightness: np.ndarray

    @classmethod
    def of(cls, rgb: np.ndarray) -> "Chroma":
        brightness = rgb[0] + rgb[1] + rgb[2] + _DARK
        red, yellow = (rgb[0] - rgb[1]) / brightness, (0.5 * (rgb[0] + rgb[1]) - rgb[2]) / brightness
        return cls(red, yellow, cv2.magnitude(red, yellow), brightness)

    def distance(self, other: "Chroma") -> np.ndarray:
        return cv2.magnitude(self.red - other.red, self.yellow - other.yellow)

    def coordinates(self) -> np.ndarray:
        """float32 (3, h / 2, w / 2), in which hue counts most and brightness least."""
        damped = self.saturation + 0.15
        return np.stack(
            [halve(each) for each in (self.red / damped, self.yellow / damped, np.log(self.brightness) / 4)]
        )


class ColourEvidence(NamedTuple):
    """All but the first are shares of the interior, or their roots where a small part matters."""

    correlation: float = 0  # of chroma
    missing: float = 0  # the view's colour is nowhere near in the photo
    missing_on_face: float = 0
    changed: float = 0  # another colour in the same place
    changed_on_print: float = 0  # where the print agrees, which nothing in front can explain
    changed_between: float = 0  # and between parts that agree
    other_hue: float = 0  # where the print agrees


def compare_colours(view: Appearance, photo: Rectified, maps: PrintMaps) -> tuple[ColourEvidence, np.ndarray]:
    """Also returns a map of where the colours have changed."""
    interior = view.interior * photo.visible
    expected, seen = _white_balanced(_planes(view.rgb), _planes(photo.rgb), maps.agrees + 0.1 * interior + 1e-6)
    strong = ramp(expected.saturation, *_SATURATED) * ramp(seen.saturation, *_SATURATED)
    cosine = (expected.red * seen.red + expected.yellow * seen.yellow) / (expected.saturation * seen.saturation + 1e-3)
    # On a coarser grid, and looking around each place, so that a slight misalignment makes no difference.
    a, b, coarse = expected.coordinates(), seen.coordinates(), halve(interior)
    changed = ramp(np.maximum(_distance_to_nearby(a[:2], b[:2], 1), _distance_to_nearby(b[:2], a[:2], 1)), *_CHANGED)
    missing = ramp(_distance_to_nearby(a, b, _NEARBY), *_MISSING)
    evidence = ColourEvidence(
        correlation=_correlation(expected, seen, interior),
        missing=average(missing, coarse),
        missing_on_face=average(missing, halve(maps.face)),
        changed=average(changed, coarse),
        changed_on_print=average(changed, halve(maps.agrees) * coarse + 1e-3),
        changed_between=math.sqrt(average(changed * halve(maps.enclosed), coarse)),
        other_hue=math.sqrt(average(ramp(cosine, *_OTHER_HUE) * strong, maps.agrees + 1e-3)),
    )
    return evidence, cv2.resize(changed, interior.shape[::-1]) * maps.face


def _correlation(a: Chroma, b: Chroma, weights: np.ndarray) -> float:
    ar, ay, br, by = (plane - average(plane, weights) for plane in (a.red, a.yellow, b.red, b.yellow))
    variances = average(ar * ar + ay * ay, weights) + _EVEN, average(br * br + by * by, weights) + _EVEN
    return average(ar * br + ay * by, weights) / math.sqrt(variances[0] * variances[1])


def _planes(rgb: np.ndarray) -> np.ndarray:
    return np.stack(cv2.split(cv2.blur(halve(rgb).astype(np.float32), (3, 3))))


def _white_balanced(expected_rgb: np.ndarray, seen_rgb: np.ndarray, trusted: np.ndarray) -> tuple[Chroma, Chroma]:
    """A gain for each of the photo's channels, by reweighted means that come to rest on light, neutral pixels."""
    expected, weights = Chroma.of(expected_rgb), trusted
    neutral = trusted * expected.brightness**2 / (1 + (expected.saturation / 0.2) ** 2)
    for _ in range(_BALANCE_ROUNDS):
        own, other = (each.reshape(3, -1) @ (weights.ravel() / weights.sum()) + 1 for each in (expected_rgb, seen_rgb))
        red, green, blue = np.log(other / own).tolist()
        exposure = (red + green + blue) / 3
        warmth = min(max((red - blue) / 2, _COOLEST), _WARMEST)
        tint = min(max(green - exposure, -_GREENEST), _GREENEST)
        gains = np.exp(np.array([warmth - tint / 2, tint, -warmth - tint / 2], np.float32) + exposure)
        seen = Chroma.of(seen_rgb / gains[:, None, None])
        weights = neutral / (1 + (expected.distance(seen) / 0.05) ** 2)
    return expected, seen


@kernel
def _distance_to_nearby(a: np.ndarray, b: np.ndarray, radius: int) -> np.ndarray:
    """For each pixel of float32 (channels, h, w) `a`, the distance to the most similar of `b` within `radius`."""
    channels, height, width = a.shape
    least, squares = np.full((height, width), 1e9, np.float32), np.empty(width, np.float32)
    for y in range(height):
        for row in range(max(y - radius, 0), min(y + radius + 1, height)):
            for shift in range(-radius, radius + 1):
                first, end = max(-shift, 0), min(width - shift, width)
                squares[:] = 0
                for channel in range(channels):
                    own, other = a[channel, y, first:], b[channel, row, first + shift :]
                    for x in range(end - first):
                        squares[x] += (own[x] - other[x]) ** 2
                for x in range(end - first):
                    least[y, first + x] = min(least[y, first + x], squares[x])
    return np.sqrt(least)
