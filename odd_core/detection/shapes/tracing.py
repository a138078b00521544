"""Tracing a reference: which of its level lines make up the logo, if it is a simple one."""

import math

import cv2
import numpy as np

from odd_core.detection.shapes.fourier import align, describe, resample
from odd_core.detection.shapes.level_lines import LevelLines, as_pairs, level_lines
from odd_core.imaging.resizing import rescale

_SIDE = 128  # the root of the area at which a view is traced
_PADDING = 4  # closes the lines that a tight crop touches
_STEP = 16  # grey levels between thresholds
_CUT = 0.15  # a line with more than this share on the frame is of something that the crop cut through
_FAINT = 0.4  # of the contrast of a level's main line
_LEAST_SPAN, _WHOLE_SPAN = 0.55, 0.75  # of the view's size
_RUNNER_UP = 0.6  # of the best level's salience
_MOST_TRACINGS = 3
_NEAR, _SAME = 2.5, 0.85  # two lines are the same if this share of one is within this many pixels of the other
_TWIN_AREA, _TWIN_DISTANCE = 0.45, 0.3  # the two sides of a stroke that outlines a shape
_SPECK = 0.02  # of the main line's area
_EMBLEM, _FEWEST_LETTERS = 0.6, 2  # an emblem's share of all the ink, and the shapes beside it that make a name
_EVEN = 0.12  # of the contrast: how far most pixels of a flat picture lie from their tone's colour
_MOST_BLOBS, _LEAST_BLOB = 24, 4  # of a simple picture; and the pixels of one
_OTHER_EDGES = 0.55  # the most of a simple picture's gradients that lie away from its shapes' outlines


def is_simple(rgb: np.ndarray) -> bool:
    """Whether a picture in two tones has few shapes, and most of its edges on them.

    A cover or a page has many shapes, and a building against the sky much else. Those have features enough.
    """
    blobs = cv2.findContours(_light_pixels(rgb), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    if sum(cv2.contourArea(blob) >= _LEAST_BLOB for blob in blobs) > _MOST_BLOBS:
        return False
    rgb = _at_tracing_size(rgb)
    edges = cv2.morphologyEx(_smooth_gray(rgb), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    outlines = cv2.morphologyEx(_light_pixels(rgb), cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
    return bool(edges[outlines == 0].sum() <= _OTHER_EDGES * edges.sum())


def is_flat(rgb: np.ndarray) -> bool:
    """Whether each of a picture's two tones is one colour, unlike a shaded thing or a building against the sky."""
    light = _light_pixels(rgb)
    tones = [rgb[cv2.erode(tone, np.ones((3, 3), np.uint8)) > 0] for tone in (light, 1 - light)]
    if not all(map(len, tones)):
        return True  # Thin strokes have no inside.
    medians = [np.median(tone, axis=0) for tone in tones]
    deviations = (np.linalg.norm(tone - median, axis=1) for tone, median in zip(tones, medians, strict=True))
    return all(np.quantile(each, 0.8) < _EVEN * np.linalg.norm(medians[0] - medians[1]) for each in deviations)


def _light_pixels(rgb: np.ndarray) -> np.ndarray:
    return cv2.threshold(_smooth_gray(rgb), 0, 1, cv2.THRESH_OTSU)[1]


def _smooth_gray(rgb: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY), (3, 3), 0)


def _at_tracing_size(rgb: np.ndarray) -> np.ndarray:
    return rescale(np.ascontiguousarray(rgb), _SIDE / math.sqrt(rgb[..., 0].size))


def trace(rgb: np.ndarray) -> tuple[np.ndarray, list[LevelLines]]:
    """The picture at the size at which it was traced, and the few sets of lines that may each be the logo."""
    rgb = _at_tracing_size(rgb)
    size = np.array(rgb.shape[1::-1])
    ground = np.median(np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]]), axis=0).tolist()
    padded = cv2.copyMakeBorder(rgb, _PADDING, _PADDING, _PADDING, _PADDING, cv2.BORDER_CONSTANT, value=ground)
    lines = level_lines(padded, _STEP)
    lines = lines._replace(points=lines.points - _PADDING * (1 + 1j))
    lines = lines.select(_on_frame(lines, size) < _CUT)
    levels = [_without_faint(lines.select(lines.levels == level)) for level in np.unique(lines.levels)]
    levels = sorted((level for level in levels if _span(level.points, size) > _LEAST_SPAN), key=_salience, reverse=True)
    tracings: list[LevelLines] = []
    for level in levels:
        if len(tracings) >= _MOST_TRACINGS or _salience(level) < _RUNNER_UP * _salience(levels[0]):
            break
        tracings += [new for new in _readings(level, size) if not any(_coincide(new, old) for old in tracings)]
    return rgb, tracings


def _readings(lines: LevelLines, size: np.ndarray) -> list[LevelLines]:
    """One level's lines as a logo.

    Where one line fills the crop, what touches the frame beside it is backdrop. A shape drawn in outline is read
    once by each side of its stroke, since it may be printed solid too. An emblem also goes without its name.
    """
    described = describe(lines.points)
    areas, numbers = abs(described.areas), np.arange(len(lines.points))
    main = areas.argmax()
    if _span(lines.points[main], size) < _WHOLE_SPAN:
        return [lines]
    twins = (areas > _TWIN_AREA * areas[main]) & (align(described.spectra, described.spectra[main])[0] < _TWIN_DISTANCE)
    details = ~twins & (_on_frame(lines, size) == 0) & (areas > _SPECK * areas[main])
    pairs = as_pairs(lines.points)
    outside = np.array([cv2.pointPolygonTest(pairs[main], start, False) < 0 for start in pairs[:, 0].tolist()])
    letters = areas[details & outside]
    if len(letters) >= _FEWEST_LETTERS and areas[main] > _EMBLEM * (areas[main] + letters.sum()):
        details &= ~outside
    return [lines.select(details | (numbers == twin)) for twin in numbers[twins]]


def _on_frame(lines: LevelLines, size: np.ndarray) -> np.ndarray:
    pairs = as_pairs(lines.points)
    return ((pairs < 1) | (pairs > size - 2)).any(axis=2).mean(axis=1)


def _span(points: np.ndarray, size: np.ndarray) -> float:
    return math.sqrt(np.ptp(points.real) * np.ptp(points.imag) / size.prod())


def _without_faint(lines: LevelLines) -> LevelLines:
    return lines.select(lines.contrasts >= _FAINT * lines.contrasts[(lines.contrasts * lines.lengths).argmax()])


def _salience(lines: LevelLines) -> float:
    """By area and not by length, which would favour a threshold that runs through a texture."""
    return math.sqrt(lines.contrasts**2 @ [cv2.contourArea(line) for line in as_pairs(lines.points)])


def _coincide(a: LevelLines, b: LevelLines) -> bool:
    longest = a.points[a.lengths.argmax()]
    return bool((abs(longest[:, None] - resample(b.points, 256).ravel()).min(axis=1) < _NEAR).mean() > _SAME)
