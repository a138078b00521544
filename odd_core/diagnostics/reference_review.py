"""What each reference of a model is worth: the detector searches each one's picture with the others."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import networkx as nx
import numpy as np

from odd_core.detection.detector import Detector
from odd_core.detection.model import Model
from odd_core.detection.trace import Trace
from odd_core.detection.types import DEFAULT_MIN_SCORE

SAME_VIEW = 0.65  # a reference is redundant if another matches this share of the features that it matches itself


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


class _BestFind(NamedTuple):
    score: float
    features: int  # of the picture that are inliers; a find by shape counts as one


def probe(detector: Detector, reference: int) -> Probe:
    model = detector.model
    picture = detector.read(model.preview(model.references[reference].name))
    its_views = model.views.references == reference
    # Ignoring no view still leaves out the network, as the second search must.
    with_itself = _found_by(model, detector.trace(picture, ignored=np.zeros_like(its_views)))
    others = _found_by(model, detector.trace(picture, ignored=its_views))
    # Of two references that are the same picture, either may win.
    own = [find for other, find in with_itself.items() if _object(model, other) == _object(model, reference)]
    return Probe(
        reference,
        features=max((find.features for find in own or with_itself.values()), default=0),
        scores={other: find.score for other, find in others.items()},
        matched={other: find.features for other, find in others.items()},
    )


def review(model: Model, probes: Iterable[Probe]) -> list[ObjectReview]:
    """Review the objects that the probes belong to."""
    by_object: dict[str, list[Probe]] = {}
    for each in probes:
        by_object.setdefault(_object(model, each.reference), []).append(each)
    return [_review_object(model, name, own) for name, own in by_object.items()]


def _found_by(model: Model, trace: Trace) -> dict[int, _BestFind]:
    """For each reference that gives a find, the best."""
    assert trace.matches is not None
    best = {}
    for each in sorted(trace.candidates, key=lambda each: each.score):
        if each.score >= DEFAULT_MIN_SCORE:
            features = len(np.unique(trace.matches.targets[each.inliers]))
            best[int(model.views.references[each.view])] = _BestFind(each.score, max(features, 1))
    return best


def _review_object(model: Model, name: str, probes: list[Probe]) -> ObjectReview:
    names = {each.reference: model.references[each.reference].name for each in probes}
    links = nx.empty_graph(names)
    links.add_edges_from((each.reference, other) for each in probes for other in each.scores if other in names)

    reviews = {}
    for each in probes:
        neighbours = [names[other] for other in sorted(links[each.reference])]
        worth = Contribution.OVERLAPS if neighbours else Contribution.ALONE if each.features else Contribution.PLAIN
        reviews[each.reference] = ReferenceReview(names[each.reference], worth, neighbours)
    for redundant, kept in _redundant(probes).items():
        reviews[redundant] = replace(reviews[redundant], worth=Contribution.REDUNDANT, same_as=names[kept])

    groups = [[names[number] for number in group] for group in sorted(map(sorted, nx.connected_components(links)))]
    return ObjectReview(name, list(reviews.values()), groups, _confusions(model, name, probes))


def _redundant(probes: list[Probe]) -> dict[int, int]:
    """Map each redundant reference to one that replaces it. Those with the most features are kept first."""
    kept: list[int] = []
    replacements = {}
    for each in sorted(probes, key=lambda each: -each.features):
        best = max(kept, key=lambda other: each.matched.get(other, 0), default=None)
        if best is not None and each.matched.get(best, 0) > SAME_VIEW * each.features:
            replacements[each.reference] = best
        else:
            kept.append(each.reference)
    return replacements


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
