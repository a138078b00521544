"""Following one object through the stages of detection, to the one where it was lost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from odd_core.detection.catalogue import resolve_object
from odd_core.detection.embedding.recognition import Recognition
from odd_core.detection.model import Model
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import LOOK_ALIKE, SCORE_FLOOR, Method, ObjectInfo
from odd_core.formats.scores import format_score
from odd_core.geometry.polygons import overlap

MOST_EXPLAINED = 4  # objects, when none is named
CHANCE = 4  # matches of this much weight agree with each other in many photos of something else
WELL_SUPPORTED = 2 * CHANCE
NEAR_MISS = 0.2  # from this score on, a box is more than chance however few its matches

_MORE_MATCHES = "If it is there, add a reference from this side, or try --effort thorough if it is small."
_POOR_OUTLINE = "The outline there is small, faint, among letters, or not quite the same."
_SAME_KIND = "It looks like another object of the same kind. If it is this one, add a reference from this side."


class Stage(StrEnum):
    MATCHING = "feature matching"
    GRAPH = "graph matching"
    VOTING = "Hough voting"
    VERIFICATION = "verification"
    INSPECTION = "inspection"
    RECOGNITION = "recognition by the network"
    SUPPRESSION = "suppression"
    HISTOGRAMS = "histogram comparison"


@dataclass(frozen=True)
class Explanation:
    """One object's share of a trace. Matches are indices into the trace's; a stage that the method lacks is None."""

    object: ObjectInfo
    view: int  # that of the best box, or else the one with the most matches
    matches: np.ndarray | None
    edges: np.ndarray | None
    voters: np.ndarray | None
    candidates: Sequence[Hypothesis]  # best first
    hypotheses: Sequence[Hypothesis]  # at or above the threshold
    lost_at: Stage | None = None
    reason: str = ""

    @property
    def boxes(self) -> Sequence[Hypothesis]:
        """Those to show, best first: the finds, or else the best candidate."""
        return self.hypotheses or self.candidates[:1]

    @property
    def verdict(self) -> str:
        if self.lost_at:
            return f"lost at {self.lost_at}"
        scores = ", ".join(format_score(hypothesis.score) for hypothesis in self.hypotheses)
        if self.matches is None or any(len(each.inliers) for each in self.hypotheses):
            return f"found, score {scores}"
        means = "the network" if isinstance(self.hypotheses[0], Recognition) else "its shape"
        return f"found by {means}, score {scores}"

    @property
    def counts(self) -> dict[str, int]:
        """How much was left after each stage."""
        voters = "votes" if self.edges is None else "graph nodes"
        left = {"matches": self.matches, voters: self.voters, "candidates": self.candidates, "boxes": self.hypotheses}
        return {name: len(kept) for name, kept in left.items() if kept is not None}


def explain(model: Model, trace: Trace, method: Method, min_score: float, name: str | None = None) -> list[Explanation]:
    """Explain the object of that name, or else the best finds and the nearest miss."""
    trace = replace(trace, candidates=[*trace.candidates, *trace.screened_out()])
    if name:
        chosen = [model.objects.index(resolve_object(name, model.objects))]
    else:
        chosen = _most_promising(model, trace, min_score)
    edges = trace.edges() if trace.edges else None
    explanations = [_follow(model, trace, edges, number, min_score) for number in chosen]
    for index, each in enumerate(explanations):
        if not each.hypotheses:
            stage, reason = _scored_too_low(each, model, trace, method, min_score) or _too_few_matches(each, trace)
            explanations[index] = replace(each, lost_at=stage, reason=reason)
    return explanations


def _most_promising(model: Model, trace: Trace, min_score: float) -> list[int]:
    found = list(dict.fromkeys(each.object for each in trace.hypotheses if each.score >= min_score))
    ranked = [each.object for each in _best_first(trace.candidates)]
    if trace.matches is not None:
        ranked += np.argsort(-np.bincount(model.views.objects[trace.matches.views], minlength=1)).tolist()
    missed = [number for number in (*ranked, 0) if number not in found]
    return (found + missed[:1])[:MOST_EXPLAINED]


def _best_first(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """Nearly any outline scores a little by its shape, which must not put it before a box that rests on matches."""

    def is_chance_shape(each: Hypothesis) -> bool:
        return not len(each.inliers) and each.score < SCORE_FLOOR and not isinstance(each, Recognition)

    return sorted(hypotheses, key=lambda each: (is_chance_shape(each), -each.score))


def _follow(model: Model, trace: Trace, edges: np.ndarray | None, number: int, min_score: float) -> Explanation:
    """What each stage kept of the object with this number."""
    candidates = _best_first(each for each in trace.candidates if each.object == number)
    hypotheses = [each for each in trace.hypotheses if each.object == number and each.score >= min_score]
    is_own_view = model.views.objects == number
    view, matches, voters = int(is_own_view.argmax()), None, None
    if trace.matches is not None:
        is_own = is_own_view[trace.matches.views]
        is_voter = is_own if trace.votes is None else is_own & (trace.votes.weights > 0)
        matches, voters = np.flatnonzero(is_own), np.flatnonzero(is_voter)
        if edges is not None:
            edges = edges[is_voter[edges].all(axis=1)]
        if len(matches):
            view = int(np.bincount(trace.matches.views[matches], trace.matches.weights[matches]).argmax())
    if boxes := hypotheses or candidates:
        view = boxes[0].view
    return Explanation(model.objects[number], view, matches, edges, voters, candidates, hypotheses)


def _scored_too_low(
    missed: Explanation, model: Model, trace: Trace, method: Method, min_score: float
) -> tuple[Stage, str] | None:
    """Blame a late stage, unless the best candidate is no better than chance."""
    best = missed.candidates[0] if missed.candidates else None
    if best and best.score >= min_score and trace.hypotheses:
        rival = max(trace.hypotheses, key=lambda each: overlap(each.outline, best.outline)[1])
        winner = f"{model.objects[rival.object].name} scored {format_score(rival.score)}"
        return Stage.SUPPRESSION, f"It scored {format_score(best.score)}, but {winner} in the same place."
    if trace.matches is None:
        return Stage.HISTOGRAMS, "The photo's visual words are too unlike those of its references."
    if not best:
        return None

    too_low = f"scores {format_score(best.score)}, below {min_score:g}."
    if isinstance(best, Recognition):
        advice = _SAME_KIND if best.reason == LOOK_ALIKE else _MORE_MATCHES
        return Stage.RECOGNITION, f"Local features did not find it, and the network's best box {too_low} {advice}"
    if not len(best.inliers) and best.score >= SCORE_FLOOR:
        return Stage.VERIFICATION, f"Its best box rests on its shape and {too_low} {_POOR_OUTLINE}"
    support = trace.matches.weights[best.inliers].sum()
    # A score of exactly 0 was given without inspection, so only the matches speak for that candidate.
    if best.score < min(NEAR_MISS, min_score) and support <= (CHANCE if best.score else WELL_SUPPORTED):
        return None

    scored = f"Its best box rests on {len(best.inliers)} matches and {too_low}"
    if best.reason == LOOK_ALIKE and best.inspection:
        what = "colours" if best.inspection.other_colour.sum() > best.inspection.other_print.sum() else "print"
        return Stage.INSPECTION, f"{scored} It is a look-alike: it shares the design, but differs in its {what}."
    if method == Method.PAPER:
        return Stage.VOTING, f"{scored} The peak of its votes is too low."
    if method == Method.GRAPH and support > WELL_SUPPORTED:
        return Stage.VERIFICATION, f"{scored} The edges or colours there differ from the reference's."
    return Stage.VERIFICATION, f"{scored} {_MORE_MATCHES}"


def _too_few_matches(missed: Explanation, trace: Trace) -> tuple[Stage, str]:
    matches, edges, voters = missed.matches, missed.edges, missed.voters
    assert trace.matches is not None and matches is not None and voters is not None
    weights = trace.matches.weights
    if weights[matches].sum() <= CHANCE:
        return Stage.MATCHING, f"Hardly any of the photo's features look like its references'. {_MORE_MATCHES}"
    if edges is not None:
        weighted_degrees = np.bincount(edges.ravel(), weights[edges[:, ::-1]].ravel(), minlength=1)
        if weighted_degrees.max() <= CHANCE:
            return Stage.GRAPH, f"Its {len(matches):,} matches are not arranged as in a reference. {_MORE_MATCHES}"
    return Stage.VOTING, f"Its {len(voters):,} votes do not agree on one centre and size. {_MORE_MATCHES}"
