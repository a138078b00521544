"""What JPEG's 8 x 8 blocks tell of a pair's history. Every function takes grey pictures at a file's own resolution.

Compression leaves most of a block's DCT coefficients at zero, and the rest on a lattice. Whatever is made from the
file inherits that pattern, while the file's own source does not have it.
"""

import numpy as np
from scipy.fft import dctn

OFF_GRID = 3, 5
NONZERO = 2  # Rounding to 8 bits moves a coefficient by less.
MIN_CONTRAST = 10
MAX_SENSOR_NOISE = 16
MAX_SHADING = 2  # Half-waves in a block, across and down together.
MIN_SHARPENING = 1.25  # Of `amplification`.
MIN_COEFFICIENTS = 200

_FREQUENCIES = np.add.outer(range(8), range(8)).ravel()[1:]
_AC_BASIS = dctn(np.eye(64, dtype=np.float32).reshape(64, 8, 8), axes=(1, 2), norm="ortho").reshape(64, 64)[:, 1:]


def coefficients(shades: np.ndarray) -> np.ndarray:
    """Each block's 63 AC coefficients, on JPEG's scale."""
    return _blocks(shades).astype(np.float32) @ _AC_BASIS


def grid_strength(shades: np.ndarray) -> float:
    """How much sparser the coefficients are on the grid than off it: about 0.6 for a JPEG, and 0 for its source."""
    down, across = OFF_GRID
    on, off = (np.log(abs(coefficients(part)) + 0.5) for part in (shades[:-down, :-across], shades[down:, across:]))
    return float(off.mean() - on.mean())


def detail_lead(first: np.ndarray, second: np.ndarray) -> float:
    """The share of faint detail that only the first has, less the share that only the second has.

    Blocks with strong contrast are left out, since a change of tones gives them coefficients of its own.
    """
    a, b = abs(coefficients(first)), abs(coefficients(second))
    contrast = np.linalg.norm(np.maximum(a, b), axis=1)
    if not (contrast > MIN_CONTRAST).any():
        return 0.0
    low_contrast = contrast <= np.median(contrast[contrast > MIN_CONTRAST])
    in_first, in_second = a[low_contrast] > NONZERO, b[low_contrast] > NONZERO
    return float((in_first.sum() - in_second.sum()) / max((in_first | in_second).sum(), 1))


def amplification(first: np.ndarray, second: np.ndarray) -> float:
    """How many times as strong the first has the detail that both have. Compression leaves this near 1."""
    a, b = coefficients(first), coefficients(second)
    both = (abs(a) + abs(b) > 2 * MIN_CONTRAST) & (a * b > NONZERO**2)  # Quantisation rounds faint ones up.
    return float(np.median(a[both] / b[both])) if both.sum() >= MIN_COEFFICIENTS else 1.0


def unexplained_share(own: np.ndarray, other: np.ndarray, steps: np.ndarray | None) -> float:
    """The share of a picture's detail that quantising the other with its `steps` would not have given."""
    a, b = coefficients(own), coefficients(other)
    # The picture may have been turned since it was quantised.
    limits = 1 + (0 if steps is None else np.maximum(steps, steps.T).ravel()[1:] / 2)
    detail = np.maximum(abs(a), abs(b)) > NONZERO
    return float((detail & (abs(a - b) > limits)).sum() / max(detail.sum(), 1))


def sign_disagreement(first: np.ndarray, second: np.ndarray, clipped: np.ndarray) -> float:
    """The share of faint coefficients that have opposite signs, as sensor noise makes them and requantising cannot.

    Clipping can, so blocks with a pixel of the mask `clipped` are left out, as are the waves that a vignette adds.
    """
    unclipped = ~_blocks(clipped).any(axis=1)
    a, b = (coefficients(shades)[np.ix_(unclipped, _FREQUENCIES > MAX_SHADING)] for shades in (first, second))
    low, high = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b))
    faint = (low > NONZERO) & (high < np.minimum(3 * low, MAX_SENSOR_NOISE))
    return float((a * b < 0)[faint].mean()) if faint.sum() >= MIN_COEFFICIENTS else 0.0


def _blocks(shades: np.ndarray) -> np.ndarray:
    rows, columns = (length // 8 for length in shades.shape)
    return shades[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8).swapaxes(1, 2).reshape(-1, 64)
