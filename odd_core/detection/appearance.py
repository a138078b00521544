"""A view as inspection needs it, made from the model's preview when a candidate of it first comes up."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from odd_core.detection.templates import FINE, Template
from odd_core.geometry.matches import Regions
from odd_core.imaging.resizing import resize

SIDE = 128  # the root of the area at which a view and a photo are compared: enough to read a flavour's name
_THINNEST = 16
_RIM = 0.1, 0.6  # of the greatest depth: between these, a pixel goes from rim to interior
_NEUTRAL, _BLACK, _WHITE = 30, 50, 205  # grey levels


@dataclass(frozen=True)
class Appearance:
    """Maps have half the picture's width and height."""

    rgb: np.ndarray  # uint8 (h, w, 3)
    mask: np.ndarray  # uint8 (h, w)
    size: tuple[float, float]  # of the view, in the pixels of its nodes
    nodes: Regions
    codes: np.ndarray  # int8 (n, dimensions)
    on_backdrop: np.ndarray  # bool (n,)
    uncropped: bool  # the reference may show more than the object
    colourful: bool  # false for a negative too
    drawn_in_grey: bool  # artwork without colours, which unlike a black-and-white photo means that it has none
    any_colour: bool  # artwork that is the same object in whatever colours it is printed
    is_logo: bool  # its object is a simple one, which is sought by shape too

    @cached_property
    def gray(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)

    @cached_property
    def extent(self) -> np.ndarray:
        """A map of how surely each pixel is the object."""
        return halve(self.mask).astype(np.float32) / 255

    @cached_property
    def interior(self) -> np.ndarray:
        """A map that leaves out the rim, where hands, side faces and the background differ between true copies."""
        depth = cv2.distanceTransform(np.pad(self.extent > 0.5, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        return ramp(depth / (depth.max() + 1e-3), *_RIM)

    @cached_property
    def foreground(self) -> np.ndarray:
        """A map of what stands in front of the backdrop, going by the nodes on it."""
        points = self.nodes.points[~self.on_backdrop] * np.divide(self.extent.shape[::-1], self.size)
        blank = np.zeros_like(self.extent)
        return cv2.fillConvexPoly(blank, cv2.convexHull(points.astype(np.int32)), 1) if len(points) else blank


def window_of(rgb: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The part of a reference that a view shows, mirrored if the view is."""
    x, y, width, height = (window * np.tile(rgb.shape[1::-1], 2)).round().astype(int)
    return rgb[y : y + height, x : x + width] if width > 0 else rgb[y : y + height, max(x + width, 0) : x][:, ::-1]


def at_working_size(rgb: np.ndarray, template: Template) -> tuple[np.ndarray, np.ndarray]:
    """A view's picture and its mask, SIDE across or as sharp as the picture is."""
    zoom = min(SIDE / math.sqrt(template.size.prod()), rgb.shape[1] / template.size[0])
    width, height = np.maximum(2 * (template.size * zoom / 2).round(), _THINNEST).astype(int).tolist()
    small = cv2.resize(np.ascontiguousarray(rgb), (width, height), interpolation=cv2.INTER_AREA)
    return small, mask_of(template, (width, height))


def mask_of(template: Template, size: tuple[int, ...]) -> np.ndarray:
    """A view's mask, at a given width and height."""
    across, down = template.grid * FINE
    return cv2.resize(template.fine[1, : across * down].reshape(down, across), size)


def is_on_paper(rgb: np.ndarray, mask: np.ndarray) -> bool:
    """Whether the commoner of two tones is white or black. A coloured or grey ground belongs to the design."""
    pixels = rgb[mask >= mask.max() / 2]
    light = cv2.threshold(cv2.cvtColor(pixels[None], cv2.COLOR_RGB2GRAY), 0, 1, cv2.THRESH_OTSU)[1][0] > 0
    ground = pixels[light if light.mean() > 0.5 else ~light].mean(axis=0)
    return bool(np.ptp(ground) < _NEUTRAL and not _BLACK < ground.mean() < _WHITE)


def halve(pixels: np.ndarray) -> np.ndarray:
    return resize(pixels, pixels.shape[1] // 2, pixels.shape[0] // 2)


def ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    """A soft threshold: 0 at `zero`, 1 at `one`, and linear between."""
    return np.minimum(np.maximum((values - zero) * (1 / (one - zero)), 0), 1)


def average(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.vdot(values, weights) / (weights.sum() + 1e-3))
