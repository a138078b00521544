"""A picture made ready for matching and for comparing pixels."""

from dataclasses import dataclass

import numpy as np

from odd_core.features.colour import Colours, build_colours
from odd_core.features.extract import Features, extract_from
from odd_core.features.pyramid import Pyramid, build_pyramid


@dataclass(frozen=True)
class Scene:
    """Good until this thread describes another picture, since the pyramid's buffer is reused."""

    size: tuple[int, int]  # width, height
    pyramid: Pyramid
    colours: Colours
    features: Features
    rgb: np.ndarray  # at any size


def describe_scene(gray: np.ndarray, rgb: np.ndarray, count: int, mask: np.ndarray | None = None) -> Scene:
    """`rgb` is the same picture as `gray`, at any size."""
    pyramid, colours = build_pyramid(gray), build_colours(rgb)
    colours = colours._replace(zoom=colours.zoom * max(rgb.shape[:2]) / max(gray.shape))
    return Scene((gray.shape[1], gray.shape[0]), pyramid, colours, extract_from(pyramid, count, mask), rgb)
