"""What a method returns: its hypotheses, and the stages that led to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from odd_core.detection.hough import Votes
from odd_core.detection.inspection import Inspection
from odd_core.geometry.matches import Matches


@dataclass(frozen=True)
class Hypothesis:
    """A possible copy of an object."""

    object: int  # index into Model.objects
    view: int  # index into Model.views
    outline: np.ndarray  # (corners, 2), convex, in the scene's pixels; it may reach beyond them
    score: float  # a probability
    inliers: np.ndarray  # indices of the matches that it rests on
    evidence: tuple[float, ...] | np.ndarray = ()  # what the score was computed from, for fitting it again
    inspection: Inspection | None = None  # if the default method took a close look
    reason: str | None = None  # as a Detection's

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right, bottom."""
        xs, ys = self.outline.T.tolist()
        return min(xs), min(ys), max(xs), max(ys)

    @property
    def area(self) -> float:
        """Of its bounds."""
        left, top, right, bottom = self.bounds
        return (right - left) * (bottom - top)


@dataclass(frozen=True)
class Trace:
    """Coordinates are the scene's pixels. A method leaves out the stages that it does not have."""

    size: tuple[int, int]  # of the scene
    hypotheses: Sequence[Hypothesis]  # best first, after suppression and merging
    candidates: Sequence[Hypothesis] = ()  # before them
    matches: Matches | None = None
    edges: Callable[[], np.ndarray] | None = None  # gives int (n, 2): the pairs of matches that the graph joins
    votes: Votes | None = None
    screened_out: Callable[[], list[Hypothesis]] = list  # gives the candidates that were too weak to be scored
