"""The stage that applies what a model learned: each object's score shifts, and the counter-examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from odd_core.detection.model import Model
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import DEFAULT_MIN_SCORE, LOOK_ALIKE, SCORE_FLOOR
from odd_core.geometry.polygons import overlap

_SAME_PLACE = 0.4  # of both outlines together
_NEGLIGIBLE = 0.004  # no shift lifts a lower score to SCORE_FLOOR
_SUREST = 1 - 1e-9


def rescore(model: Model, candidates: Sequence[Hypothesis], search: Callable[[Model], Trace]) -> list[Hypothesis]:
    """The candidates in their order. `search` searches the same photo with another model.

    A rejected find may well show another of the model's objects, so it does not count against the references of those.
    It does count against their learned views, which match their whole range of look-alikes.
    """
    rescored, seen = list(candidates), None
    for number, candidate in enumerate(candidates if model.score_shifts else ()):
        name = model.objects[candidate.object].id
        if candidate.score < _NEGLIGIBLE or name not in model.score_shifts:
            continue
        if seen is None:  # Most photos never get here, and are not searched again.
            seen = _counter_examples_seen(model.counter_examples, search)
        is_learned = model.references[model.views.references[candidate.view]].is_learned
        shift, of_learned_views = model.score_shifts[name]
        rivals = [rival for rejected_as, rival in seen if is_learned or rejected_as == name]
        rescored[number] = against(candidate, rivals, shift + is_learned * of_learned_views)
    return rescored


def against(candidate: Hypothesis, rivals: Sequence[Hypothesis], shift: float = 0) -> Hypothesis:
    """A softmax over three explanations of a place: the object, the likeliest counter-example there, or neither."""
    if candidate.reason == LOOK_ALIKE and candidate.score <= SCORE_FLOOR:  # The floor is no probability.
        return candidate
    there = (each for each in rivals if each.score > SCORE_FLOOR and _coincide(each, candidate))
    own, rival = odds(candidate.score) * math.exp(shift), max((odds(each.score) for each in there), default=0)
    score = own / (1 + own + rival)
    if score < DEFAULT_MIN_SCORE and (candidate.reason or own >= 1):
        return replace(candidate, score=max(score, SCORE_FLOOR), reason=LOOK_ALIKE)
    return replace(candidate, score=score, reason=None)


def odds(probability: float) -> float:
    return probability / (1 - min(probability, _SUREST))


def _coincide(a: Hypothesis, b: Hypothesis) -> bool:
    return overlap(a.outline, b.outline)[1] > _SAME_PLACE


def _counter_examples_seen(model: Model | None, search: Callable[[Model], Trace]) -> list[tuple[str, Hypothesis]]:
    """Each with the id of the object that it was rejected as."""
    return [(model.objects[each.object].id, each) for each in search(model).candidates if each.score] if model else []
