"""The stage after local features: propose regions, score each, search the unsure ones again, and add what is new."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, product

import numpy as np

from odd_core.detection.effort import Budget
from odd_core.detection.embedding.close_ups import MARGINS, search_close_up
from odd_core.detection.embedding.cutouts import PLAIN, Cutout
from odd_core.detection.embedding.exemplars import Exemplars
from odd_core.detection.embedding.network import Network, Weights
from odd_core.detection.embedding.proposals import CELLS, Proposal, Region, heat_maps, propose, salience
from odd_core.detection.embedding.scoring import Sighting, Terms, clarity, doubt, is_rejected, rescored, score, terms_of
from odd_core.detection.model import Model, table_of
from odd_core.detection.suppression import compete, suppress
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import DEFAULT_MIN_SCORE, LOOK_ALIKE, SCORE_FLOOR
from odd_core.features.colour import build_colours
from odd_core.geometry.boxes import iou
from odd_core.geometry.polygons import overlap

_PIXELS_A_PATCH = 833  # of a square with the budget's side: 768 patches at normal effort
_REGIONS_A_CANDIDATE, _CLOSE_UPS_A_CANDIDATE = 0.8, 0.2  # of the budget's: 24 and 6 at normal effort
_WORTH_A_CLOSE_UP = 0.005  # the score of a region, before any doubt
_SAME_REGION = 0.7  # intersection over union
_RIVALS = 2  # besides the object that proposed a region, those nearest by the class token are scored on it
_ON_A_FIND, _PART = 0.5, 0.1  # of the smaller outline, and of both
_NO_INLIERS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Recognition(Hypothesis):
    """A hypothesis of the network's. It rests on no matches."""

    doubt: float = 0  # see scoring.doubt
    refuted: bool = False  # local features saw a look-alike there, or it is more like the finds that a user rejected


