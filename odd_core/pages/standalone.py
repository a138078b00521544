"""The report as one file to pass on, which holds a close-up of each find and a small picture of its surroundings."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from odd_core.detection.types import Detection
from odd_core.errors import OddError
from odd_core.geometry.boxes import Box
from odd_core.imaging.decode import Picture, decode
from odd_core.imaging.frames import cut
from odd_core.imaging.kinds import is_video
from odd_core.io import files
from odd_core.io.parallel import parallel_map
from odd_core.pages.gallery import Gallery, find_id, picture_name
from odd_core.pages.previews import PREVIEWS_AT_ONCE
from odd_core.pages.rendering import data_uri
from odd_core.storage.results import Row, thumbnails
from odd_core.storage.results.close_ups import read_examined, side_to_decode
from odd_core.storage.results.corrected import CorrectedResults

MAX_FINDS = 2_000
_CLOSE_UP = 1.3  # of a find's longer side; report_pictures.js shows the same square
_CLOSE_UP_SIDE = 288
_COARSE = 0.5  # A thumbnail with less than this share of a close-up's pixels makes it worth reading the photo.


def standalone_report(corrected: CorrectedResults) -> str:
    """The page, with the best finds from the threshold up."""
    gallery = Gallery.collect(corrected, corrected.results.rows(), MAX_FINDS, corrected.min_score)
    frames, references = defaultdict[tuple[Row, float | None], list[Detection]](list), set()
    for row in gallery.rows:
        for find, _, _ in gallery.verdicts(corrected, row):
            frames[row, thumbnails.frame_of(find)].append(find)
            references.add(thumbnails.reference_thumbnail(row.model, find.reference))

    embedded = _Embedded(corrected.results.folder)
    list(parallel_map(embedded.add_reference, references, PREVIEWS_AT_ONCE))
    list(parallel_map(lambda key: embedded.add_frame(key[0], key[1], frames[key]), frames, PREVIEWS_AT_ONCE))
    return gallery.page(corrected, pictures=embedded.pictures, closeUps=embedded.close_ups)


class _Embedded:
    """Pictures as data URIs. One that cannot be read is left out."""

    def __init__(self, results: str) -> None:
        self._results = results
        self.pictures: dict[str, str] = {}
        self.close_ups: dict[str, Any] = {}

    def add_reference(self, name: str) -> None:
        with suppress(OddError):
            self.pictures[name] = data_uri(self._read(name))

    def add_frame(self, row: Row, frame: float | None, finds: list[Detection]) -> None:
        name, whole = thumbnails.photo_thumbnail(row.content_hash or "", frame), (0, 0, row.width or 1, row.height or 1)
        regions = {find_id(find): _region(find, whole) for find in finds}
        smallest = min(regions.values(), key=lambda region: max(region[2:]))
        picture: Picture | None = None
        with suppress(OddError):
            picture = replace(decode(self._read(name), thumbnails.MAX_SIDE), width=whole[2], height=whole[3])
        needed = _COARSE * whole[2] * min(_CLOSE_UP_SIDE / max(smallest[2:]), 1)
        # In a bucket, each frame of a video would take a download of all of it.
        if not picture or (picture.rgb.shape[1] < needed and not is_video(row.photo)):
            with suppress(OddError):
                picture = read_examined(row, frame, side_to_decode(row, smallest, _CLOSE_UP_SIDE))
        if picture:
            self.pictures[name] = data_uri(cut(picture, whole, thumbnails.LONG_SIDE))
            for number, region in regions.items():
                self.close_ups[f"{picture_name(row)}:{number}"] = region, data_uri(cut(picture, region, _CLOSE_UP_SIDE))

    def _read(self, name: str) -> bytes:
        return files.read(thumbnails.thumbnail_path(self._results, name))


def _region(find: Detection, whole: Box) -> Box:
    """The square around a find, kept within the photo."""
    x, y, width, height = find.box
    across, down = (min(math.ceil(_CLOSE_UP * max(width, height, 1)), side) for side in whole[2:])
    left = min(max(round(x + (width - across) / 2), 0), whole[2] - across)
    top = min(max(round(y + (height - down) / 2), 0), whole[3] - down)
    return left, top, across, down
