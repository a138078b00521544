"""Whether an editor could have made one picture from another, judged by geometry alone.

An editor stretches, mirrors, crops, pads and turns about the middle. A camera that moved or turned does more.
"""

import numpy as np

from odd_core.duplicates.agreement import zoom
from odd_core.duplicates.registration import corners
from odd_core.geometry.homography import project
from odd_core.retrieval.indexing.entry import IndexEntry
from odd_core.retrieval.searching.matching import InlierMatches

SLACK = 4.0  # Canvas pixels.
MAX_SKEW = 0.005  # Radians by which axes may miss the perpendicular, or upright ones the vertical.
EXACTLY_UPRIGHT = 0.001  # Radians. No hand holds a camera this steady.
MAX_TURNED_ZOOM = 1.65  # What cropping away the blank corners of a turned picture can take.
MAX_STRAIGHTENED_ZOOM = 1.3
MAX_STRAIGHTENING = np.radians(10)
SEPARATE_CROPS = 40  # Canvas pixels. A smaller shift without a crop is a hand that shook.


def affine_fit(source: IndexEntry, target: IndexEntry, verified: InlierMatches) -> tuple[np.ndarray, float]:
    """The best affine map, 3 x 3, and its median error in units of how well each feature can be placed."""
    given = np.column_stack([source.points[verified.source], np.ones(len(verified.source))])
    wanted = target.points[verified.target]
    sigmas = np.sqrt(abs(np.linalg.det(target.frames[verified.target])))
    uncertainty = max(1, zoom(verified.target_from_source, source)) + 0.25 * sigmas  # A pixel of the coarser picture.
    errors = np.hypot(*(project(verified.target_from_source, given[:, :2]) - wanted).T) / uncertainty
    for _ in range(4):
        weighted = given.T / (uncertainty**2 * (1 + errors**2) ** 2)
        solution = np.linalg.solve(weighted @ given + 1e-9 * np.eye(3), weighted @ wanted)
        errors = np.hypot(*(given @ solution - wanted).T) / uncertainty
    return np.vstack([solution.T, [0, 0, 1]]), float(np.median(errors))


def is_upright(affine: np.ndarray, radians: float = 3 * MAX_SKEW) -> bool:
    """Whether edges stay about parallel to edges, as those of anything stamped on pictures do."""
    return bool(_tilts(affine).max() < radians)


def is_edit(source: IndexEntry, target: IndexEntry, affine: np.ndarray, is_exact: bool) -> bool:
    """Judge an affine map between two pictures, which `is_exact` if they then agree in every detail."""
    short, long = np.sort(np.linalg.svd(affine[:2, :2], compute_uv=False))
    overhang, cut = sorted((_reach(source, target, affine), _reach(target, source, np.linalg.inv(affine))))
    # A small picture's pixels are large on the canvas.
    slack = SLACK * max(1, *(max(entry.canvas) / max(entry.width, entry.height) / 2 for entry in (source, target)))
    if cut < slack or (overhang < slack and is_upright(affine, EXACTLY_UPRIGHT)):
        return True

    # A camera can zoom and roll too, so a crop or a turn must be exact to pass as an editor's.
    if not is_exact:
        return False
    if is_upright(affine, MAX_SKEW):
        return not slack < overhang < SEPARATE_CROPS
    if long > (1 + 2 * MAX_SKEW) * short or max(long, 1 / short) > MAX_TURNED_ZOOM:
        return False
    off_centre = project(affine, corners(source.canvas)).mean(axis=0) - corners(target.canvas).mean(axis=0)
    straightened = (
        overhang < slack and max(long, 1 / short) < MAX_STRAIGHTENED_ZOOM and _tilts(affine).max() < MAX_STRAIGHTENING
    )
    return bool(straightened or np.hypot(*off_centre) < slack / 3)


def _reach(source: IndexEntry, target: IndexEntry, affine: np.ndarray) -> float:
    """How far the source reaches beyond the target."""
    aligned = project(affine, corners(source.canvas))
    return float(max((-0.5 - aligned).max(), (aligned + 0.5 - target.canvas).max()))


def _tilts(affine: np.ndarray) -> np.ndarray:
    """The angles between the images of the two axes and the axes nearest to them."""
    small, large = np.sort(abs(affine[:2, :2]), axis=0)
    return np.arctan2(small, large)
