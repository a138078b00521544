"""From one match and its neighbours in the graph to a homography and all the matches that agree with it."""

import math
from dataclasses import dataclass

import numpy as np

from odd_core.geometry.graph import degrees, join
from odd_core.geometry.homography import compose, scaling, solve, transfer
from odd_core.geometry.matches import (
    SIGMA,
    SOURCE_X,
    SOURCE_Y,
    TARGET_X,
    TARGET_Y,
    XX,
    XY,
    YX,
    YY,
    HasRegions,
    Matches,
    pair_up,
)
from odd_core.kernels import kernel

_TOLERANCES = (2.0, 1.5, 1.0, 1.0)  # one fit each, tightening
_POSITION_ERROR = 0.04  # as a share of the source's size
_FRAME_ERROR = 0.6  # between a match's linear part and the pose's, as a share of their size
_FRAME_REACH = 2.0  # a frame constrains the fit like points this many sigmas from its centre
_PERSPECTIVE_PRIOR = 0.05  # how strongly perspective is held back, so that a few matches give an affine pose
_PLACE = 2.0  # matches within this many sigmas of each other count once
_SEEDS = 3
_FEWEST_TO_REFIT = 7


@dataclass(frozen=True)
class Alignment:
    target_from_source: np.ndarray  # (3, 3)
    inliers: np.ndarray  # indices of the matches that agree with it
    weight: float  # their summed weight, with each place counted once


def align(source: HasRegions, target: HasRegions, weights: np.ndarray) -> Alignment | None:
    """The homography that most of the matches source[i] - target[i] agree with, if any two do."""
    numbers = np.arange(len(weights))
    homography, inliers, weight = _best_pose(pair_up(source, target, numbers, numbers, weights, 0 * numbers))
    return Alignment(homography, inliers, weight) if len(inliers) > 1 else None


@kernel
def _best_pose(matches: Matches) -> tuple[np.ndarray, np.ndarray, float]:
    best = np.eye(3), np.empty(0, np.intp), 0.0
    seed_weights = degrees(matches) * matches.weights
    for _ in range(min(_SEEDS, len(seed_weights))):
        seed = seed_weights.argmax()
        if seed_weights[seed] <= 0:
            break
        size = math.sqrt(6 * (matches.geometry[SOURCE_X].var() + matches.geometry[SOURCE_Y].var()))
        homography, inliers = grow_pose(matches, seed, 0, len(seed_weights), size / 2)
        weight = distinct_weight(matches, inliers)[0]
        if weight > best[2]:
            best = homography, inliers, weight
        seed_weights[seed] = 0
        for i in inliers:
            seed_weights[i] = 0
    return best


@kernel
def grow_pose(matches: Matches, seed: int, first: int, end: int, size: float) -> tuple[np.ndarray, np.ndarray]:
    """The pose that grows from `seed` among matches[first:end], whose source is `size` across, and its inliers."""
    agreement = np.empty(end - first, np.float32)
    join(matches.geometry, seed, first, agreement)
    agreement[seed - first] = 1
    homography = _fit(matches, seed, first, agreement, size, 100 * _PERSPECTIVE_PRIOR)
    for tolerance in _TOLERANCES:
        _agree(matches.geometry, first, homography, tolerance * _POSITION_ERROR * size, agreement)
        if not agreement.any():
            agreement[seed - first] = 1
        homography = _fit(matches, seed, first, agreement, size, _PERSPECTIVE_PRIOR)
    return homography, first + np.flatnonzero(agreement)


@kernel
def refit_pose(matches: Matches, homography: np.ndarray, size: float) -> np.ndarray:
    """A pose fitted again to the matches that nearly agree with it, as long as enough do."""
    for tolerance in _TOLERANCES:
        agreement = agreement_with(matches, homography, tolerance * _POSITION_ERROR * size)
        if np.count_nonzero(agreement) >= _FEWEST_TO_REFIT:
            homography = _fit(matches, (agreement * matches.weights).argmax(), 0, agreement, size, _PERSPECTIVE_PRIOR)
    return homography


@kernel
def agreement_with(matches: Matches, homography: np.ndarray, tolerance: float) -> np.ndarray:
    """How well each match fits the pose, from 1 down to 0 at `tolerance`, which is measured in the source."""
    agreement = np.empty(len(matches.weights), np.float32)
    _agree(matches.geometry, 0, homography, tolerance, agreement)
    return agreement


