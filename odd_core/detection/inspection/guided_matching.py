"""Guided matching (Hartley and Zisserman, section 4.8): match a view again, only where its pose allows.

The vocabulary tree's matches depend on what else the model holds. These depend on the view and the photo alone.
"""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.appearance import Appearance
from odd_core.geometry.homography import invert, transfer
from odd_core.geometry.matches import SOURCE_X, SOURCE_Y, Matches, Regions, pair_up
from odd_core.geometry.pose import agreement_with, refit_pose
from odd_core.kernels import kernel
from odd_core.simd import LANES, block_distances
from odd_core.vocabulary.blocks import pack_blocks

_REACH, _EXACT = 0.12, 0.05  # of the view's size: how far from its place a match may lie, and how far on a flat object
_FRAME_ERROR = 0.3  # squared, between two frames, as a share of their size
_FARTHEST = 135  # between two codes
_SAMPLE, _CHANCE_RANK = 256, 5  # a ratio test against the node's sixth-nearest in a sample of the photo's features
_STEEPNESS, _LEAST_WEIGHT = 2.5, 0.1
_FINEST = 1.3  # sigma, in the view's pixels: it has no smaller nodes
_PLACES, _CELLS = 24, 6  # along each side of the view


class PhotoFeatures(NamedTuple):
    regions: Regions
    codes: np.ndarray  # int8 (n, dimensions)
    sample: np.ndarray  # blocks of _SAMPLE of the codes

    @classmethod
    def of(cls, regions: Regions, codes: np.ndarray) -> "PhotoFeatures":
        return cls(regions, codes, pack_blocks(codes, np.linspace(0, len(codes) - 1, _SAMPLE).astype(np.intp)))


class GuidedEvidence(NamedTuple):
    matches: float  # the log of their weight, with each place counted once
    coverage: float  # the log of how many cells of the view hold one
    rigidity: float  # the share that lie exactly where the pose puts them
    features: float  # the log of how many of the photo's lie on the object: a true copy would match many of them
    backdrop: float  # the share that lie beside the foreground of an uncropped reference


def match_guided(view: Appearance, photo: PhotoFeatures, pose: np.ndarray) -> tuple[np.ndarray, GuidedEvidence]:
    """The pose, fitted again if that explains more matches, and what they say."""
    size = math.sqrt(view.size[0] * view.size[1])
    matches, inside = _match(view, photo, pose)
    refitted = refit_pose(matches, pose, size)
    before, after = (agreement_with(matches, each, _EXACT * size) @ matches.weights for each in (pose, refitted))
    if after > before + 1:
        pose, (matches, inside) = refitted, _match(view, photo, refitted)
    exact, near = (np.sqrt(agreement_with(matches, pose, reach * size)) * matches.weights for reach in (_EXACT, _REACH))
    return pose, GuidedEvidence(
        matches=math.log(_sum_of_cell_maxima(matches, exact, view.size, _PLACES) + 0.5),
        coverage=math.log1p(_sum_of_cell_maxima(matches, near, view.size, _CELLS)),
        rigidity=exact.sum() / (near.sum() + 0.5),
        features=math.log(inside + 5),
        backdrop=near[view.on_backdrop[matches.sources]].sum() / (near.sum() + 0.1),
    )


def _match(view: Appearance, photo: PhotoFeatures, pose: np.ndarray) -> tuple[Matches, int]:
    nodes, targets, weights, inside = _nearest_within_reach(view.nodes, view.codes, view.size, photo, invert(pose))
    return pair_up(view.nodes, photo.regions, nodes, targets, weights, 0 * nodes), inside


@kernel
def _nearest_within_reach(
    nodes: Regions, codes: np.ndarray, size: tuple[float, float], photo: PhotoFeatures, view_from_photo: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Nodes, the photo's features that they match, weights; and the number of features on the object."""
    sources, weights = np.zeros(len(photo.codes), np.int32), np.zeros(len(photo.codes), np.float32)
    reach, inside = _REACH * math.sqrt(size[0] * size[1]), 0
    for target, frame in enumerate(photo.regions.frames):
        x, y = photo.regions.points[target]
        u, v, xx, xy, yx, yy = transfer(view_from_photo, np.float64(x), np.float64(y))
        if not (0 < u < size[0] and 0 < v < size[1]):
            continue
        a, b = xx * frame[0, 0] + xy * frame[1, 0], xx * frame[0, 1] + xy * frame[1, 1]
        c, d = yx * frame[0, 0] + yy * frame[1, 0], yx * frame[0, 1] + yy * frame[1, 1]
        energy, nearest = a * a + b * b + c * c + d * d, _FARTHEST**2
        inside += energy > 2 * _FINEST**2
        for node in range(len(codes)):
            if (nodes.points[node, 0] - u) ** 2 + (nodes.points[node, 1] - v) ** 2 < reach * reach:
                f = nodes.frames[node]
                error = (f[0, 0] - a) ** 2 + (f[0, 1] - b) ** 2 + (f[1, 0] - c) ** 2 + (f[1, 1] - d) ** 2
                if error < _FRAME_ERROR * energy:
                    squared = _squared_distance(codes[node], photo.codes[target])
                    if squared < nearest:
                        sources[target], nearest = node, squared
        if nearest < _FARTHEST**2:
            ratio = math.sqrt(nearest) / _chance_distance(codes[sources[target]], photo.sample)
            weights[target] = min(_STEEPNESS * (1 - ratio), 1)
    targets = np.flatnonzero(weights > _LEAST_WEIGHT)
    return sources[targets], targets, weights[targets], inside


@kernel
def _squared_distance(a: np.ndarray, b: np.ndarray) -> int:
    total = 0
    for i in range(len(a)):
        total += (np.int32(a[i]) - np.int32(b[i])) ** 2
    return total


@kernel
def _chance_distance(code: np.ndarray, sample: np.ndarray) -> float:
    query, squares = code.astype(np.int16), np.empty(len(sample) * LANES, np.int32)
    for block in range(len(sample)):
        block_distances(sample, block, query, squares, block * LANES)
    for _ in range(_CHANCE_RANK):
        squares[squares.argmin()] = np.iinfo(np.int32).max
    return math.sqrt(squares.min()) + 1


@kernel
def _sum_of_cell_maxima(matches: Matches, weights: np.ndarray, size: tuple[float, float], cells: int) -> float:
    maxima = np.zeros((cells, cells), np.float32)
    for i, weight in enumerate(weights):
        column = min(int(matches.geometry[SOURCE_X, i] * cells / size[0]), cells - 1)
        row = min(int(matches.geometry[SOURCE_Y, i] * cells / size[1]), cells - 1)
        maxima[row, column] = max(maxima[row, column], weight)
    return float(maxima.sum())
