"""Finding a model's objects in one photo, without Beam."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from odd_core.detection.crowding import is_crowded
from odd_core.detection.effort import BUDGETS, Budget
from odd_core.detection.examination import Examination, examine_file
from odd_core.detection.model import Model
from odd_core.detection.scene import Scene, describe_scene
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import DEFAULT_MIN_SCORE, SCORE_FLOOR, Detection, DetectSettings, Effort, Method
from odd_core.geometry.polygons import box_and_corners, clip_to_frame
from odd_core.imaging.decode import Picture
from odd_core.imaging.resizing import rescale
from odd_core.imaging.sources import PictureSource, read_picture

if TYPE_CHECKING:
    from odd_core.detection.embedding.recognition import Recogniser

# Only the one in use is imported.
METHODS = {
    Method.GRAPH: "odd_core.detection.default:find_objects",
    Method.PAPER: "odd_core.detection.baselines.paper:find_objects",
    Method.LOWE: "odd_core.detection.baselines.lowe:find_objects",
    Method.BOW: "odd_core.detection.baselines.bow:find_objects",
    Method.BOW_L1: "odd_core.detection.baselines.bow:find_by_l1",
    Method.BOW_EUCLIDEAN: "odd_core.detection.baselines.bow:find_by_euclidean",
}
_DEFAULTS = DetectSettings()


class Detector:
    """Finds a model's objects in photos. Threads may share one, and run side by side."""

    def __init__(self, model: Model, settings: DetectSettings = _DEFAULTS) -> None:
        self.model, self.settings = model, settings
        self._budget = BUDGETS[Effort(settings.effort)]
        self._find_objects: Callable[..., Trace] = resolve_name(METHODS[Method(settings.method)])

    @classmethod
    def load(cls, path: str | os.PathLike[str], settings: DetectSettings = _DEFAULTS) -> "Detector":
        return cls(Model.load(path), settings)

    def detect(self, photo: PictureSource, min_score: float = DEFAULT_MIN_SCORE) -> list[Detection]:
        """The copies in a photo, best first."""
        return [detection for detection in self.examine(photo).detections if detection.score >= min_score]

    def examine(self, photo: PictureSource) -> Examination:
        """The decoded photo, with every candidate down to SCORE_FLOOR."""
        return examine_file(photo, self._budget, self._detect_in)

    def _detect_in(self, picture: Picture) -> list[Detection]:
        trace = self.trace(picture)
        detections = (
            self._detection(hypothesis, trace.size, picture)
            for hypothesis in trace.hypotheses
            if hypothesis.score >= SCORE_FLOOR
        )
        return [detection for detection in detections if detection]

    def read(self, photo: PictureSource) -> Picture:
        return read_picture(photo, self._budget.largest_side)

    def describe(self, picture: Picture, budget: Budget | None = None) -> Scene:
        side, features = (budget or self._budget).plan(max(picture.width, picture.height))
        gray = rescale(picture.gray, side / max(picture.gray.shape))
        return describe_scene(gray, picture.rgb, features)

    def trace(self, picture: Picture, ignored: np.ndarray | None = None) -> Trace:
        """The output of every stage.

        The default method can leave out the views where `ignored` is true. The network, which pools an object's
        views, then has no say.
        """
        trace = self._trace_local_features(picture, ignored)
        if ignored is None and self._recogniser:
            return self._recogniser.extend(trace, picture.rgb, self._budget)
        return trace

    def _trace_local_features(self, picture: Picture, ignored: np.ndarray | None) -> Trace:
        trace, closer = self.search(self.describe(picture), ignored), self._budget.when_crowded
        if closer and is_crowded(trace.hypotheses, trace.size):
            picture = picture.at_size(closer.largest_side) if picture.at_size else picture
            return self.search(self.describe(picture, closer), ignored, closer)
        return trace

    def search(self, scene: Scene, ignored: np.ndarray | None = None, budget: Budget | None = None) -> Trace:
        find_objects = self._find_objects if ignored is None else partial(self._find_objects, ignored=ignored)
        return find_objects(self.model, scene, budget or self._budget)

    def warm_up(self) -> None:
        """Load or compile the kernels now, which the first photo would otherwise wait for."""
        self.examine(self.model.preview(self.model.references[0].name))

    @cached_property
    def _recogniser(self) -> "Recogniser | None":
        if not self.model.embedded or self.settings.method != Method.GRAPH:
            return None
        from odd_core.detection.embedding.recognition import Recogniser

        return Recogniser.of(self.model)

    def _detection(self, hypothesis: Hypothesis, size: tuple[int, int], picture: Picture) -> Detection | None:
        """The part of a hypothesis that lies inside the photo, in full-size pixels."""
        width, height = picture.width, picture.height
        corners = clip_to_frame((hypothesis.outline + 0.5) * (width / size[0], height / size[1]), (width, height))
        if corners is None:
            return None
        box, outline = box_and_corners(corners)
        return Detection(
            object=self.model.objects[hypothesis.object].id,
            box=box,
            score=round(hypothesis.score, 4),
            outline=outline,
            reference=self.model.references[self.model.views.references[hypothesis.view]].name,
            reason=hypothesis.reason,
        )