@kernel
def distinct_weight(matches: Matches, inliers: np.ndarray) -> tuple[float, int]:
    """The summed weight of the heaviest match in each place, and the number of places."""
    g = matches.geometry
    places = np.empty((4, len(inliers)), np.float32)
    count = 0
    for i in inliers:
        x, y, sigma = g[SOURCE_X, i], g[SOURCE_Y, i], g[SIGMA, i]
        same = count
        for j in range(count):
            near = (places[0, j] - x) ** 2 + (places[1, j] - y) ** 2 < (
                np.float32(_PLACE) * min(sigma, places[2, j])
            ) ** 2
            same = min(same, j if near else count)
        if same == count:
            places[0, same], places[1, same], places[2, same], places[3, same] = x, y, sigma, 0
            count += 1
        places[3, same] = max(places[3, same], matches.weights[i])
    return np.float64(places[3, :count].sum()), count


@kernel
def _agree(g: np.ndarray, first: int, homography: np.ndarray, tolerance: float, out: np.ndarray) -> None:
    for k in range(len(out)):
        i = np.uintp(first + k)
        x, y, xx, xy, yx, yy = transfer(homography, g[SOURCE_X, i], g[SOURCE_Y, i])
        error = ((x - g[TARGET_X, i]) ** 2 + (y - g[TARGET_Y, i]) ** 2) / (max(xx * yy - xy * yx, 1e-9) * tolerance**2)
        frame_error = (xx - g[XX, i]) ** 2 + (xy - g[XY, i]) ** 2 + (yx - g[YX, i]) ** 2 + (yy - g[YY, i]) ** 2
        alike = frame_error < _FRAME_ERROR**2 * (xx * xx + xy * xy + yx * yx + yy * yy)
        out[k] = max(1 - error, 0) ** 2 if alike else 0


@kernel
def _fit(
    matches: Matches, seed: int, first: int, agreement: np.ndarray, size: float, perspective_prior: float
) -> np.ndarray:
    """Weighted least squares on the matches' centres and, weakly, their frames, in coordinates around the seed."""
    g = matches.geometry
    u0, v0, x0, y0 = g[SOURCE_X, seed], g[SOURCE_Y, seed], g[TARGET_X, seed], g[TARGET_Y, seed]
    zoom = math.sqrt(abs(g[XX, seed] * g[YY, seed] - g[XY, seed] * g[YX, seed]))
    normal, total = np.zeros((8, 9)), 0.0
    for k in range(len(agreement)):
        if agreement[k] > 0:
            i, weight = first + k, np.float64(agreement[k] * matches.weights[first + k]) + 1e-6
            u, v = (g[SOURCE_X, i] - u0) / size, (g[SOURCE_Y, i] - v0) / size
            x, y = (g[TARGET_X, i] - x0) / (zoom * size), (g[TARGET_Y, i] - y0) / (zoom * size)
            _add_equation(normal, 0, u, v, x, weight)
            _add_equation(normal, 3, u, v, y, weight)
            total += weight
            pull = weight * (_FRAME_REACH * g[SIGMA, i] / size) ** 2 / total
            for unknown, row in ((0, XX), (1, XY), (3, YX), (4, YY)):
                normal[unknown, unknown] += pull
                normal[unknown, 8] += pull * g[row, i] / zoom
    normal[6, 6] += perspective_prior
    normal[7, 7] += perspective_prior
    solve(normal)
    local = np.ones((3, 3))
    for unknown in range(8):
        local[unknown // 3, unknown % 3] = normal[unknown, 8]
    to_local = scaling(1 / size, 1 / size, -u0 / size, -v0 / size)
    return compose(scaling(zoom * size, zoom * size, np.float64(x0), np.float64(y0)), compose(local, to_local))


@kernel
def _add_equation(normal: np.ndarray, at: int, u: float, v: float, x: float, weight: float) -> None:
    """Add h[at] u + h[at + 1] v + h[at + 2] - h[6] u x - h[7] v x = x to the normal equations."""
    columns, terms = (at, at + 1, at + 2, 6, 7, 8), (u, v, 1.0, -u * x, -v * x, x)
    for row in range(5):
        for column in range(row, 6):
            normal[columns[row], columns[column]] += weight * terms[row] * terms[column]
