"""An object cut out of a reference or a photo, and how plain it is."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

from odd_core.detection.appearance import mask_of, window_of
from odd_core.detection.model import ReferenceViews
from odd_core.detection.references import DescribedReference
from odd_core.detection.references.views import View
from odd_core.detection.templates import Template
from odd_core.imaging.resizing import resize

PLAIN = 0.17  # the detail below which local features have little to hold on to. A DVD cover has 0.4.
_SIDE, _MEDIAN, _RIM = 64, 7, 5  # pixels, in measuring detail
_CONTRAST = 16  # grey levels


class Cutout(NamedTuple):
    rgb: np.ndarray  # uint8 (h, w, 3)
    mask: np.ndarray  # uint8 (h, w)

    @classmethod
    def of_view(cls, model: ReferenceViews, view: int) -> Self:
        return cls._tight(model.picture_of(view), model.template(view))

    @classmethod
    def of_reference(cls, described: DescribedReference, view: View) -> Self:
        preview = np.asarray(cv2.imdecode(described.preview, cv2.IMREAD_COLOR_RGB))
        return cls._tight(window_of(preview, view.window), view.template)

    @classmethod
    def of_box(cls, rgb: np.ndarray) -> Self:
        return cls(np.ascontiguousarray(rgb), np.full(rgb.shape[:2], 255, np.uint8))

    @classmethod
    def _tight(cls, rgb: np.ndarray, template: Template) -> Self:
        mask = mask_of(template, rgb.shape[1::-1])
        x, y, width, height = cv2.boundingRect((mask >= mask.max() / 2).astype(np.uint8))
        return cls(*(np.ascontiguousarray(array[y : y + height, x : x + width]) for array in (rgb, mask)))

    @property
    def elongation(self) -> float:
        """The log of its aspect ratio, which the network does not see: it is given a square."""
        return math.log(self.mask.shape[1] / self.mask.shape[0])

    def turned(self, quarters: int) -> Self:
        return type(self)(*(np.ascontiguousarray(np.rot90(array, quarters)) for array in self))

    def weights(self, columns: int, rows: int) -> np.ndarray:
        """How surely each cell of a grid is the object, up to 1. The corners of a box mostly show its backdrop."""
        x, y = ((np.arange(count, dtype=np.float32) + 0.5) * 2 / count - 1 for count in (columns, rows))
        weights = (resize(self.mask, columns, rows) + np.float32(1e-3)) * np.exp(-(x**2 + y[:, None] ** 2))
        return weights / weights.max()

    def detail(self) -> float:
        """The share that print or texture covers: what a median filter removes. That keeps outlines and shading."""
        zoom = _SIDE / math.sqrt(self.mask.size)
        columns, rows = (max(round(zoom * side), _MEDIAN) for side in self.mask.shape[::-1])
        gray = cv2.cvtColor(resize(self.rgb, columns, rows), cv2.COLOR_RGB2GRAY)
        inside = cv2.erode(self.weights(columns, rows), np.ones((_RIM, _RIM), np.uint8))
        return float(np.average(cv2.absdiff(gray, cv2.medianBlur(gray, _MEDIAN)) > _CONTRAST, weights=inside**2))


def object_view(described: DescribedReference) -> View:
    return described.views[object_view_among([bool(view.negative) for view in described.views])]


def object_view_among(negative: list[bool]) -> int:
    """Which of a reference's views shows the object best: its foreground if it has one, or else the whole."""
    return [number for number, is_negative in enumerate(negative) if not is_negative][:2][-1]
