"""Searches all of a picture file: each page, each frame of an animation, and a long picture tile by tile."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from odd_core.detection.effort import Budget
from odd_core.detection.tiling import Search, decoded_side, search_in_tiles
from odd_core.detection.tracking import Tracker
from odd_core.detection.types import Detection
from odd_core.imaging.changes import ChangeFilter
from odd_core.imaging.decode import Picture, decode
from odd_core.imaging.drawing import thumbnail
from odd_core.imaging.resizing import resize
from odd_core.imaging.sequences import Subimage
from odd_core.imaging.sources import PictureSource, read_all

STILL_SIDE = 640


@dataclass(frozen=True)
class Examination:
    """What was found in one file.

    Attributes:
        picture: The photo, or the first page or frame. Its `width` and `height` are those of the largest pages.
        detections: Down to SCORE_FLOOR. Best first, but a video's in order of time.
        stills: A JPEG of the page or frame that each detection is in, by its `page` or its `moment`.
        picture_hash: Of the file's coded pixels; set only where the examination is stored.
    """

    picture: Picture
    detections: tuple[Detection, ...]
    stills: Mapping[float, bytes] = field(default_factory=dict)
    picture_hash: str | None = None


def examine_file(source: PictureSource, budget: Budget, search: Search) -> Examination:
    """Apply `search`, which detects in one picture of a usual shape, to all that `source` shows."""
    search = partial(search_in_tiles, budget=budget, search=search)
    subimages = read_all(source, partial(decoded_side, budget))
    first = next(subimages)
    if first.page is None and first.times is None:
        return Examination(first.picture, tuple(search(first.picture)))
    examine = _examine_pages if first.page else _examine_animation
    examination = examine(first.picture, chain([first], subimages), search)
    return replace(examination, detections=tuple(sorted(examination.detections, key=lambda found: -found.score)))


def still_of(picture: Picture, detections: Sequence[Detection]) -> bytes:
    return thumbnail(picture.rgb, STILL_SIDE) if detections else b""


def _examine_animation(first: Picture, frames: Iterable[Subimage], search: Search) -> Examination:
    """Every frame that differs is searched, since an animation may show its point for a tenth of a second."""
    tracker, changes = Tracker(step=0), ChangeFilter()
    for frame in frames:
        assert frame.times
        start, end = frame.times
        if changes.passes(frame.picture.rgb):
            detections = search(frame.picture)
            still = still_of(frame.picture, detections)
        tracker.add(start, detections, still)
    return Examination(first, *tracker.finish(end))


def _examine_pages(first: Picture, pages: Iterable[Subimage], search: Search) -> Examination:
    detections: list[Detection] = []
    stills, sizes = {}, {}
    for page in pages:
        assert page.page
        sizes[page.page] = page.picture.width, page.picture.height
        if found := search(page.picture):
            detections += [replace(detection, page=page.page) for detection in found]
            stills[page.page] = still_of(page.picture, found)
    # A row has one size, within which all its boxes must lie, and to which its stills are stretched.
    width, height = map(max, zip(*sizes.values(), strict=True))
    padded: dict[float, bytes] = {page: _padded(still, sizes[page], (width, height)) for page, still in stills.items()}
    return Examination(replace(first, width=width, height=height), tuple(detections), padded)


def _padded(still: bytes, size: tuple[int, int], canvas: tuple[int, int]) -> bytes:
    """The still of a page of `size`, in the top left corner of a white canvas."""
    if size == canvas:
        return still
    (width, height), whole = np.ceil(np.array([size, canvas]) * STILL_SIDE / max(canvas)).astype(int).tolist()
    pixels = np.full((whole[1], whole[0], 3), 255, np.uint8)
    pixels[:height, :width] = resize(decode(still, STILL_SIDE).rgb, width, height)
    return thumbnail(pixels, STILL_SIDE)
