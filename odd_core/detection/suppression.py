"""Non-maximum suppression: one hypothesis for one thing in the photo."""

from collections.abc import Callable, Iterable

import numpy as np

from odd_core.detection.trace import Hypothesis
from odd_core.geometry.polygons import overlap

_SAME_COPY = 0.5  # of the smaller outline
_SAME_PLACE = 0.4  # of both outlines together


def compete(hypothesis: Hypothesis, better: Hypothesis) -> bool:
    """Whether a hypothesis lies on a better one of its object, or takes the very place of another object's."""
    return outlines_compete(hypothesis.outline, better.outline, hypothesis.object == better.object)


def outlines_compete(first: np.ndarray, second: np.ndarray, same_object: bool) -> bool:
    of_smaller, of_both = overlap(first, second)
    return of_smaller > _SAME_COPY if same_object else of_both > _SAME_PLACE


def suppress(candidates: Iterable[Hypothesis]) -> list[Hypothesis]:
    return [group[0] for group in group_by_winner(candidates, compete)]


def group_by_winner(
    candidates: Iterable[Hypothesis], is_suppressed_by: Callable[[Hypothesis, Hypothesis], bool]
) -> list[list[Hypothesis]]:
    """Each winner, best first, followed by the candidates that it suppresses. Only those that touch are compared."""
    groups: list[list[Hypothesis]] = []
    for hypothesis in sorted(candidates, key=lambda hypothesis: -hypothesis.score):
        for group in groups:
            if _touch(hypothesis, group[0]) and is_suppressed_by(hypothesis, group[0]):
                group.append(hypothesis)
                break
        else:
            groups.append([hypothesis])
    return groups


def _touch(a: Hypothesis, b: Hypothesis) -> bool:
    (left, top, right, bottom), other = a.bounds, b.bounds
    return left < other[2] and other[0] < right and top < other[3] and other[1] < bottom
