"""k-means on int8 codes. All of it is integer arithmetic, so every machine finds the same centres."""

import numpy as np

from odd_core.kernels import kernel
from odd_core.kernels.simd import block_distances
from odd_core.kernels.vectors import LANES
from odd_core.vocabulary.blocks import pack_blocks

_ROUNDS = 8
_SAMPLE_PER_CENTRE = 256


def kmeans(codes: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """int8 (k or fewer, dimensions) centres of `codes`, none of them without a member."""
    sample = codes[rng.choice(len(codes), min(len(codes), k * _SAMPLE_PER_CENTRE), replace=False)]
    centres = sample[:k]
    for _ in range(_ROUNDS):
        centres = _means(sample, assign(sample, centres), len(centres))
    return centres


@kernel
def assign(codes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The index of each code's nearest centre."""
    blocks = pack_blocks(
        centres, np.arange(-(-len(centres) // LANES) * LANES) % len(centres)
    )  # repeats never come first
    labels = np.empty(len(codes), np.int32)
    query, distances = np.empty(codes.shape[1], np.int16), np.empty(len(blocks) * LANES, np.int32)
    for i in range(len(codes)):
        for dimension in range(len(query)):
            query[dimension] = codes[i, dimension]
        least, nearest = np.iinfo(np.int32).max, 0
        for block in range(len(blocks)):
            distance = block_distances(blocks, block, query, distances, block * LANES)
            if distance < least:
                least, nearest = distance, block * LANES
        while distances[nearest] != least:
            nearest += 1
        labels[i] = nearest
    return labels


@kernel
def _means(codes: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    sums, counts = np.zeros((k, codes.shape[1]), np.int32), np.zeros(k, np.int32)
    for i, label in enumerate(labels):
        counts[label] += 1
        for dimension in range(codes.shape[1]):
            sums[label, dimension] += codes[i, dimension]
    means, filled = np.empty(sums.shape, np.int8), 0
    for label, count in enumerate(counts):
        if count:
            for dimension in range(codes.shape[1]):
                means[filled, dimension] = (2 * sums[label, dimension] + count) // (2 * count)
            filled += 1
    return means[:filled]
