"""Fitting a drawing to a photo's edges, as an active contour that may bend only by a quadratic warp."""

from typing import NamedTuple

import cv2
import numpy as np

from odd_core.detection.shapes.drawings import Drawing, beside, sample

_OFFSETS = np.arange(-4, 4.1, 0.5, dtype=np.float32)[:, None]  # along a point's normal, where its edge is sought
_REACHES = 4, 2.5, 2  # the deviation of the offsets that each round expects
_STIFFNESS = np.diag(np.tile([0.1, 0.3, 0.3, 2, 2, 2], 2))  # for each monomial, across and down
_HOPELESS = 0.44  # the mean agreement at which a fit is given up. It ends most proposals, and almost no true one.


class Fit(NamedTuple):
    """Arrays have a value for each of the drawing's points, unless they say otherwise."""

    warp: np.ndarray  # complex (6,): the displacement by each monomial
    points: np.ndarray  # complex: where the warp takes them
    offsets: np.ndarray  # from there to their edges
    agreement: np.ndarray  # from 0 to 1: how well an edge's direction and strength suit the line
    strength: float  # the median gradient across the lines
    tones: np.ndarray  # (2, 3): the colours on either side of the anchor
    gray: np.ndarray  # the patch along the axis between them, so that any colours give the drawing's polarity
    gradients: np.ndarray  # float32 (h, w, 2), of `gray`


def fit_drawing(drawing: Drawing, anchor_line: int, patch: np.ndarray) -> Fit | None:
    """`patch` is float32 RGB, with the anchor in its place. None if the lines have too few edges near them."""
    points, normals, on_anchor = drawing.points, drawing.normals, drawing.lines == anchor_line
    tones = beside(patch, points[on_anchor], normals[on_anchor]).mean(axis=1)
    axis = tones[:1] - tones[1:]
    gray = cv2.transform(patch, axis / (np.linalg.norm(axis) + 1e-3))
    gradients = cv2.merge([cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1)])

    monomials, warp = drawing.monomials(points), np.zeros(6, complex)
    for reach in _REACHES:
        across = gradients_at(gradients, points + _OFFSETS * normals) * normals.conj()
        best = (across.real * np.exp(-0.5 * (_OFFSETS / reach) ** 2)).argmax(axis=0)
        offsets, edges = _OFFSETS[best, 0], across[best, np.arange(len(points))]
        strengths = np.maximum(edges.real, 0)
        strength = float(np.sort(strengths)[len(points) // 2]) + 1
        agreement = (strengths / (abs(edges) + 0.1 * strength)) ** 4 * np.minimum(2 * strengths / strength, 1)
        if agreement.mean() < _HOPELESS:
            return None
        # Only the distance along its normal constrains a point.
        jacobian = np.hstack([monomials * normals.real[:, None], monomials * normals.imag[:, None]])
        weighted = jacobian.T * (np.minimum(strengths / strength, 1) / (1 + (offsets / reach) ** 2))
        wanted = offsets + ((points - drawing.points) * normals.conj()).real
        solution = np.linalg.solve(weighted @ jacobian + _STIFFNESS, weighted @ wanted)
        warp = solution[:6] + 1j * solution[6:]
        points = drawing.points + monomials @ warp
    return Fit(warp, points, offsets, agreement, strength, tones, gray, gradients)


def gradients_at(gradients: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Complex, as the (rows, n) points are."""
    return sample(gradients, points).view(np.complex64)[..., 0]
