"""Geometric verification: whether two entries show the same thing, and where."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from odd_core.geometry.matches import take_regions
from odd_core.geometry.pose import align
from odd_core.kernels import kernel
from odd_core.retrieval.indexing.entry import IndexEntry
from odd_core.retrieval.indexing.signatures import BITS, hamming

MAX_DISTANCE = 35  # bits
RATIO_RANK = 5  # The ratio test compares with the neighbour of this rank.
CLEAR_MARGIN = 12  # A match this many bits closer than that neighbour has full weight.
LEAST_WEIGHT = 0.3


class Pairs(NamedTuple):
    """Tentative matches, as feature numbers in two entries."""

    source: np.ndarray
    target: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class InlierMatches:
    """A homography between two canvases, and the features on either that agree with it."""

    target_from_source: np.ndarray
    source: np.ndarray
    target: np.ndarray
    weight: float
    """The evidence: about the number of separate places with a clear match."""


def match(source: IndexEntry, target: IndexEntry) -> Pairs:
    """Compare every pair of signatures, which finds the matches that fell into different words too."""
    return Pairs(*_nearest(np.array(source.signatures, order="C"), np.array(target.signatures.T, order="C")))


def verify(source: IndexEntry, target: IndexEntry) -> InlierMatches | None:
    """The homography that most matches agree with, among those that their neighbours bear out."""
    pairs = match(source, target)
    if len(pairs.weights) < 2:
        return None
    alignment = align(take_regions(source, pairs.source), take_regions(target, pairs.target), pairs.weights)
    if alignment is None:
        return None
    inliers = alignment.inliers
    return InlierMatches(alignment.target_from_source, pairs.source[inliers], pairs.target[inliers], alignment.weight)


@kernel
def _nearest(source: np.ndarray, target_halves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lows, highs = target_halves[0], target_halves[1]
    sources, targets = np.empty(len(source), np.int32), np.empty(len(source), np.int32)
    weights, received = np.empty(len(source), np.float32), np.zeros(len(lows), np.float32)
    # A key is a distance followed by 16 bits of the target's number, so that keys sort by distance.
    keys = np.empty(len(lows), np.uint32)
    count = 0
    for i in range(len(source)):
        low, high = source[i, 0], source[i, 1]
        for j in range(len(keys)):
            keys[j] = hamming(low, high, lows[j], highs[j]) << 16 | j
        baseline = nearest = _least_from(keys, np.uint32(0))
        if nearest >> 16 > MAX_DISTANCE:
            continue
        for _ in range(RATIO_RANK - 1):
            baseline = _least_from(keys, np.uint32(baseline + 1))
        weight = min((min(baseline >> 16, BITS // 2) - (nearest >> 16)) / CLEAR_MARGIN, 1)
        if weight >= LEAST_WEIGHT:
            sources[count], targets[count], weights[count] = i, nearest & 0xFFFF, weight
            received[nearest & 0xFFFF] += weight
            count += 1
    # Burstiness: a target feature that many match is part of a repeated pattern.
    for k in range(count):
        weights[k] /= np.sqrt(max(received[targets[k]], 1))
    return sources[:count], targets[:count], weights[:count]


@kernel
def _least_from(keys: np.ndarray, floor: np.uint32) -> np.uint32:
    """The least key that is not below `floor`, or a huge one. Lower keys wrap around, which spares a branch."""
    least = np.uint32(1 << 28)
    for j in range(len(keys)):
        least = min(least, np.uint32(keys[j] - floor))
    return np.uint32(floor + least)