class Recogniser:
    """Threads may share one."""

    def __init__(self, model: Model, network: Network, objects: Mapping[int, Exemplars]) -> None:
        self._model, self._network = model, network
        self._objects = {number: each.unpacked() for number, each in objects.items()}

    @classmethod
    def of(cls, model: Model) -> "Recogniser":
        objects = {number: table_of(Exemplars, f"exemplars.{number}", model.arrays) for number in model.embedded}
        return cls(model, Network(table_of(Weights, "network", model.arrays)), objects)

    def extend(self, trace: Trace, rgb: np.ndarray, budget: Budget) -> Trace:
        """`rgb` is the traced photo, at any size."""
        trace, recognised = self.examine(trace, rgb, budget)
        recognised += self.verify(recognised, rgb, trace.size, budget)
        hypotheses = joined(trace.hypotheses, recognised)
        return replace(trace, hypotheses=hypotheses, candidates=[*trace.candidates, *recognised])

    def examine(self, trace: Trace, rgb: np.ndarray, budget: Budget) -> tuple[Trace, list[Recognition]]:
        """The trace with its scores checked against the heat maps, and every scored region beside its finds."""
        heats = heat_maps(self._network, rgb, self._objects, budget.side**2 // _PIXELS_A_PATCH)
        if build_colours(rgb).colourful:  # Without colours, every heat map is cold.
            check = partial(_checked, heats=heats, size=trace.size)
            trace = replace(
                trace, hypotheses=[*map(check, trace.hypotheses)], candidates=[*map(check, trace.candidates)]
            )
        return trace, list(self._recognise(trace, rgb, heats, budget))

    def verify(
        self, recognised: Sequence[Recognition], rgb: np.ndarray, size: tuple[int, int], budget: Budget
    ) -> list[Recognition]:
        """What local features find in close-ups of the likeliest regions that are not finds. They know copies."""
        found, verified = [each for each in recognised if each.score >= DEFAULT_MIN_SCORE], list[Recognition]()
        hopeful = sorted(filter(self._is_worth_a_close_up, recognised), key=_of_its_kind, reverse=True)
        tries = (  # lazy, so that it skips what the loop has found
            (region, margin)
            for region, margin in product(hopeful, MARGINS)
            if not _is_claimed(region.object, region.outline, found + verified)
        )
        for region, margin in islice(tries, round(_CLOSE_UPS_A_CANDIDATE * budget.candidates)):
            best = search_close_up(self._model, rgb, size, region, margin)
            if best and best.score >= DEFAULT_MIN_SCORE:
                verified.append(Recognition(best.object, best.view, best.outline, best.score, _NO_INLIERS))
        return verified

    def _is_worth_a_close_up(self, region: Recognition) -> bool:
        """The few features of a plain object would agree by chance with any blob that resembles it."""
        is_printed = self._objects[region.object].detail >= PLAIN
        return bool(is_printed) and not region.refuted and _of_its_kind(region) >= _WORTH_A_CLOSE_UP

    def _recognise(
        self, trace: Trace, rgb: np.ndarray, heats: Mapping[int, np.ndarray], budget: Budget
    ) -> Iterator[Recognition]:
        proposals = {number: list(propose(number, heat)) for number, heat in heats.items()}
        clear = {number: clarity(heats[number], (each.region for each in own)) for number, own in proposals.items()}
        cells = next(iter(heats.values())).shape[::-1]

        def outline_of(region: Region) -> np.ndarray:
            return region.corners / cells * trace.size - 0.5

        found = [each for each in trace.hypotheses if each.score >= DEFAULT_MIN_SCORE]
        unclaimed = (
            each for each in chain(*proposals.values()) if not _is_claimed(each.object, outline_of(each.region), found)
        )
        for _, proposer, region in _best(unclaimed, round(_REGIONS_A_CANDIDATE * budget.candidates)):
            outline, seen = outline_of(region), Sighting.of(self._network, _cut_out(rgb, region.corners / cells))
            nearness = {number: (each.wholes @ seen.embedding.whole).max() for number, each in self._objects.items()}
            for number in sorted({proposer, *sorted(nearness, key=lambda number: -nearness[number])[:_RIVALS]}):
                peak = salience(heats[number], region).peak
                yield self._judge(number, outline, seen, peak, clear[number], trace.hypotheses)

    def _judge(
        self, number: int, outline: np.ndarray, seen: Sighting, peak: float, clear: float, local: Iterable[Hypothesis]
    ) -> Recognition:
        exemplars = self._objects[number]
        there = [each for each in local if each.object == number and overlap(outline, each.outline)[0] > _ON_A_FIND]
        terms = terms_of(exemplars, seen, peak, max((each.score for each in there), default=0))
        rejected, differs = is_rejected(exemplars, seen.embedding), any(each.reason == LOOK_ALIKE for each in there)
        doubted = 1.0 if rejected else doubt(exemplars, 1.0 if differs else clear)
        probability = score(terms, doubted)
        reason = LOOK_ALIKE if probability < DEFAULT_MIN_SCORE <= score(terms, 0) else None
        view = int(exemplars.views[(exemplars.wholes @ seen.embedding.whole).argmax()])
        return Recognition(
            number,
            view,
            outline,
            probability,
            _NO_INLIERS,
            terms,
            reason=reason,
            doubt=doubted,
            refuted=rejected or differs,
        )


def _of_its_kind(region: Recognition) -> float:
    return score(Terms(*region.evidence), 0)


def _checked(local: Hypothesis, heats: Mapping[int, np.ndarray], size: tuple[int, int]) -> Hypothesis:
    if local.object not in heats or local.score <= SCORE_FLOOR:
        return local
    heat = heats[local.object]
    near, far = (np.reshape(local.bounds, (2, 2)) / size).clip(0, 1) * heat.shape[::-1]
    region = Region(*near.astype(int).tolist(), *(far - near).astype(int).tolist())
    if min(region.width, region.height) < CELLS:  # The network cannot see what is smaller than a patch.
        return local
    return replace(local, score=rescored(local.score, salience(heat, region).peak))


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
