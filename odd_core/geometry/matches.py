"""Tentative matches between regions of a source picture (a reference) and of a target (a photo)."""

from typing import NamedTuple, Protocol

import numpy as np

from odd_core.kernels import kernel
from odd_core.kernels.sorting import ascending

# The rows of `Matches.geometry`.
SOURCE_X, SOURCE_Y, TARGET_X, TARGET_Y, XX, XY, YX, YY, SIGMA = range(9)


class Regions(NamedTuple):
    """Oriented affine regions."""

    points: np.ndarray  # (n, 2)
    frames: np.ndarray  # (n, 2, 2)


class HasRegions(Protocol):
    @property
    def points(self) -> np.ndarray: ...
    @property
    def frames(self) -> np.ndarray: ...


def take_regions(regions: HasRegions, which: np.ndarray) -> Regions:
    return Regions(regions.points.take(which, axis=0), regions.frames.take(which, axis=0))


class Matches(NamedTuple):
    """Sorted by view. Two affine frames imply a whole pose: [[XX, XY], [YX, YY]] is its linear part."""

    geometry: np.ndarray  # float32 (9, n); SIGMA is the size of the source's region
    weights: np.ndarray  # float32 (n,)
    views: np.ndarray  # int32 (n,): which source picture
    sources: np.ndarray  # int32 (n,): which of the source's regions
    targets: np.ndarray  # int32 (n,): which of the target's

    @property
    def source_points(self) -> np.ndarray:
        return self.geometry[SOURCE_X : SOURCE_Y + 1].T

    @property
    def target_points(self) -> np.ndarray:
        return self.geometry[TARGET_X : TARGET_Y + 1].T

    @property
    def linear_parts(self) -> np.ndarray:
        return self.geometry[XX : YY + 1].T.reshape(-1, 2, 2)

    @property
    def turns(self) -> np.ndarray:
        """The rotation that each match implies, in radians."""
        return np.arctan2(self.geometry[YX] - self.geometry[XY], self.geometry[XX] + self.geometry[YY])

    def select(self, which: np.ndarray) -> "Matches":
        return Matches(*(np.ascontiguousarray(field[..., which]) for field in self))


def pair_up(
    source: HasRegions,
    target: HasRegions,
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    views: np.ndarray,
) -> Matches:
    """Match the region `sources[i]`, which lies in `views[i]`, with `targets[i]`."""
    sides = (Regions(*(np.ascontiguousarray(a, np.float32) for a in (s.points, s.frames))) for s in (source, target))
    sources, targets, views = (np.ascontiguousarray(array, np.int32) for array in (sources, targets, views))
    return pair_regions(*sides, sources, targets, np.ascontiguousarray(weights, np.float32), views)


@kernel
def pair_regions(
    source: Regions, target: Regions, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, views: np.ndarray
) -> Matches:
    """`pair_up` for kernels, whose arrays have the types of Matches' own."""
    g = np.empty((9, len(views)), np.float32)
    out = Matches(g, np.empty_like(weights), np.empty_like(views), np.empty_like(sources), np.empty_like(targets))
    for i, given in enumerate(ascending(views.view(np.uint32))):
        s, t = np.uint32(sources[given]), np.uint32(targets[given])
        out.weights[i], out.views[i], out.sources[i], out.targets[i] = weights[given], views[given], s, t
        a, b, c, d = source.frames[s, 0, 0], source.frames[s, 0, 1], source.frames[s, 1, 0], source.frames[s, 1, 1]
        area = a * d - b * c
        g[SIGMA, i] = np.sqrt(abs(area))
        for axis in range(2):
            g[SOURCE_X + axis, i], g[TARGET_X + axis, i] = source.points[s, axis], target.points[t, axis]
            g[XX + 2 * axis, i] = (target.frames[t, axis, 0] * d - target.frames[t, axis, 1] * c) / area
            g[XY + 2 * axis, i] = (target.frames[t, axis, 1] * a - target.frames[t, axis, 0] * b) / area
    return out
