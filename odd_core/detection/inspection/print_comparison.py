"""Where the print of a view and of the rectified photo agrees, and where it contradicts.

A hand or a shadow hides a part from the rim inwards. A look-alike differs between parts that agree.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from odd_core.detection.appearance import Appearance, average, halve, ramp
from odd_core.detection.inspection.rectification import Rectified
from odd_core.kernels import kernel

_BLURS = (0.7, 1.0, 1.4, 2.0)  # tried on the view in turn, until it is hardly sharper than the photo
_WINDOW, _PART = 5, 7  # in a map's pixels: the side of local statistics, and of a part that is judged alone
_DIFFERS, _AGREES, _EXACT = (0.6, 0.2), (0.45, 0.8), (0.75, 0.92)  # soft thresholds of correlation
_LEVEL = 0.02  # along an axis with less energy of unit gradients, there is nothing to disagree
_NOISE, _FAINT = 0.002, 0.02  # local variances of a standardised picture: none at all, and half-way to print


class PrintEvidence(NamedTuple):
    """Shares are of the interior."""

    corners: float  # the log of the area whose gradients agree in two directions: a straight edge agrees with any other
    exact_corners: float  # and of the area where they do so closely
    agreement: float  # the share of either picture's print that the other shows too
    exact_agreement: float
    best_agreement: float  # in the best small part
    lines_only: float  # the share that agrees across lines but not along them, as two pages of print do
    foreground_agreement: float  # within the hull of the nodes that are not on a backdrop
    texture: float  # how far both have print in the same places, whatever it is
    face: float  # the share that lies between the leftmost and the rightmost agreement
    contradiction: float  # the share where both have print, but not the same
    contradiction_on_face: float
    worst_contradiction: float  # in a small part between parts that agree exactly
    worst_difference: float  # likewise, of print that either lacks


class PrintMaps(NamedTuple):
    agrees: np.ndarray  # both show the same print
    differs: np.ndarray  # one shows print that the other lacks
    enclosed: np.ndarray  # between parts that agree
    face: np.ndarray


def compare_print(view: Appearance, photo: Rectified) -> tuple[PrintEvidence, PrintMaps]:
    extent, interior = view.extent * photo.visible, view.interior * photo.visible
    seen = _blur(cv2.cvtColor(photo.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), 0.6)
    expected, seen = (_standardised(each, interior) for each in (_as_blurred_as(view.gray, seen, view.mask), seen))
    correlation, own, other = _local_correlation(expected - _blur(expected, 3), seen - _blur(seen, 3))
    same, mismatch = ramp(correlation, *_AGREES), ramp(correlation, *_DIFFERS)
    agrees, exact = same * own * extent, ramp(correlation, *_EXACT) * own * extent
    either, contradicts = np.maximum(own, other), mismatch * own * other
    enclosed, tightly = _enclosed(agrees, 0.2, 0.6) * interior, _enclosed(exact, 0.3, 0.7) * interior
    corners, edges, worse_axis = _gradient_agreement(expected, seen)
    face = _face(agrees, view.interior) * interior
    evidence = PrintEvidence(
        corners=math.log1p(np.vdot(corners * np.maximum(edges, 0), extent) / _WINDOW**2),
        exact_corners=math.log1p(np.vdot(ramp(corners, 0.3, 0.6), extent) / _WINDOW**2),
        agreement=average(same, interior * either),
        exact_agreement=average(exact, interior * either),
        best_agreement=_peak(exact * interior, _WINDOW),
        lines_only=average(ramp(worse_axis, 0.6, 0.3) * ramp(correlation, 0.2, 0.5), face * either),
        foreground_agreement=average(same, view.foreground * either),
        texture=average(2 * own * other / (own * own + other * other + 0.05), interior),
        face=float(face.sum() / (interior.sum() + 1)),
        contradiction=average(contradicts, interior),
        contradiction_on_face=average(contradicts, face),
        worst_contradiction=_peak(contradicts * tightly, _PART),
        worst_difference=_peak(mismatch * either * enclosed, _PART),
    )
    return evidence, PrintMaps(agrees, mismatch * either * face, enclosed, face)


def _peak(values: np.ndarray, side: int) -> float:
    return float(cv2.blur(values, (side, side)).max())


def _blur(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def _as_blurred_as(gray: np.ndarray, other: np.ndarray, mask: np.ndarray) -> np.ndarray:
    def sharpness(pixels: np.ndarray) -> float:
        fine, coarse = cv2.Laplacian(pixels, -1), pixels - cv2.blur(pixels, (11, 11))
        return cv2.norm(fine, cv2.NORM_L2SQR, mask) / (cv2.norm(coarse, cv2.NORM_L2SQR, mask) + 1)

    wanted = 1.3 * sharpness(other)
    for sigma in _BLURS:
        if sharpness(blurred := _blur(gray, sigma)) < wanted:
            break
    return blurred


def _standardised(gray: np.ndarray, weights: np.ndarray) -> np.ndarray:
    mean, square = average(halve(gray), weights), average(halve(gray * gray), weights)
    return gray / math.sqrt(max(square - mean * mean, 0) + 25)


def _local_mean(pixels: np.ndarray) -> np.ndarray:
    return cv2.blur(halve(pixels), (_WINDOW, _WINDOW))


def _local_correlation(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maps of the normalised cross-correlation, and from 0 to 1 of how much print each picture has."""
    ab, aa, bb = map(_local_mean, (a * b, a * a, b * b))
    return ab / np.sqrt((aa + _NOISE) * (bb + _NOISE)), aa / (aa + _FAINT), bb / (bb + _FAINT)


