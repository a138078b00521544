"""The stage after local features: propose regions, embed each, score it, and add what they did not find."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from odd_core.detection.effort import Budget
from odd_core.detection.embedding.colours import is_colourful
from odd_core.detection.embedding.cutouts import Cutout
from odd_core.detection.embedding.exemplars import Exemplars, colour_bins, embed
from odd_core.detection.embedding.network import Network, Weights
from odd_core.detection.embedding.proposals import CELLS, Proposal, Region, heat_maps, propose, salience
from odd_core.detection.embedding.scoring import doubt, is_rejected, rescored, score, terms_of
from odd_core.detection.model import Model, table_of
from odd_core.detection.suppression import compete, suppress
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import DEFAULT_MIN_SCORE, LOOK_ALIKE, SCORE_FLOOR
from odd_core.geometry.boxes import iou
from odd_core.geometry.polygons import overlap

_PIXELS_A_PATCH = 833  # of a square with the budget's side: 768 patches at normal effort
_REGIONS_A_CANDIDATE = 0.6  # of the budget's: 18 at normal effort
_SAME_REGION = 0.7  # intersection over union
_RIVALS = 2  # besides the object that proposed a region, those nearest by the class token are scored on it
_ON_A_FIND, _PART = 0.5, 0.1  # of the smaller outline, and of both
_NO_INLIERS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Recognition(Hypothesis):
    """A hypothesis of the network's. It rests on no matches."""

    doubt: float = 0  # see scoring.doubt


class Recogniser:
    """Threads may share one."""

    def __init__(self, network: Network, objects: Mapping[int, Exemplars]) -> None:
        self._network, self._objects = network, {number: each.unpacked() for number, each in objects.items()}

    @classmethod
    def of(cls, model: Model) -> "Recogniser":
        objects = {number: table_of(Exemplars, f"exemplars.{number}", model.arrays) for number in model.embedded}
        return cls(Network(table_of(Weights, "network", model.arrays)), objects)

    def extend(self, trace: Trace, rgb: np.ndarray, budget: Budget) -> Trace:
        """`rgb` is the traced photo, at any size."""
        trace, recognised = self.examine(trace, rgb, budget)
        hypotheses = joined(trace.hypotheses, recognised)
        return replace(trace, hypotheses=hypotheses, candidates=[*trace.candidates, *recognised])

    def examine(self, trace: Trace, rgb: np.ndarray, budget: Budget) -> tuple[Trace, list[Recognition]]:
        """The trace with its scores checked against the heat maps, and every scored region beside its finds."""
        heats = heat_maps(self._network, rgb, self._objects, budget.side**2 // _PIXELS_A_PATCH)
        if is_colourful(rgb):  # Without colours, every heat map is cold.
            check = partial(_checked, heats=heats, size=trace.size)
            trace = replace(
                trace, hypotheses=[*map(check, trace.hypotheses)], candidates=[*map(check, trace.candidates)]
            )
        return trace, list(self._recognise(trace, rgb, heats, budget))

    def _recognise(
        self, trace: Trace, rgb: np.ndarray, heats: Mapping[int, np.ndarray], budget: Budget
    ) -> Iterator[Recognition]:
        proposals = [each for number, heat in heats.items() for each in propose(number, heat)]
        clearest = dict.fromkeys(heats, 0.0)
        for _, number, region in proposals:
            clearest[number] = max(clearest[number], salience(heats[number], region).contrast)
        cells = next(iter(heats.values())).shape[::-1]

        def outline_of(region: Region) -> np.ndarray:
            return region.corners / cells * trace.size - 0.5

        found = [each for each in trace.hypotheses if each.score >= DEFAULT_MIN_SCORE]
        unclaimed = (each for each in proposals if not _is_claimed(each.object, outline_of(each.region), found))
        for _, proposer, region in _best(unclaimed, round(_REGIONS_A_CANDIDATE * budget.candidates)):
            outline, cutout = outline_of(region), _cut_out(rgb, region.corners / cells)
            seen, bins, detail = embed(self._network, cutout), colour_bins(cutout), cutout.detail()
            nearness = {number: each.wholes @ seen.whole for number, each in self._objects.items()}
            for number in sorted({proposer, *sorted(nearness, key=lambda number: -nearness[number].max())[:_RIVALS]}):
                exemplars, local_score = self._objects[number], _score_there(number, outline, trace.hypotheses)
                terms = terms_of(exemplars, seen, bins, detail, salience(heats[number], region), local_score)
                doubted = 1.0 if is_rejected(exemplars, seen, terms) else doubt(exemplars, clearest[number])
                probability = score(terms, doubted)
                reason = LOOK_ALIKE if probability < DEFAULT_MIN_SCORE <= score(terms, 0) else None
                view = int(exemplars.views[nearness[number].argmax()])
                yield Recognition(number, view, outline, probability, _NO_INLIERS, terms, reason=reason, doubt=doubted)


def _checked(local: Hypothesis, heats: Mapping[int, np.ndarray], size: tuple[int, int]) -> Hypothesis:
    if local.object not in heats or local.score <= SCORE_FLOOR:
        return local
    heat = heats[local.object]
    near, far = (np.reshape(local.bounds, (2, 2)) / size).clip(0, 1) * heat.shape[::-1]
    region = Region(*near.astype(int).tolist(), *(far - near).astype(int).tolist())
    if min(region.width, region.height) < CELLS:  # The network cannot see what is smaller than a patch.
        return local
    return replace(local, score=rescored(local.score, salience(heat, region)))


def joined(local: Sequence[Hypothesis], recognised: Iterable[Recognition]) -> list[Hypothesis]:
    """Best first. A find of local features is never displaced: they know copies, and give the better outline."""
    found = [each for each in local if each.score >= DEFAULT_MIN_SCORE]
    new = suppress(
        each for each in recognised if each.score >= SCORE_FLOOR and not _is_claimed(each.object, each.outline, found)
    )
    new = [each for each in new if not any(other.score >= each.score and compete(each, other) for other in local)]
    kept = [
        each
        for each in local
        if each.score >= DEFAULT_MIN_SCORE
        or not any(other.score > each.score and compete(each, other) for other in new)
    ]
    return sorted([*kept, *new], key=lambda each: -each.score)


def _is_claimed(number: int, outline: np.ndarray, found: Iterable[Hypothesis]) -> bool:
    """Whether a region lies on a find. If it is much smaller and of another object, it may stand in front."""
    overlaps = ((each.object, *overlap(outline, each.outline)) for each in found)
    return any(
        of_smaller > _ON_A_FIND and (other == number or of_both > _PART) for other, of_smaller, of_both in overlaps
    )


def _score_there(number: int, outline: np.ndarray, hypotheses: Iterable[Hypothesis]) -> float:
    own = (each for each in hypotheses if each.object == number)
    return max((each.score for each in own if overlap(outline, each.outline)[0] > _ON_A_FIND), default=0)


def _best(proposals: Iterable[Proposal], count: int) -> list[Proposal]:
    chosen: list[Proposal] = []
    for proposal in sorted(proposals, reverse=True):
        if len(chosen) < count and all(iou(proposal.region, other.region) < _SAME_REGION for other in chosen):
            chosen.append(proposal)
    return chosen


def _cut_out(rgb: np.ndarray, corners: np.ndarray) -> Cutout:
    """`corners` are a rectangle's, as shares of the picture."""
    near, _, far, _ = (corners * rgb.shape[1::-1]).round(6)
    (left, top), (right, bottom) = np.floor(near).astype(int), np.ceil(far).astype(int)
    return Cutout.of_box(rgb[top:bottom, left:right])
