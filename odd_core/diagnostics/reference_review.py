"""What each reference of a model is worth: the detector searches each one's picture with the others."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

import networkx as nx
import numpy as np

from odd_core.detection.detector import Detector
from odd_core.detection.model import Model
from odd_core.detection.trace import Trace
from odd_core.detection.types import DEFAULT_MIN_SCORE

SAME_VIEW = 0.65  # a reference is spare if another matches this share of the features that it matches itself


class Contribution(StrEnum):
    OVERLAPS = "overlaps"
    ALONE = "stands alone"
    REDUNDANT = "adds nothing"
    PLAIN = "too plain"


@dataclass(frozen=True)
class Probe:
    """What the detector finds in one reference's picture. The keys are other references' places in the model."""

    reference: int
    features: int  # that match when the reference itself takes part; zero if even then it is not found
    scores: dict[int, float]
    matched: dict[int, int]


@dataclass(frozen=True)
class ReferenceReview:
    name: str
    worth: Contribution
    overlaps: list[str]
    same_as: str | None = None


@dataclass(frozen=True)
class ConfusedObject:
    """Another object, found in the picture of one of this object's references."""

    object: str
    score: float
    found_in: str
    found_by: str


@dataclass(frozen=True)
class ObjectReview:
    object: str
    references: list[ReferenceReview]
    groups: list[list[str]]  # references linked by overlaps; a gap between groups is where another photo helps most
    confused_with: list[ConfusedObject]


def probe(detector: Detector, reference: int) -> Probe:
    model = detector.model
    picture = detector.read(model.preview(model.references[reference].name))
    its_views = model.views.references == reference
    whole = _found_by(model, detector.trace(picture, ignored=np.zeros_like(its_views)))
    others = _found_by(model, detector.trace(picture, ignored=its_views))
    scores = {other: score for other, (score, _) in others.items()}
    matched = {other: count for other, (_, count) in others.items()}
    # Of two references that are the same picture, either may win.
    own = [count for other, (_, count) in whole.items() if _object(model, other) == _object(model, reference)]
    return Probe(reference, max(own or [count for _, count in whole.values()], default=0), scores, matched)


def review(model: Model, probes: Iterable[Probe]) -> list[ObjectReview]:
    """Review the objects that the probes belong to."""
    by_object: dict[str, list[Probe]] = {}
    for each in probes:
        by_object.setdefault(_object(model, each.reference), []).append(each)
    return [_review_object(model, name, own) for name, own in by_object.items()]


def _found_by(model: Model, trace: Trace) -> dict[int, tuple[float, int]]:
    """Return the best score, and its number of matched features, for each reference that gives a find.

    A find by shape counts as one feature.
    """
    assert trace.matches is not None
    return {
        int(model.views.references[hypothesis.view]): (
            hypothesis.score,
            max(len(np.unique(trace.matches.targets[hypothesis.inliers])), 1),
        )
        for hypothesis in sorted(trace.candidates, key=lambda hypothesis: hypothesis.score)
        if hypothesis.score >= DEFAULT_MIN_SCORE
    }


def _review_object(model: Model, name: str, probes: list[Probe]) -> ObjectReview:
    names = {each.reference: model.references[each.reference].name for each in probes}
    links = nx.empty_graph(names)
    links.add_edges_from((each.reference, other) for each in probes for other in each.scores if other in names)

    reviews = {}
    for each in probes:
        neighbours = [names[other] for other in sorted(links[each.reference])]
        worth = Contribution.OVERLAPS if neighbours else Contribution.ALONE if each.features else Contribution.PLAIN
        reviews[each.reference] = ReferenceReview(names[each.reference], worth, neighbours)
    for spare, kept in _redundant(probes).items():
        reviews[spare] = replace(reviews[spare], worth=Contribution.REDUNDANT, same_as=names[kept])

    groups = [[names[number] for number in group] for group in sorted(map(sorted, nx.connected_components(links)))]
    return ObjectReview(name, list(reviews.values()), groups, _confusions(model, name, probes))


def _redundant(probes: list[Probe]) -> dict[int, int]:
    """Map each reference that can go to the one that stands in for it. The richest are kept first."""
    kept: list[int] = []
    stand_ins = {}
    for each in sorted(probes, key=lambda each: -each.features):
        best = max(kept, key=lambda other: each.matched.get(other, 0), default=None)
        if best is not None and each.matched.get(best, 0) > SAME_VIEW * each.features:
            stand_ins[each.reference] = best
        else:
            kept.append(each.reference)
    return stand_ins


def _confusions(model: Model, name: str, probes: list[Probe]) -> list[ConfusedObject]:
    found = [
        ConfusedObject(
            _object(model, other), round(score, 4), *(model.references[n].name for n in (each.reference, other))
        )
        for each in probes
        for other, score in each.scores.items()
        if _object(model, other) != name
    ]
    best = {confusion.object: confusion for confusion in sorted(found, key=lambda confusion: confusion.score)}
    return sorted(best.values(), key=lambda confusion: -confusion.score)


def _object(model: Model, reference: int) -> str:
    return model.references[reference].object
