"""Tells the frames that show something new from those that repeat an earlier one."""

import cv2
import numpy as np

from odd_core.imaging.resizing import shrink

_CELLS = 192  # along the frame's long side; the smallest object that can be found spans six
_NOISE = 8  # levels by which compression and the sensor move a cell's mean


class ChangeFilter:
    """Compares each frame with the last one that passed, so that a slow fade or drift adds up to a change."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None

    def passes(self, pixels: np.ndarray) -> bool:
        cells, last = shrink(pixels, _CELLS), self._last
        if last is not None and last.shape == cells.shape and cv2.norm(cells, last, cv2.NORM_INF) <= _NOISE:
            return False
        self._last = cells
        return True
