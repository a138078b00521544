"""SIFT descriptors (Lowe, 2004) in their RootSIFT form (Arandjelovic and Zisserman, 2012)."""

import math

import numpy as np

from odd_core.features.patches import patch_grid, polar_gradients, sample_patch
from odd_core.features.pyramid import Pyramid
from odd_core.kernels import kernel
from odd_core.kernels.simd import pool_histograms

DIRECTIONS, CELLS = 8, 4  # a descriptor is (DIRECTIONS, CELLS down, CELLS across), flattened
SIZE = DIRECTIONS * CELLS * CELLS
LENGTH = 512
RADIUS = 8.0  # in sigmas
_SIDE = 20
_GRID = patch_grid(_SIDE, RADIUS)
_GRADIENTS = _SIDE * (_SIDE - 2)
_STEPS = 256  # in a turn
_CLIP = np.float32(0.2)  # Lowe's cap on one bin, against the glare of a single edge


def _cell_weights() -> np.ndarray:
    """float32 (_SIDE, CELLS): what a row or a column of a patch gives to each cell, under a Gaussian window."""
    cell, places = 2 * RADIUS / (CELLS + 0.7), _GRID[0, :_SIDE, None]
    centres = (np.arange(CELLS) - (CELLS - 1) / 2) * cell
    return (np.exp(-0.5 * (places / RADIUS) ** 2) * np.maximum(1 - abs(places - centres) / cell, 0)).astype(np.float32)


def _direction_shares() -> np.ndarray:
    """float32 (_STEPS + 1, DIRECTIONS): how a gradient is shared between its two nearest directions."""
    offsets = np.linspace(0, DIRECTIONS, _STEPS + 1)[:, None] - np.arange(DIRECTIONS)
    return np.maximum(1 - abs((offsets + 1) % DIRECTIONS - 1), 0).astype(np.float32)


_WEIGHTS, _SHARES = _cell_weights(), _direction_shares()


@kernel
def describe(pyramid: Pyramid, points: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """uint8 (n, SIZE) descriptors of length LENGTH."""
    descriptors = np.empty((len(points), SIZE), np.uint8)
    patch, scratch = np.empty(_SIDE * _SIDE, np.float32), np.empty((3, _SIDE * _SIDE), np.float32)
    magnitudes, turns = np.empty(_GRADIENTS, np.float32), np.empty(_GRADIENTS, np.float32)
    steps, bins, by_cell = np.empty(_GRADIENTS, np.uint32), np.empty(SIZE, np.float32), np.empty(SIZE, np.uint8)
    for i in range(len(points)):
        frame = (
            np.float64(frames[i, 0, 0]),
            np.float64(frames[i, 0, 1]),
            np.float64(frames[i, 1, 0]),
            np.float64(frames[i, 1, 1]),
        )
        sample_patch(pyramid, points[i, 0], points[i, 1], frame, _GRID, scratch, patch)
        polar_gradients(patch, _SIDE, magnitudes, turns)
        for at in range(_GRADIENTS):
            steps[at] = min(np.uint32(np.int32(turns[at] * np.float32(_STEPS) + np.float32(0.5))), np.uint32(_STEPS))
        pool_histograms(_SHARES, steps, magnitudes, _WEIGHTS, bins)
        _normalise(bins, by_cell)
        for cell in range(CELLS * CELLS):
            for direction in range(DIRECTIONS):
                descriptors[i, direction * CELLS * CELLS + cell] = by_cell[cell * DIRECTIONS + direction]
    return descriptors


@kernel
def _normalise(bins: np.ndarray, out: np.ndarray) -> None:
    energy = total = np.float32(1e-9)
    for i in range(SIZE):
        energy += bins[i] * bins[i]
    cap = _CLIP * math.sqrt(energy)
    for i in range(SIZE):
        total += min(bins[i], cap)
    scale = np.float32(LENGTH**2) / total
    for i in range(SIZE):
        out[i] = np.int32(min(math.sqrt(min(bins[i], cap) * scale) + np.float32(0.5), np.float32(255)))
