"""One view of an object: the nodes of its spatial graph, its template and its outline."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from odd_core.detection.palette import BINS, histogram
from odd_core.detection.references.cropping import Crop, hull_of
from odd_core.detection.scene import Scene, describe_scene
from odd_core.detection.templates import CELLS, COARSE, COLOUR, FINE, Template, grid_for, warp_colours, warp_gray
from odd_core.features.extract import Features, extract, inverted
from odd_core.geometry.boxes import Box
from odd_core.imaging.resizing import rescale, resize

SIDE = 360  # the root of a view's area
FEATURES = 700
SQUEEZE = 0.55  # across and down, as a slanted view would be
SQUEEZED_FEATURES = 250
SETTINGS = {"side": SIDE, "features": FEATURES, "squeeze": SQUEEZE, "squeezed_features": SQUEEZED_FEATURES}
_ENLARGEMENT = 2.0  # the most that a small reference is enlarged by
_THINNEST = 24  # pixels across a view, however long and thin its object
_NEIGHBOURS = 32  # edges that leave a node
_CORNERS = 12
_DARK_GROUND = np.uint8(40)
_TWO_TONE, _LINE_ART = 0.8, 0.92  # artwork's two-tone share: of its template, or at full size if its strokes are thin
_OWN_ARRAYS = ("reaches", "on_backdrop", "outline", "window", "negative", "artwork")


@dataclass(frozen=True)
class View:
    features: Features
    reaches: np.ndarray  # float16 (n,)
    on_backdrop: np.ndarray  # bool (n,): beside the foreground, if the picture has one
    template: Template
    outline: np.ndarray  # float32 (_CORNERS, 2)
    window: np.ndarray  # float32 (4,)
    negative: np.ndarray  # bool ()
    artwork: np.ndarray  # bool (): flat and in two tones, like a logo that may as well be printed light on dark

    def to_arrays(self) -> dict[str, np.ndarray]:
        return vars(self.features) | self.template._asdict() | {name: getattr(self, name) for name in _OWN_ARRAYS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> "View":
        return cls(
            features=Features(*(arrays[prefix + name] for name in ("points", "frames", "descriptors"))),
            template=Template(*(arrays[prefix + name] for name in Template._fields)),
            **{name: arrays[prefix + name] for name in _OWN_ARRAYS},
        )


def describe_view(crop: Crop, window: Box = (0, 0, 1, 1), foreground: np.ndarray | None = None) -> View:
    """`window` is where the crop lies in its reference, and `foreground` a mask of what stands out in it."""
    zoom = max(min(SIDE / math.sqrt(crop.mask.size), _ENLARGEMENT), _THINNEST / min(crop.mask.shape))
    rgb, mask = rescale(crop.rgb, zoom), rescale(crop.mask, zoom)
    gray, solid = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (mask > 32).astype(np.uint8)
    # An outline may stand against anything, so the squeezed copies see it against a dark ground.
    on_dark = np.where(solid, gray, _DARK_GROUND)
    squeezed = [_squeezed_features(on_dark, solid, factors) for factors in ((SQUEEZE, 1), (1, SQUEEZE))]
    scene = describe_scene(gray, rgb, FEATURES, solid)
    features = Features(
        *map(np.concatenate, zip(*(vars(part).values() for part in (scene.features, *squeezed)), strict=True))
    )
    (x, y), template = features.points.astype(np.intp).T, _template(scene, mask)
    return View(
        features=features,
        reaches=_reaches(features.points, scene.features.points),
        on_backdrop=np.zeros(len(features), bool) if foreground is None else rescale(foreground, zoom)[y, x] < 128,
        template=template,
        outline=_outline(mask),
        window=np.array(window, np.float32),
        negative=np.array(False),
        artwork=np.array(_two_tone_share(*template.fine) > _TWO_TONE or _two_tone_share(gray, mask) > _LINE_ART),
    )


def _two_tone_share(gray: np.ndarray, mask: np.ndarray) -> float:
    """The share of a picture's variance that one threshold explains."""
    values = np.sort(gray[mask > 127]).astype(np.float64)
    if len(values) < 2 or values[0] == values[-1]:
        return 0
    below = np.arange(1, len(values))
    between = (values - values.mean()).cumsum()[:-1] ** 2 / (below * below[::-1])  # Otsu's criterion
    return float(between.max() / values.var())


def negative_of(view: View) -> View:
    fine, coarse = (np.stack([255 - gray, mask]) for gray, mask in (view.template.fine, view.template.coarse))
    template = view.template._replace(fine=fine, coarse=coarse, colourful=np.array([False]))
    return replace(view, features=inverted(view.features), template=template, negative=np.array(True))


def _squeezed_features(gray: np.ndarray, mask: np.ndarray, factors: tuple[float, float]) -> Features:
    """The features of a squeezed copy, in the pixels of the original."""
    size = np.array(gray.shape[::-1])
    width, height = (size * factors).round().astype(int).tolist()
    features = extract(resize(gray, width, height), SQUEEZED_FEATURES, resize(mask, width, height))
    stretch = (size / (width, height)).astype(np.float32)
    return Features((features.points + 0.5) * stretch - 0.5, features.frames * stretch[:, None], features.descriptors)


def _reaches(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The distance from each point to the furthest of its nearest neighbours."""
    if len(neighbours) <= _NEIGHBOURS:
        return np.full(len(points), np.inf, np.float16)
    squares = (points[:, :1] - neighbours[:, 0]) ** 2 + (points[:, 1:] - neighbours[:, 1]) ** 2
    return np.sqrt(np.partition(squares, _NEIGHBOURS)[:, _NEIGHBOURS]).astype(np.float16)


def _template(scene: Scene, mask: np.ndarray) -> Template:
    across, down = grid_for(*scene.size)
    template = Template(
        size=np.array(scene.size, np.float32),
        grid=np.array([across, down], np.int32),
        fine=np.zeros((2, CELLS * FINE**2), np.uint8),
        coarse=np.zeros((2, CELLS * COARSE**2), np.uint8),
        colours=np.zeros((4, CELLS * COLOUR**2), np.int8),
        palette=np.zeros(BINS, np.float32),
        colourful=np.array([scene.colours.colourful]),
    )
    for side, pixels in ((FINE, template.fine), (COARSE, template.coarse)):
        gray = warp_gray(scene.pyramid, template, np.eye(3), side)[0]
        pixels[:, : len(gray)] = gray.round(), resize(mask, across * side, down * side).ravel()
    colours = warp_colours(scene.colours, template, np.eye(3), 0)
    colours[3] = resize(mask, across * COLOUR, down * COLOUR).ravel() / 255
    template.colours[:, : colours.shape[1]] = (127 * colours).round()
    template.palette[:] = histogram(colours, colours[3])
    return template


def _outline(mask: np.ndarray) -> np.ndarray:
    """A convex polygon around the mask, its last corner repeated as needed."""
    corners: np.ndarray = hull_of(mask).astype(np.float32)
    if len(corners) > _CORNERS:
        corners = cv2.approxPolyN(corners, _CORNERS)
    corners, size = corners.reshape(-1, 2), np.array(mask.shape[::-1], np.float32)
    corners = corners * size / (size - 1) - 0.5  # from the centres of the outermost pixels to their edges
    return np.pad(corners, ((0, _CORNERS - len(corners)), (0, 0)), "edge")
