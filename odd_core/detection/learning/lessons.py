"""From one object's marked finds to further views, counter-examples and a shift of its score.

The finds are scored afresh, with small models of that object alone. Their stored scores would not do: once a model
has learned a find, it is sure of it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from odd_core.detection.detector import Detector
from odd_core.detection.learning.rescoring import against, odds
from odd_core.detection.model import Model
from odd_core.detection.references import DescribedReference
from odd_core.detection.references.views import negative_of
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.training import Training, train
from odd_core.detection.types import ObjectInfo
from odd_core.geometry.boxes import iou
from odd_core.imaging.decode import Picture

MOST_VIEWS = MOST_COUNTER_EXAMPLES = 30  # of an object
_FEWEST_NODES = 25  # a crop with fewer would match nothing
_KNOWN = 0.999  # a confirmed find with this score shows nothing new
_SAME_COPY = 0.3  # the overlap of a candidate with a marked box
_SHIFTS = np.linspace(-2.5, 2.5, 101)  # in log odds
_PRIOR_DEVIATION = 1.5
_DISTRUST = 2  # the odds from a learned view are multiplied by the share of confirmed finds, to this power
_PRIOR_MARKS = 10  # how many of an object's own marks weigh as much as the share among all objects
_MISTAKEN = 0.02  # the chance of a wrong mark, which bounds what one can do


@dataclass(frozen=True)
class Example:
    """A marked find, described as a reference with a box."""

    crop: DescribedReference
    shows: bool
    photo: Callable[[], Picture]  # reads it, at the size at which photos are searched

    @property
    def is_usable(self) -> bool:
        return len(self.crop.views[0].features) >= _FEWEST_NODES


@dataclass(frozen=True)
class Lesson:
    object: str
    confirmed: int
    rejected: int
    views: Sequence[DescribedReference]
    counter_examples: Sequence[DescribedReference]
    score_shift: float  # added to the log odds that the references give


def learn(references: Sequence[DescribedReference], examples: Sequence[Example]) -> Lesson:
    """What examples teach about the object of `references`. Of too many, those that it scores worst are taken."""
    wrong = [each for each in examples if not each.shows and each.is_usable]
    if len(wrong) > MOST_COUNTER_EXAMPLES:
        wrong.sort(key=_Trial(references, []).score, reverse=True)
    counter_examples = [each.crop for each in wrong[:MOST_COUNTER_EXAMPLES]]

    scores = [*map(_Trial(references, counter_examples).score, examples)]
    worst_first = sorted(zip(scores, examples, strict=True), key=lambda pair: pair[0])
    views = [each.crop for score, each in worst_first if each.shows and each.is_usable and score < _KNOWN][:MOST_VIEWS]
    if any(view.negative for each in references for view in each.views):
        views = [*map(with_negative, views)]

    shows = [each.shows for each in examples]
    shift = fit_shift(scores, shows)
    return Lesson(references[0].reference.object, shows.count(True), shows.count(False), views, counter_examples, shift)


def train_with(
    lessons: Sequence[Lesson], described: Iterable[DescribedReference], objects: Iterable[ObjectInfo]
) -> Training:
    """`train`, with what the lessons add."""
    return completed(train(chain(described, *(lesson.views for lesson in lessons)), objects), lessons)


def completed(training: Training, lessons: Sequence[Lesson]) -> Training:
    """Add the score shifts and counter-examples to a training that had the lessons' views among its references."""
    if not lessons:
        return training
    of_views = view_shifts(lessons)
    shifts = dict(sorted((lesson.object, (lesson.score_shift, of_views[lesson.object])) for lesson in lessons))
    counter_examples = [each for lesson in lessons for each in lesson.counter_examples]
    return training.with_lessons(shifts, train(counter_examples, []) if counter_examples else None)


def view_shifts(lessons: Sequence[Lesson]) -> dict[str, float]:
    """What each object adds to the log odds that its learned views give.

    Such a view shares the light and the surroundings of the photos, so it overrates whatever resembles it. That matters
    as far as the object has look-alikes, which its share of confirmed finds tells. A few marks tell little, so the
    share is shrunk towards that of all objects.
    """
    confirmed = np.array([each.confirmed for each in lessons])
    marked = confirmed + [each.rejected for each in lessons]
    pooled = (confirmed.sum() + 1) / (marked.sum() + 1)
    shifts = _DISTRUST * np.log((confirmed + _PRIOR_MARKS * pooled) / (marked + _PRIOR_MARKS))
    return dict(zip((each.object for each in lessons), shifts.round(2).tolist(), strict=True))


def fit_shift(scores: Sequence[float], shows: Sequence[bool]) -> float:
    """The most probable intercept of a logistic regression on the scores' log odds, under a Gaussian prior."""
    shifted = np.outer(np.exp(_SHIFTS), [odds(score) for score in scores])
    likelihoods = np.where(shows, shifted, 1) / (1 + shifted) + _MISTAKEN
    posterior = np.log(likelihoods).sum(axis=1) - (_SHIFTS / _PRIOR_DEVIATION) ** 2 / 2
    return round(float(_SHIFTS[posterior.argmax()]), 2)


def with_negative(crop: DescribedReference) -> DescribedReference:
    """A logo is printed light on dark too, although a photo of it is seldom clean enough to be taken for artwork."""
    return replace(crop, views=(crop.views[0], negative_of(crop.views[0])))


def _model_of(references: Sequence[DescribedReference]) -> Model | None:
    return train(references, []).model if any(len(each.views[0].features) for each in references) else None


class _Trial:
    """Scores examples as one object's references and counter-examples would, leaving each example's own crop out."""

    def __init__(
        self, references: Sequence[DescribedReference], counter_examples: Sequence[DescribedReference]
    ) -> None:
        self._own, self._rivals = _model_of(references), _model_of(counter_examples)

    def score(self, example: Example) -> float:
        if not self._own:
            return 0
        picture, reference = example.photo(), example.crop.reference
        assert reference.box
        trace = _search(self._own, picture, reference.name)
        zoom = trace.size[0] / picture.width
        there = [each for each in trace.candidates if each.score and iou(_box(each, zoom), reference.box) > _SAME_COPY]
        rivals = []
        if there and self._rivals:
            other = _search(self._rivals, picture, reference.name)
            scale = trace.size[0] / other.size[0]  # a crowded photo is searched at a larger size
            rivals = [replace(h, outline=h.outline * scale) for h in other.candidates if h.score]
        return max((against(each, rivals).score for each in there), default=0)


def _search(model: Model, picture: Picture, without: str) -> Trace:
    ignored = np.array([reference.name == without for reference in model.references])
    return Detector(model).trace(picture, ignored[model.views.references])


def _box(hypothesis: Hypothesis, zoom: float) -> tuple[float, float, float, float]:
    left, top, right, bottom = (value / zoom for value in hypothesis.bounds)
    return left, top, right - left, bottom - top
