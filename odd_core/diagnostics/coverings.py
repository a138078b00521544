"""Where to stand so that every side of an object is within a given angle of some reference photo."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import ConvexHull

from odd_core.errors import OddError

MIN_ANGLE = 10.0  # a sphere then takes about 170 photos
# The covering density: the caps of a good covering add up to between these multiples of the sphere's area.
DENSITY_RANGE = (1.2, 1.6)
# Few cameras have many poor local optima, so they get more random starts: this many cameras in all.
SEARCH_BUDGET = 400
SHARPNESS_STEPS = (30, 300, 3000)


@dataclass(frozen=True)
class Camera:
    azimuth: float  # degrees around the object from its front, to the photographer's right
    elevation: float  # degrees above the object's middle


@dataclass(frozen=True)
class Covering:
    cameras: tuple[Camera, ...]
    radius: float  # no direction is more than this many degrees from a camera


def plan_ring(angle: float) -> Covering:
    """Return the fewest cameras that see an object from all around one axis, within `angle` degrees."""
    _check(angle)
    count = math.ceil(180 / angle)
    return Covering(tuple(Camera(360 * step / count, 0.0) for step in range(count)), 180 / count)


def plan_sphere(angle: float) -> Covering:
    """Return the fewest cameras found that see an object from every direction, within `angle` degrees."""
    _check(angle)
    if angle >= 90:
        return plan_ring(angle)
    caps_per_sphere = 2 / (1 - math.cos(math.radians(angle)))
    fewest, most = (max(4, math.ceil(density * caps_per_sphere)) for density in DENSITY_RANGE)
    counts = range(fewest, most)
    return cover_sphere(fewest + bisect_left(counts, True, key=lambda count: cover_sphere(count).radius <= angle))


@cache
def cover_sphere(count: int) -> Covering:
    """Place `count` cameras (4 or more) so that the direction farthest from any of them is as near as can be found."""
    rng = np.random.default_rng(count)
    starts = [_spiral(count), *_stacked_rings(count), *rng.normal(size=(SEARCH_BUDGET // count, count, 3))]
    points = _facing_front(min(map(_optimised, starts), key=covering_radius))
    azimuths = np.degrees(np.arctan2(points[:, 1], points[:, 0])).round(2) % 360
    elevations = np.degrees(np.arcsin(points[:, 2].clip(-1, 1))).round(2) + 0.0  # adding zero removes -0.0
    cameras = sorted(map(Camera, azimuths.tolist(), elevations.tolist()), key=lambda c: (c.azimuth, abs(c.elevation)))
    return Covering(tuple(cameras), covering_radius(points))


def covering_radius(points: np.ndarray) -> float:
    """Return the largest angle, in degrees, from any direction to the nearest of some unit vectors (n, 3).

    Each face of their convex hull cuts off a cap with no point in it; the face nearest the centre cuts off the largest.
    """
    return math.degrees(math.acos(-ConvexHull(points).equations[:, 3].max()))


def _check(angle: float) -> None:
    if not MIN_ANGLE <= angle <= 180:
        raise OddError(f"The tolerated angle must be between {MIN_ANGLE:g} and 180 degrees, not {angle:g}")


def _unit(points: np.ndarray) -> np.ndarray:
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def _directions(turns: np.ndarray, heights: np.ndarray) -> np.ndarray:
    across = np.sqrt(1 - heights**2)
    return np.column_stack([across * np.cos(math.tau * turns), across * np.sin(math.tau * turns), heights])


def _spiral(count: int) -> np.ndarray:
    """Return the Fibonacci spiral, which is close to the best covering for many cameras."""
    steps = np.arange(count)
    return _directions(steps * (3 - math.sqrt(5)) / 2, 1 - (2 * steps + 1) / count)


def _stacked_rings(count: int) -> Iterator[np.ndarray]:
    """Yield staggered rings, with and without poles: the best small coverings are symmetric, and rare by chance."""
    for poles, size in product((np.zeros((0, 3)), np.array([[0, 0, 1], [0, 0, -1]])), range(3, 8)):
        rings, left_over = divmod(count - len(poles), size)
        if not left_over and 2 <= rings <= 2 * size:
            ring, place = np.divmod(np.arange(rings * size), size)
            heights = 1 - (len(poles) + (2 * ring + 1) * size) / count
            yield np.vstack([poles, _directions((place + 0.45 * ring) / size, heights)])


def _optimised(points: np.ndarray) -> np.ndarray:
    """Minimise the covering radius locally, through ever sharper log-sum-exp approximations of it."""
    for sharpness in SHARPNESS_STEPS:
        arguments = (sharpness * len(points) / 10,)
        found = minimize(_smooth_radius, _unit(points).ravel(), arguments, "L-BFGS-B", True, options={"maxfun": 60})
        points = found.x.reshape(-1, 3)
    return _unit(points)


def _smooth_radius(flat: np.ndarray, sharpness: float) -> tuple[float, np.ndarray]:
    """Return the log-sum-exp of the faces' negated distances from the centre, and its gradient."""
    lengths = np.linalg.norm(flat.reshape(-1, 3), axis=1, keepdims=True)
    points = flat.reshape(-1, 3) / lengths
    hull = ConvexHull(points)
    normals, offsets = hull.equations[:, :3], hull.equations[:, 3]
    weights = np.exp(sharpness * (offsets - offsets.max()))

    # A face's distance changes with each vertex by that vertex's barycentric weight in the face's nearest point.
    corners = points[hull.simplices]
    opposite = np.cross(corners[:, [1, 2, 0]], corners[:, [2, 0, 1]])
    shares = np.einsum("fcx,fx->fc", opposite, normals)
    shares *= (weights / weights.sum() / shares.sum(axis=1))[:, None]
    gradient = np.zeros_like(points)
    np.add.at(gradient, hull.simplices, -shares[:, :, None] * normals[:, None])
    along_sphere = gradient - points * (gradient * points).sum(axis=1, keepdims=True)
    return offsets.max() + math.log(weights.sum()) / sharpness, (along_sphere / lengths).ravel()


def _facing_front(points: np.ndarray) -> np.ndarray:
    """Turn the points so that one is the front view and its nearest neighbour is level with it."""
    front = points[0]
    up = _unit(np.cross(front, points[1 + np.argmax(points[1:] @ front)]))
    return points @ np.column_stack([front, np.cross(up, front), up])
