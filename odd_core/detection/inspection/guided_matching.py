"""Guided matching (Hartley and Zisserman, section 4.8): match a view again, only where its pose allows.

The vocabulary tree's matches depend on what else the model holds. These depend on the view and the photo alone.
"""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.appearance import Appearance
from odd_core.geometry.homography import invert, transfer
from odd_core.geometry.matches import SOURCE_X, SOURCE_Y, Matches, Regions, pair_regions
from odd_core.geometry.pose import agreement_with, refit_pose
from odd_core.kernels import kernel
from odd_core.kernels.simd import lowest_bit
from odd_core.vocabulary.blocks import nearest_in_blocks, pack_blocks

_REACH, _EXACT = 0.12, 0.05  # of the view's size: how far from its place a match may lie, and how far on a flat object
_FRAME_ERROR = 0.3  # squared, between two frames, as a share of their size
_FARTHEST = 135  # between two codes
_SAMPLE, _CHANCE_RANK = 256, 6  # a ratio test against the node's sixth-nearest in a sample of the photo's features
_STEEPNESS, _LEAST_WEIGHT = 2.5, 0.1
_FINEST = 1.3  # sigma, in the view's pixels: it has no smaller nodes
_PLACES, _CELLS = 24, 6  # along each side of the view


class Described(NamedTuple):
    regions: Regions
    codes: np.ndarray  # int8 (n, dimensions)


class GuidedEvidence(NamedTuple):
    matches: float  # the log of their weight, with each place counted once
    coverage: float  # the log of how many cells of the view hold one
    rigidity: float  # the share that lie exactly where the pose puts them
    features: float  # the log of how many of the photo's lie on the object: a true copy would match many of them
    backdrop: float  # the share that lie beside the foreground of an uncropped reference


def match_guided(view: Appearance, photo: Described, pose: np.ndarray) -> tuple[np.ndarray, GuidedEvidence]:
    """The pose, fitted again if that explains more matches, and what they say."""
    return _match_guided(Described(view.nodes, view.codes), view.size, view.on_backdrop, photo, pose)


@kernel
def _match_guided(
    view: Described, size: tuple[float, float], on_backdrop: np.ndarray, photo: Described, pose: np.ndarray
) -> tuple[np.ndarray, GuidedEvidence]:
    across, sampled = math.sqrt(size[0] * size[1]), np.empty(_SAMPLE, np.intp)
    for i in range(_SAMPLE):
        sampled[i] = i * (len(photo.codes) - 1) // (_SAMPLE - 1)
    sample = pack_blocks(photo.codes, sampled)
    matches, inside = _nearest_within_reach(view, size, photo, sample, invert(pose))
    refitted = refit_pose(matches, pose, across)
    if _support(matches, refitted, _EXACT * across) > _support(matches, pose, _EXACT * across) + 1:
        pose, (matches, inside) = refitted, _nearest_within_reach(view, size, photo, sample, invert(refitted))

    exact, near = agreement_with(matches, pose, _EXACT * across), agreement_with(matches, pose, _REACH * across)
    all_exact = all_near = backdrop = 0.0
    for i, weight in enumerate(matches.weights):
        exact[i], near[i] = math.sqrt(exact[i]) * weight, math.sqrt(near[i]) * weight
        all_exact, all_near = all_exact + exact[i], all_near + near[i]
        backdrop += near[i] * on_backdrop[matches.sources[i]]
    return pose, GuidedEvidence(
        matches=math.log(_sum_of_cell_maxima(matches, exact, size, _PLACES) + 0.5),
        coverage=math.log1p(_sum_of_cell_maxima(matches, near, size, _CELLS)),
        rigidity=all_exact / (all_near + 0.5),
        features=math.log(inside + 5),
        backdrop=backdrop / (all_near + 0.1),
    )


@kernel
def _support(matches: Matches, pose: np.ndarray, tolerance: float) -> float:
    total = 0.0
    for i, agreement in enumerate(agreement_with(matches, pose, tolerance)):
        total += agreement * matches.weights[i]
    return total


