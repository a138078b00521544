"""The measurements behind paper.py."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from labelled_sets import SETS, Photo, best_finds, model_of, photos_of, references_of, spread

from odd_core.detection.baselines.paper import T
from odd_core.detection.model import Model
from odd_core.detection.types import DEFAULT_MIN_SCORE, Method
from odd_core.evaluation.curves import Curve
from odd_core.imaging.decode import from_array

FULL_METHODS = (Method.GRAPH, Method.PAPER)
REFERENCE_COUNTS = (1, 2, 3)
SIZES = (1.0, 0.8, 0.65, 0.5, 0.35, 0.25, 0.15)
SIZE_SETS = ("covers", "turntable")
SIZE_PHOTOS = 40  # of each


@dataclass
class Claims:
    """The tags of some photos, as `odd evaluate` counts them."""

    scores: Counter[tuple[float, bool]] = field(default_factory=Counter)
    positives: int = 0
    negatives: int = 0

    def add(self, photo: Photo, model: Model, scores: dict[str, float]) -> None:
        self.scores.update((score, name in photo.shows) for name, score in scores.items() if name not in photo.either)
        self.positives += len(photo.shows)
        self.negatives += len(model.objects) - len(photo.shows) - len(photo.either)

    @property
    def curve(self) -> Curve:
        return Curve.of(self.scores, self.positives, self.negatives)


@dataclass(frozen=True)
class Measurements:
    by_set: dict[Method, dict[str, Curve]]  # with all references
    by_method: dict[Method, Curve]  # those sets pooled
    by_references: dict[Method, dict[int, Curve]]  # pooled over the sets that have three of each object
    by_angle: dict[Method, dict[float, list[float]]]  # the right object's scores
    by_size: dict[tuple[Method, str], dict[float, list[float]]]
    by_ring: dict[Method, dict[int, list[float]]]


def measure() -> Measurements:
    whole: dict[tuple[Method, str], Claims] = defaultdict(Claims)
    pooled: dict[tuple[Method, int | None], Claims] = defaultdict(Claims)
    for name in SETS:
        print(name, flush=True)
        model = model_of(name)
        searches = {(method, None): (model, method) for method in Method}
        for count in REFERENCE_COUNTS if name in sets_with_three_references() else ():
            model = model_of(name, spread(count))
            searches |= {(method, count): (model, method) for method in FULL_METHODS}
        for photo in photos_of(name):
            for (method, count), best in zip(searches, best_finds(photo.read(), [*searches.values()]), strict=True):
                scores = {found: find.score for found, find in best.items()}
                pooled[method, count].add(photo, model, scores)
                if count is None:
                    whole[method, name].add(photo, model, scores)
    return Measurements(
        {method: {name: whole[method, name].curve for name in SETS} for method in Method},
        {method: pooled[method, None].curve for method in Method},
        {method: {count: pooled[method, count].curve for count in REFERENCE_COUNTS} for method in FULL_METHODS},
        _by_angle(),
        _by_size(),
        _by_ring(),
    )


def threshold_of(score: float, method: Method, references: int) -> float:
    """A score in the method's own terms: for `paper`, the height of a Hough peak."""
    return T[references - 1] * score / (1 - score) if method == Method.PAPER else score


def recall(scores: Sequence[float]) -> float:
    return float(np.mean(np.array(scores) >= DEFAULT_MIN_SCORE))


def sets_with_three_references() -> list[str]:
    return [name for name in SETS if min(map(len, references_of(name).values())) >= max(REFERENCE_COUNTS)]


def _by_angle() -> dict[Method, dict[float, list[float]]]:
    """Train on one of the turntable's four sides at a time, and look at the object from every other direction."""
    scores: dict[Method, dict[float, list[float]]] = {method: defaultdict(list) for method in FULL_METHODS}
    for side in range(4):
        model = model_of("turntable", lambda own, side=side: [own[side]])
        for photo in _labelled("turntable"):
            turn = abs(int(photo.path.stem[-3:]) - 90 * side)
            angle = 22.5 * round(min(turn, 360 - turn) / 22.5)
            for method, score in _right_scores(photo, model).items():
                scores[method][angle].append(score)
    return scores


def _by_ring() -> dict[Method, dict[int, list[float]]]:
    scores: dict[Method, dict[int, list[float]]] = {method: defaultdict(list) for method in FULL_METHODS}
    for count in (1, 2, 4):
        model = model_of("turntable", spread(count))
        for photo in _labelled("turntable"):
            for method, score in _right_scores(photo, model).items():
                scores[method][count].append(score)
    return scores


def _by_size() -> dict[tuple[Method, str], dict[float, list[float]]]:
    scores: dict[tuple[Method, str], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name in SIZE_SETS:
        model, photos = model_of(name), _labelled(name)
        for photo in (photos[step] for step in np.linspace(0, len(photos) - 1, SIZE_PHOTOS).astype(int)):
            for size in SIZES:
                for method, score in _right_scores(photo, model, size).items():
                    scores[method, name][size].append(score)
    return dict(scores)


def _labelled(name: str) -> Sequence[Photo]:
    return [photo for photo in photos_of(name) if len(photo.shows) == 1]


def _right_scores(photo: Photo, model: Model, size: float = 1.0) -> dict[Method, float]:
    """Each method's score for what a photo shows, after shrinking it on a canvas of its own size and mean colour."""
    picture, (shown,) = photo.read(), photo.shows
    if size < 1:
        small = cv2.resize(picture.rgb, None, fx=size, fy=size, interpolation=cv2.INTER_AREA)
        canvas = np.full_like(picture.rgb, picture.rgb.mean(axis=(0, 1)))
        top, left, _ = np.subtract(canvas.shape, small.shape) // 2
        canvas[top : top + len(small), left : left + small.shape[1]] = small
        picture = from_array(canvas, max(canvas.shape))
    found = best_finds(picture, [(model, method) for method in FULL_METHODS])
    return {m: best[shown].score if shown in best else 0.0 for m, best in zip(FULL_METHODS, found, strict=True)}
