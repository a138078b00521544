"""The default method's last stage: non-maximum suppression, and box voting across views."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from odd_core.detection.model import Views
from odd_core.detection.suppression import compete, group_by_winner
from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import DEFAULT_MIN_SCORE
from odd_core.geometry.polygons import contains, overlap

_NEGLIGIBLE = 0.005  # a candidate below this score has no vote for a box
_ADJOINING = 0.15  # of the smaller outline: two references that overlap this much show two sides of one copy
_INSIDE = 0.6  # of the smaller outline
_NESTED_SIZE, _NESTED_SCORE = 0.35, 0.99  # a hypothesis this much smaller and this sure may lie on another object
_DOUBTFUL = 0.95  # below this score, a hypothesis inside another object's is taken for a part of it
_ODDS_POWER = 0.25  # a view's vote for the box grows with its odds to this power
_SUREST = 0.999  # and stops growing here


def merge_views(candidates: Iterable[Hypothesis], points: np.ndarray, views: Views) -> list[Hypothesis]:
    """`points` is (matches, 2): where each match lies in the photo."""

    def is_suppressed_by(hypothesis: Hypothesis, better: Hypothesis) -> bool:
        if compete(hypothesis, better):
            return True
        if hypothesis.object != better.object:
            return _is_explained_by(hypothesis, better, points)
        other_side = views.references[hypothesis.view] != views.references[better.view]
        return _rests_on(hypothesis, better, points) or (
            other_side and overlap(hypothesis.outline, better.outline)[0] > _ADJOINING
        )

    plausible = (hypothesis for hypothesis in candidates if hypothesis.score >= _NEGLIGIBLE)
    return [_merged(group, points, views) for group in group_by_winner(plausible, is_suppressed_by)]


def _rests_on(hypothesis: Hypothesis, better: Hypothesis, points: np.ndarray) -> bool:
    """Whether most of the inliers lie on a better copy: then it is that copy, seen from another side."""
    return bool(2 * contains(better.outline, points[hypothesis.inliers]).sum() > len(hypothesis.inliers))


def _is_explained_by(hypothesis: Hypothesis, better: Hypothesis, points: np.ndarray) -> bool:
    """Whether another object accounts for a hypothesis, as when both carry the same banner or lettering."""
    of_smaller, of_both = overlap(hypothesis.outline, better.outline)
    inside = of_smaller > _INSIDE and hypothesis.area < better.area
    if inside and hypothesis.score < _DOUBTFUL and better.score >= DEFAULT_MIN_SCORE:
        return True
    if inside and of_both < _NESTED_SIZE and hypothesis.score > _NESTED_SCORE:
        return False  # a logo on a product, both enrolled
    own, others = (set(points[each.inliers, 0].tolist()) for each in (hypothesis, better))
    return 2 * len(own & others) > len(own)


def _merged(group: Sequence[Hypothesis], points: np.ndarray, views: Views) -> Hypothesis:
    """The winner, stretched to the weighted mean of its object's boxes and around every side that matched."""
    members = [hypothesis for hypothesis in group if hypothesis.object == group[0].object and len(hypothesis.inliers)]
    if group[0].score >= DEFAULT_MIN_SCORE:  # The many matches of a look-alike beside a copy would draw its box away.
        members = [hypothesis for hypothesis in members if not hypothesis.reason or compete(hypothesis, group[0])]
    if len(members) == 1 or not len(group[0].inliers):  # A find by shape was fitted to its edges.
        return group[0]
    # If a reference is found whole, the foreground cut from it was only a part of the object.
    whole = [
        hypothesis for hypothesis in members if views.negative[hypothesis.view] or not views.derived[hypothesis.view]
    ]
    if whole and whole[0].score >= DEFAULT_MIN_SCORE:
        members = whole
    scores = np.minimum([hypothesis.score for hypothesis in members], _SUREST)
    # Matches that are spread over the whole view give the surest box.
    cells = np.exp([hypothesis.inspection.guided.coverage if hypothesis.inspection else 0 for hypothesis in members])
    weights = (scores / (1 - scores)) ** _ODDS_POWER * cells**2
    leader = members[weights.argmax()]
    low, high = (weights @ [hypothesis.bounds for hypothesis in members] / weights.sum()).reshape(2, 2)
    own_low, own_high = np.reshape(leader.bounds, (2, 2))
    outline = low + (leader.outline - own_low) * (high - low) / (own_high - own_low)
    matched = [points[hypothesis.inliers] for hypothesis in members if hypothesis.score >= DEFAULT_MIN_SCORE]
    outline = cv2.convexHull(np.concatenate([outline, *matched], dtype=np.float32))[:, 0]
    return replace(leader, outline=outline, score=group[0].score, reason=group[0].reason)
