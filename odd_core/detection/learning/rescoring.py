"""The stage that applies what a model learned: each object's score shifts, and the counter-examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from odd_core.detection.model import Model
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import DEFAULT_MIN_SCORE, LOOK_ALIKE, SCORE_FLOOR
from odd_core.geometry.polygons import overlap

_SAME_PLACE = 0.25  # of both outlines together; two poses of one solid differ that much
_INSIDE = 0.5  # of a candidate's outline
_NEGLIGIBLE = 0.004  # no shift lifts a lower score to SCORE_FLOOR
_SUREST = 1 - 1e-9


def rescore(model: Model, candidates: Sequence[Hypothesis], search: Callable[[Model], Trace]) -> list[Hypothesis]:
    """The candidates in their order. `search` searches the same photo with another model.

    A rejected find may well show another of the model's objects, so it does not count against the references of those,
    except to cancel a rise. It does count against their learned views, which match their whole range of look-alikes.
    """
    rescored, seen = list(candidates), None
    for number, candidate in enumerate(candidates if model.score_shifts else ()):
        name = model.objects[candidate.object].id
        if candidate.score < _NEGLIGIBLE or name not in model.score_shifts:
            continue
        if seen is None:  # Most photos never get here, and are not searched again.
            seen = _counter_examples_seen(model.counter_examples, search)
        is_marked = model.references[model.views.references[candidate.view]].is_marked
        of_references, of_learned_views = model.score_shifts[name]
        shift = of_learned_views if is_marked else of_references
        if shift > 0 and _rival_odds(candidate, [rival for _, rival in seen]) > odds(candidate.score):
            shift = 0
        rivals = [rival for rejected_as, rival in seen if is_marked or rejected_as == name]
        rescored[number] = against(candidate, rivals, shift)
    return rescored


def against(candidate: Hypothesis, rivals: Sequence[Hypothesis], shift: float = 0) -> Hypothesis:
    """A softmax over three explanations of a place: the object, the likeliest counter-example there, or neither."""
    if candidate.reason == LOOK_ALIKE and candidate.score <= SCORE_FLOOR:  # The floor is no probability.
        return candidate
    own = odds(candidate.score) * math.exp(shift)
    score = own / (1 + own + _rival_odds(candidate, rivals))
    if score < DEFAULT_MIN_SCORE and (candidate.reason or own >= 1):
        return replace(candidate, score=max(score, SCORE_FLOOR), reason=LOOK_ALIKE)
    return replace(candidate, score=score, reason=None)


def odds(probability: float) -> float:
    return probability / (1 - min(probability, _SUREST))


def _rival_odds(candidate: Hypothesis, rivals: Sequence[Hypothesis]) -> float:
    there = (each for each in rivals if each.score > SCORE_FLOOR and _explains(each, candidate))
    return max((odds(each.score) for each in there), default=0)


def _explains(rival: Hypothesis, candidate: Hypothesis) -> bool:
    """A rival also explains its parts, such as the banner that a range shares, but no whole that it is part of."""
    of_smaller, of_both = overlap(rival.outline, candidate.outline)
    return of_both > _SAME_PLACE or (of_smaller > _INSIDE and candidate.area < rival.area)


def _counter_examples_seen(model: Model | None, search: Callable[[Model], Trace]) -> list[tuple[str, Hypothesis]]:
    """Each with the id of the object that it was rejected as."""
    return [(model.objects[each.object].id, each) for each in search(model).candidates if each.score] if model else []
