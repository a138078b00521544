"""The generalised Hough transform (Ballard, 1981): every match votes for the object's centre and size."""

import math
from typing import NamedTuple

import numpy as np

from odd_core.geometry.matches import SOURCE_X, SOURCE_Y, TARGET_X, TARGET_Y, XX, XY, YX, YY, Matches
from odd_core.kernels import kernel
from odd_core.kernels.sorting import descending

_BIN = 0.4  # in position, as a share of the object's size; in size a bin is an octave
_HASH = np.uint64(0x9E3779B97F4A7C15)


class Votes(NamedTuple):
    """One for each match."""

    places: np.ndarray  # float32 (n, 3): the object's centre in the photo, and the root of its area
    weights: np.ndarray  # float32 (n,); zero abstains


class Peaks(NamedTuple):
    """The accumulator's local maxima, highest first."""

    heights: np.ndarray  # float32 (p,)
    seeds: np.ndarray  # int (p,): the heaviest vote in each
    peak_of: np.ndarray  # int (n,): the peak that each vote supports, or -1


@kernel
def cast_votes(matches: Matches, weights: np.ndarray, sizes: np.ndarray) -> Votes:
    """`sizes` is float32 (views, 2): the width and height of each view."""
    g, places = matches.geometry, np.empty((len(weights), 3), np.float32)
    for i, view in enumerate(matches.views):
        u, v = sizes[view, 0] / 2 - g[SOURCE_X, i], sizes[view, 1] / 2 - g[SOURCE_Y, i]
        places[i, 0] = g[TARGET_X, i] + g[XX, i] * u + g[XY, i] * v
        places[i, 1] = g[TARGET_Y, i] + g[YX, i] * u + g[YY, i] * v
        places[i, 2] = math.sqrt(abs(g[XX, i] * g[YY, i] - g[XY, i] * g[YX, i]) * sizes[view, 0] * sizes[view, 1])
    return Votes(places, weights)


@kernel
def find_peaks(votes: Votes, groups: np.ndarray) -> Peaks:
    """Each of `groups` has an accumulator of its own. A vote goes to its two nearest bins along each axis."""
    voters = np.flatnonzero(votes.weights)
    bits = int(math.log2(16 * len(voters) + 1)) + 1
    keys, heights = np.full(1 << bits, -1, np.int64), np.zeros(1 << bits, np.float32)
    heaviest, bins = np.empty(1 << bits, np.int32), np.empty((len(voters), 8), np.int32)
    for k, i in enumerate(voters):
        x, y, size = votes.places[i]
        lower = math.floor(math.log2(size))
        for corner in range(8):
            octave = lower + (corner >> 2)
            per_pixel = math.ldexp(1 / _BIN, -octave)
            column, row = math.floor(x * per_pixel) + (corner & 1), math.floor(y * per_pixel) + (corner >> 1 & 1)
            key = np.int64(groups[i]) << 32 | (octave & 0xFF) << 24 | (column & 0xFFF) << 12 | row & 0xFFF
            slot = np.intp(np.uint64(key) * _HASH >> np.uint64(64 - bits))
            while keys[slot] != key and keys[slot] >= 0:
                slot = (slot + 1) & (len(keys) - 1)
            if keys[slot] < 0 or votes.weights[i] > votes.weights[heaviest[slot]]:
                keys[slot], heaviest[slot] = key, i
            heights[slot] += votes.weights[i]
            bins[k, corner] = slot

    # A bin is a local maximum when it is the highest that its own heaviest vote went to.
    best = np.empty(len(votes.weights), np.int32)
    for k, i in enumerate(voters):
        best[i] = bins[k, 0]
        for slot in bins[k]:
            best[i] = slot if heights[slot] > heights[best[i]] else best[i]
    seeds = voters[heaviest[best[voters]] == voters]
    seeds = seeds[descending(heights[best[seeds]])]
    rank, peak_of = np.full(len(keys), -1, np.int32), np.full(len(votes.weights), -1, np.int32)
    for number, seed in enumerate(seeds):
        rank[best[seed]] = number
    for i in voters:
        peak_of[i] = rank[best[i]]
    return Peaks(heights[best[seeds]], seeds, peak_of)
