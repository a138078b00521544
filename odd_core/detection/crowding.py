"""Tells a crowded photo, whose features are shared among so many things that copies go unseen."""

import math
from collections.abc import Iterable

from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import DEFAULT_MIN_SCORE

_SMALL = 0.03  # of the photo's area
_FEW_FEATURES = math.log(150)  # on one copy
_SEVERAL = 2  # one small find is just far away


def is_crowded(hypotheses: Iterable[Hypothesis], size: tuple[int, int]) -> bool:
    """Whether several copies or look-alikes are small and got few features. A photo of nothing never is."""
    starved = (
        hypothesis.inspection.guided.features < _FEW_FEATURES and hypothesis.area < _SMALL * math.prod(size)
        for hypothesis in hypotheses
        if hypothesis.inspection and (hypothesis.score >= DEFAULT_MIN_SCORE or hypothesis.reason)
    )
    return sum(starved) >= _SEVERAL
