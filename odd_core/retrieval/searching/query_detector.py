"""The detector, trained on a query alone. Importing and training it take longer than a search of the index."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np

from odd_core.detection.detector import Detector
from odd_core.detection.examination import Examination
from odd_core.detection.references import describe_reference
from odd_core.detection.training import train
from odd_core.detection.types import DEFAULT_MIN_SCORE, DetectSettings, Effort, Reference
from odd_core.detection.video import examine_video
from odd_core.imaging.decode import Picture, decode
from odd_core.imaging.frames import read_frame
from odd_core.imaging.kinds import is_video
from odd_core.imaging.resizing import resize
from odd_core.io import files
from odd_core.retrieval.indexing.entry import THUMBNAIL_SIDE, small_thumbnail
from odd_core.retrieval.searching.hit import Hit
from odd_core.retrieval.searching.query import Query

REFERENCE_SIDE = 1600  # as in `odd train`
FRAME_SIDE = 1920
LEAD_SCORE = 0.25  # A weaker candidate seldom becomes a find.
MIRRORED_MIN_SCORE = 0.8  # Mirror images are the rarer kind, so they need four times the odds.
_AS_GIVEN, _MIRRORED = Reference("query", "as given"), Reference("query", "mirrored")


class QueryDetector:
    """Looks for a query and its mirror image in files. Threads may share one.

    Raises:
        OddError: The query is too small or too plain to be found.
    """

    def __init__(self, query: Query, effort: Effort = Effort.NORMAL) -> None:
        picture = query.picture
        if picture.at_size and not query.is_box:
            picture = picture.at_size(REFERENCE_SIDE)
        described = [describe_reference(_AS_GIVEN, picture), describe_reference(_MIRRORED, _mirrored(picture))]
        self.views = [view.features for reference in described for view in reference.views]
        """The features of each form in which the query is sought: mirrored, as a negative, without its backdrop."""
        self._either, self._as_given, self._mirrored = (
            Detector(train(references, []).model, DetectSettings(effort=effort))
            for references in (described, described[:1], described[1:])
        )

    def find(self, path: str, size: int, time: float | None = None) -> Hit | None:
        """The best copy in a file of `size` bytes, or in a clip's frame at `time`. Its score is the detector's."""
        # One model of both forms passes over most files in one look. It makes more false finds than a model of either
        # form alone, so those give the verdict, which is then the one that `odd train` and `odd detect` would give.
        with _examiner(path, time) as examine:
            leads = {lead.reference for lead in examine(self._either).detections if lead.score >= LEAD_SCORE}
            judges = [(self._as_given, DEFAULT_MIN_SCORE)] if leads else []
            judges += [(self._mirrored, MIRRORED_MIN_SCORE)] if _MIRRORED.name in leads else []
            for detector, min_score in judges:
                examination = examine(detector)
                if any(detection.score >= min_score for detection in examination.detections):
                    return _best_hit(path, size, time, examination)
        return None


@contextmanager
def _examiner(path: str, time: float | None) -> Iterator[Callable[[Detector], Examination]]:
    if time is not None:
        frame = read_frame(path, time, FRAME_SIDE)
        pixels = resize(frame.rgb, frame.width, frame.height)  # so that boxes are in full-size pixels
        yield lambda detector: detector.examine(pixels)
    elif is_video(path):
        with files.local_copy(path) as local_path:
            yield lambda detector: examine_video(detector, local_path, map, threads=1)  # Files fill the cores.
    else:
        yield lambda detector: detector.examine(path)


def _best_hit(path: str, size: int, time: float | None, examination: Examination) -> Hit:
    best, picture = max(examination.detections, key=lambda detection: detection.score), examination.picture
    frame = best.page or best.moment
    shown = picture if frame is None else decode(examination.stills[frame], THUMBNAIL_SIDE)
    return Hit(
        photo=path,
        score=best.score,
        verified=True,
        box=best.box,
        outline=best.outline,
        matches=0,
        width=picture.width,
        height=picture.height,
        time=best.moment if time is None else time,
        size=size,
        thumbnail=small_thumbnail(shown.rgb),
        page=best.page,
    )


def _mirrored(picture: Picture) -> Picture:
    def flip(pixels: np.ndarray) -> np.ndarray:
        return cv2.flip(pixels, 1)

    alpha = None if picture.alpha is None else flip(picture.alpha)
    return replace(picture, rgb=flip(picture.rgb), gray=flip(picture.gray), alpha=alpha, at_size=None)
