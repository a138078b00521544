"""Following one object through the stages of detection, to the one where it was lost."""

from collections.abc import Sequence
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
NEAR_MISS = 0.2  # from this score on, a box is more than chance however few its matches

_MORE_MATCHES = "If it is there, add a reference from this side, or try --effort thorough if it is small."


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
    view: int  # the view that came nearest
    matches: np.ndarray | None
    edges: np.ndarray | None
    voters: np.ndarray | None
    candidates: Sequence[Hypothesis]  # best first
    hypotheses: Sequence[Hypothesis]  # at or above the threshold
    lost_at: Stage | None = None
    reason: str = ""

    @property
    def verdict(self) -> str:
        if self.lost_at:
            return f"lost at {self.lost_at}"
        scores = ", ".join(format_score(hypothesis.score) for hypothesis in self.hypotheses)
        if self.matches is None or any(len(each.inliers) for each in self.hypotheses):
            return f"found, score {scores}"
        return (
            f"found by {'the network' if isinstance(self.hypotheses[0], Recognition) else 'its shape'}, score {scores}"
        )

    @property
    def counts(self) -> dict[str, int]:
        """How much was left after each stage."""
        voters = "votes" if self.edges is None else "graph nodes"
        left = {"matches": self.matches, voters: self.voters, "candidates": self.candidates, "boxes": self.hypotheses}
        return {name: len(kept) for name, kept in left.items() if kept is not None}


def explain(model: Model, trace: Trace, method: Method, min_score: float, name: str | None = None) -> list[Explanation]:
    """Explain the object of that name, or else the best finds and the nearest miss."""
    if name:
        chosen = [model.objects.index(resolve_object(name, model.objects))]
    else:
        chosen = _most_promising(model, trace, min_score)
    edges = trace.edges() if trace.edges else None
    explanations = [_follow(model, trace, edges, number, min_score) for number in chosen]
    return [e if e.hypotheses else _diagnose(e, model, trace, method, min_score) for e in explanations]


def _most_promising(model: Model, trace: Trace, min_score: float) -> list[int]:
    found = list(dict.fromkeys(hypothesis.object for hypothesis in trace.hypotheses if hypothesis.score >= min_score))
    ranked = [hypothesis.object for hypothesis in sorted(trace.candidates, key=lambda hypothesis: -hypothesis.score)]
    if trace.matches is not None:
        ranked += np.argsort(-np.bincount(model.views.objects[trace.matches.views], minlength=1)).tolist()
    missed = [number for number in (*ranked, 0) if number not in found]
    return (found + missed[:1])[:MOST_EXPLAINED]


def _follow(model: Model, trace: Trace, edges: np.ndarray | None, number: int, min_score: float) -> Explanation:
    candidates = sorted(
        (hypothesis for hypothesis in trace.candidates if hypothesis.object == number),
        key=lambda hypothesis: -hypothesis.score,
    )
    hypotheses = [
        hypothesis for hypothesis in trace.hypotheses if hypothesis.object == number and hypothesis.score >= min_score
    ]
    views = model.views.objects == number
    view, matches, voters = int(views.argmax()), None, None
    if trace.matches is not None:
        own = views[trace.matches.views]
        matches = np.flatnonzero(own)
        surviving = own if trace.votes is None else own & (trace.votes.weights > 0)
        voters, edges = np.flatnonzero(surviving), None if edges is None else edges[surviving[edges].all(axis=1)]
        if len(matches):
            view = int(np.bincount(trace.matches.views[matches], trace.matches.weights[matches]).argmax())
    view = (hypotheses or candidates)[0].view if hypotheses or candidates else view
    return Explanation(model.objects[number], view, matches, edges, voters, candidates, hypotheses)


def _diagnose(e: Explanation, model: Model, trace: Trace, method: Method, min_score: float) -> Explanation:
    stage, reason = _scored_too_low(e, model, trace, method, min_score) or _too_few_matches(e, trace)
    return replace(e, lost_at=stage, reason=reason)


def _scored_too_low(
    e: Explanation, model: Model, trace: Trace, method: Method, min_score: float
) -> tuple[Stage, str] | None:
    """Blame a late stage, unless the best candidate is no better than chance."""
    best = e.candidates[0] if e.candidates else None
    if best and best.score >= min_score and trace.hypotheses:
        rival = max(trace.hypotheses, key=lambda hypothesis: overlap(hypothesis.outline, best.outline)[1])
        winner = f"{model.objects[rival.object].name} scored {format_score(rival.score)}"
        return Stage.SUPPRESSION, f"It scored {format_score(best.score)}, but {winner} in the same place."
    if isinstance(best, Recognition):
        return Stage.RECOGNITION, _not_recognised(best, min_score)
    if trace.matches is None:
        return Stage.HISTOGRAMS, "The photo's visual words are too unlike those of its references."
    if best and not len(best.inliers) and best.score >= SCORE_FLOOR:
        scored = f"Its best box rests on its shape and {_shortfall(best, min_score)}."
        return Stage.VERIFICATION, f"{scored} The outline there is small, faint, among letters, or not quite the same."
    support = trace.matches.weights[best.inliers].sum() if best else 0
    if not best or (best.score < min(NEAR_MISS, min_score) and support <= CHANCE * (1 if best.score else 2)):
        return None
    scored = f"Its best box rests on {len(best.inliers)} matches and {_shortfall(best, min_score)}."
    if best.reason == LOOK_ALIKE and best.inspection:
        what = "colours" if best.inspection.other_colour.sum() > best.inspection.other_print.sum() else "print"
        return Stage.INSPECTION, f"{scored} It is a look-alike: it shares the design, but differs in its {what}."
    if method == Method.PAPER:
        return Stage.VOTING, f"{scored} The peak is lower than T."
    if method == Method.GRAPH and support > 2 * CHANCE:
        return Stage.VERIFICATION, f"{scored} The edges or colours there differ from the reference's."
    return Stage.VERIFICATION, f"{scored} {_MORE_MATCHES}"


def _not_recognised(best: Recognition, min_score: float) -> str:
    scored = f"Local features did not find it, and the network's best box {_shortfall(best, min_score)}."
    if best.reason == LOOK_ALIKE:
        return f"{scored} It is of the kind, but may be another one. If it is not, add a reference from this side."
    return f"{scored} {_MORE_MATCHES}"


def _shortfall(best: Hypothesis, min_score: float) -> str:
    return f"scores {format_score(best.score)}, below {min_score:g}"


def _too_few_matches(e: Explanation, trace: Trace) -> tuple[Stage, str]:
    assert trace.matches is not None and e.matches is not None and e.voters is not None
    weights = trace.matches.weights
    if weights[e.matches].sum() <= CHANCE:
        return Stage.MATCHING, f"Hardly any of the photo's features look like its references'. {_MORE_MATCHES}"
    if e.edges is not None and np.bincount(e.edges.ravel(), weights[e.edges[:, ::-1]].ravel(), 1).max() <= CHANCE:
        return Stage.GRAPH, f"Its {len(e.matches):,} matches do not lie as they do in a reference. {_MORE_MATCHES}"
    return Stage.VOTING, f"Its {len(e.voters):,} votes do not agree on one centre and size. {_MORE_MATCHES}"