@kernel
def _nearest_within_reach(
    view: Described, size: tuple[float, float], photo: Described, sample: np.ndarray, view_from_photo: np.ndarray
) -> tuple[Matches, int]:
    """The matches, and the number of features on the object. `sample` is blocks of _SAMPLE of the photo's codes."""
    sources, targets = np.empty(len(photo.codes), np.int32), np.empty(len(photo.codes), np.int32)
    (nodes, codes), weights = view, np.empty(len(photo.codes), np.float32)
    reach, inside, n = _REACH * math.sqrt(size[0] * size[1]), 0, 0
    planes, chance = np.empty((6, len(codes)), np.float32), np.zeros(len(codes), np.float32)
    for node, frame in enumerate(nodes.frames):
        planes[0, node], planes[1, node] = nodes.points[node]
        (planes[2, node], planes[3, node]), (planes[4, node], planes[5, node]) = frame[0], frame[1]
    in_place = np.zeros(len(codes) // 8 * 8 + 8, np.uint8)
    for target, frame in enumerate(photo.regions.frames):
        x, y = photo.regions.points[target]
        u, v, xx, xy, yx, yy = transfer(view_from_photo, np.float64(x), np.float64(y))
        if not (0 < u < size[0] and 0 < v < size[1]):
            continue
        a, b = xx * frame[0, 0] + xy * frame[1, 0], xx * frame[0, 1] + xy * frame[1, 1]
        c, d = yx * frame[0, 0] + yy * frame[1, 0], yx * frame[0, 1] + yy * frame[1, 1]
        energy = a * a + b * b + c * c + d * d
        inside += energy > 2 * _FINEST**2
        _mark_in_place(planes, (u, v, a, b, c, d), reach * reach, _FRAME_ERROR * energy, in_place)
        node, distance = _nearest_marked(codes, in_place, photo.codes[target])
        if distance < _FARTHEST:
            if not chance[node]:
                chance[node] = _chance_distance(codes[node], sample)
            sources[n], targets[n], weights[n] = node, target, min(_STEEPNESS * (1 - distance / chance[node]), 1)
            n += weights[n] > _LEAST_WEIGHT
    return pair_regions(nodes, photo.regions, sources[:n], targets[:n], weights[:n], np.zeros(n, np.int32)), inside


@kernel
def _mark_in_place(
    planes: np.ndarray, region: tuple[float, ...], position_error: float, frame_error: float, out: np.ndarray
) -> None:
    """Mark the nodes whose squared errors against a region are below those given. Both are x, y and a frame."""
    u, v, a = np.float32(region[0]), np.float32(region[1]), np.float32(region[2])
    b, c, d = np.float32(region[3]), np.float32(region[4]), np.float32(region[5])
    near, alike = np.float32(position_error), np.float32(frame_error)
    for i in range(planes.shape[1]):
        error = (planes[2, i] - a) ** 2 + (planes[3, i] - b) ** 2 + (planes[4, i] - c) ** 2 + (planes[5, i] - d) ** 2
        out[i] = ((planes[0, i] - u) ** 2 + (planes[1, i] - v) ** 2 < near) & (error < alike)


@kernel
def _nearest_marked(codes: np.ndarray, marks: np.ndarray, code: np.ndarray) -> tuple[int, float]:
    best, least = 0, _FARTHEST**2
    for group, word in enumerate(marks.view(np.uint64)):
        while word:
            node = 8 * group + lowest_bit(word) // 8
            word &= word - np.uint64(1)
            squared = np.int32(0)
            for i in range(len(code)):
                step = np.int16(np.int16(codes[node, i]) - np.int16(code[i]))
                squared = np.int32(squared + np.int32(step) * np.int32(step))
            if squared < least:
                best, least = node, int(squared)
    return best, math.sqrt(least)


@kernel
def _chance_distance(code: np.ndarray, sample: np.ndarray) -> float:
    blocks, scratch = np.arange(len(sample)).astype(np.int32), np.empty((2, _SAMPLE), np.int32)
    nearest = np.empty(_CHANCE_RANK, np.int64)
    nearest_in_blocks(sample, blocks, code.astype(np.int16), scratch, nearest)
    return math.sqrt(nearest[-1] >> 32) + 1


@kernel
def _sum_of_cell_maxima(matches: Matches, weights: np.ndarray, size: tuple[float, float], cells: int) -> float:
    maxima = np.zeros((cells, cells), np.float32)
    for i, weight in enumerate(weights):
        column = min(int(matches.geometry[SOURCE_X, i] * cells / size[0]), cells - 1)
        row = min(int(matches.geometry[SOURCE_Y, i] * cells / size[1]), cells - 1)
        maxima[row, column] = max(maxima[row, column], weight)
    return float(maxima.sum())
