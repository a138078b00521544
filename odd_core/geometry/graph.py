"""Graph matching: two matches are joined when the edge between them in the photo is the edge in the reference.

An edge has a length and a direction. Each match implies a pose, and so predicts both for every edge that leaves it.
"""

import numpy as np

from odd_core.geometry.matches import SIGMA, SOURCE_X, SOURCE_Y, TARGET_X, TARGET_Y, XX, XY, YX, YY, Matches
from odd_core.kernels import kernel

_EDGE_ERROR = np.float32(0.25**2)  # as a share of the edge's length
_POSE_ERROR = np.float32(0.55**2)  # between the two linear parts, as a share of their size
_SHORTEST_EDGE = np.float32(2.0**2)  # in sigmas: nearer regions show the same thing, and so confirm nothing
_MOST_NEIGHBOURS = 768  # on either side in a view's list, which keeps a crowded view's cost linear
_ALONE = np.float32(0.3)  # the degree that a match has without an edge: a small object may give only one
_UPRIGHT = np.float32(0.85)  # the cosine of a turn that is small
_LEAST_VOTE = np.float32(0.45)


@kernel
def vote_weights(matches: Matches) -> np.ndarray:
    """Each match's weight times its degree. Upright poses count double, so that they are verified first."""
    g, weights = matches.geometry, matches.weights * (degrees(matches) + _ALONE)
    for i in range(len(weights)):
        cos, sin = g[XX, i] + g[YY, i], g[YX, i] - g[XY, i]
        weight = weights[i] + weights[i] * (cos > _UPRIGHT * np.sqrt(cos * cos + sin * sin))
        weights[i] = weight if weight >= _LEAST_VOTE else 0
    return weights


@kernel
def degrees(matches: Matches) -> np.ndarray:
    """For each match, the summed weight of the matches that it is joined to."""
    total, joined = np.zeros(len(matches.weights), np.float32), np.empty(_MOST_NEIGHBOURS, np.float32)
    end = 0
    for i in range(len(total)):
        while end < len(total) and matches.views[end] == matches.views[i]:
            end += 1
        stop = min(end, i + 1 + _MOST_NEIGHBOURS)
        join(matches.geometry, i, i + 1, joined[: stop - i - 1])
        later, weights, own, weight = (
            total[i + 1 : stop],
            matches.weights[i + 1 : stop],
            np.float32(0),
            matches.weights[i],
        )
        for j in range(len(later)):
            own += joined[j] * weights[j]
            later[j] += joined[j] * weight
        total[i] += own
    return total


@kernel
def edges(matches: Matches) -> np.ndarray:
    """int32 (n, 2): every joined pair. Only pictures of the graph need these."""
    pairs = []
    for i, view in enumerate(matches.views):
        joined = np.empty(np.searchsorted(matches.views, view, "right") - i - 1, np.float32)
        join(matches.geometry, i, i + 1, joined)
        for j in np.flatnonzero(joined):
            pairs.append((i, i + 1 + j))
    return np.array(pairs, np.int32) if pairs else np.empty((0, 2), np.int32)


@kernel
def join(geometry: np.ndarray, i: int, first: int, out: np.ndarray) -> None:
    """Set out[k] to 1 where match `i` is joined to match `first + k`, and to 0 elsewhere."""
    g, half = geometry, np.float32(0.5)
    sx, sy, tx, ty, sigma = g[SOURCE_X, i], g[SOURCE_Y, i], g[TARGET_X, i], g[TARGET_Y, i], g[SIGMA, i]
    xx, xy, yx, yy = g[XX, i], g[XY, i], g[YX, i], g[YY, i]
    for k in range(len(out)):
        j = np.uintp(first + k)
        u, v, x, y = g[SOURCE_X, j] - sx, g[SOURCE_Y, j] - sy, g[TARGET_X, j] - tx, g[TARGET_Y, j] - ty
        a, b, c, d = half * (xx + g[XX, j]), half * (xy + g[XY, j]), half * (yx + g[YX, j]), half * (yy + g[YY, j])
        edge_error = (a * u + b * v - x) ** 2 + (c * u + d * v - y) ** 2
        pose_error = (xx - g[XX, j]) ** 2 + (xy - g[XY, j]) ** 2 + (yx - g[YX, j]) ** 2 + (yy - g[YY, j]) ** 2
        out[k] = (
            (edge_error < _EDGE_ERROR * (x * x + y * y))
            & (pose_error < _POSE_ERROR * (a * a + b * b + c * c + d * d))
            & (u * u + v * v > _SHORTEST_EDGE * sigma * g[SIGMA, j])
        )
