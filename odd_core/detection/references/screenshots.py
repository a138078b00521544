"""References that are screenshots: a shop's page has one picture of the product, among text, bars and buttons."""

import cv2
import numpy as np

from odd_core.detection.references.cropping import Crop, commonest_colour
from odd_core.imaging.resizing import resize, shrink

_LEAST_SIDE = 800  # pixels: a screen has more
_WIDE, _TALL = 1.25, 1.7  # a computer's screen and a phone's; packs and covers lie between
_WORKING_SIDE = 700
_GROUND_AREA = 0.4  # of a page at least, in one neutral colour
_NEUTRAL = 24  # grey levels between its channels
_FEWEST_SHAPES = 40  # words and letters: an emblem beside a name is no page
_THINNEST = 0.04  # of the page's shorter side: text and rules are thinner
_BAR = 0.9  # of the page's width or height
_LEAST_AREA = 0.01  # of the page's
_LEAD = 2  # the product's picture is this much larger than any other


def picture_on_page(crop: Crop) -> np.ndarray | None:
    """The mask of the one picture that stands out on a page, if the crop is such a page."""
    height, width = crop.mask.shape
    if max(height, width) < _LEAST_SIDE or (width < _WIDE * height and height < _TALL * width):
        return None
    page = shrink(crop.rgb, _WORKING_SIDE)
    colour, is_ground = commonest_colour(page)
    if is_ground.mean() < _GROUND_AREA or np.ptp(colour) > _NEUTRAL:
        return None
    brush = np.ones((round(_THINNEST * min(is_ground.shape)) | 1,) * 2, np.uint8)
    shapes = cv2.findContours((~is_ground).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(shapes) < _FEWEST_SHAPES:
        return None
    blocks, details = [], []
    for shape in shapes:
        extent = np.divide(cv2.boundingRect(shape)[2:], is_ground.shape[::-1])
        if extent.prod() >= _LEAST_AREA and extent.max() < _BAR:
            block = cv2.fillPoly(np.zeros(is_ground.shape, np.uint8), [shape], 255)
            if cv2.erode(block, brush).any():
                # A button or a panel is mostly one colour, so only the rest of a block counts.
                details.append(np.count_nonzero(~commonest_colour(page[block > 0][None])[1]))
                blocks.append(cv2.fillConvexPoly(block, cv2.convexHull(shape), 255))
    most, runner_up = np.sort([0, 0, *details])[:-3:-1]
    if most < max(_LEAD * runner_up, _LEAST_AREA * is_ground.size):
        return None
    return resize(blocks[details.index(most)], width, height)