def _gradient_agreement(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maps of how far unit gradients agree: in their weaker direction, in all, and along the worse of the axes."""
    (ax, ay), (bx, by) = _unit_gradients(a), _unit_gradients(b)
    xx, xy, yy = map(_local_mean, (ax * bx, ax * by + ay * bx, ay * by))
    axx, ayy, bxx, byy = (_local_mean(each * each) + _LEVEL for each in (ax, ay, bx, by))
    norm = np.sqrt((axx + ayy - 2 * _LEVEL) * (bxx + byy - 2 * _LEVEL) + 1e-6) + 0.05
    worse = np.minimum((xx + _LEVEL) / np.sqrt(axx * bxx), (yy + _LEVEL) / np.sqrt(ayy * byy))
    return np.maximum(xx + yy - cv2.magnitude(xx - yy, xy), 0) / norm, (xx + yy) / norm, worse


def _unit_gradients(gray: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y = cv2.Sobel(gray, -1, 1, 0, ksize=1), cv2.Sobel(gray, -1, 0, 1, ksize=1)
    length = np.sqrt(x * x + y * y + 0.05)
    return x / length, y / length


def _enclosed(agrees: np.ndarray, zero: float, one: float) -> np.ndarray:
    """How surely each pixel has agreeing print both above and below it, or to both sides."""
    firm = ramp(cv2.blur(agrees, (_WINDOW, _WINDOW)), zero, one)
    # Windows straddle the edge of whatever hides a part, so that strip says nothing.
    return cv2.erode(np.maximum(_between(firm, False), _between(firm, True)), np.ones((_WINDOW, _WINDOW), np.uint8))


def _face(agrees: np.ndarray, interior: np.ndarray) -> np.ndarray:
    """A weight for each column. Things turn about their upright axis, and then true copies differ in a side face."""
    columns = (cv2.blur(agrees, (1, 2 * _WINDOW - 1)) * interior**0.25).max(axis=0, keepdims=True)
    return _between(ramp(columns, 0.5, 0.8), True) + 0.03


@kernel
def _between(values: np.ndarray, across: bool) -> np.ndarray:
    """The lesser of the greatest values before and after each one, along its row or its column. None is negative."""
    (height, width), out = values.shape, np.empty(values.shape, np.float32)
    lines, length, line_step, step = (height, width, width, 1) if across else (width, height, 1, width)
    for line in range(lines):
        before = after = np.float32(0)
        for at in range(line * line_step, line * line_step + length * step, step):
            out.flat[at] = before = max(before, values.flat[at])
        for at in range(line * line_step + (length - 1) * step, line * line_step - 1, -step):
            after = max(after, values.flat[at])
            out.flat[at] = min(out.flat[at], after)
    return out
