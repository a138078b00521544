"""From candidates to hypotheses: those on the shortlist are inspected and scored."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from odd_core.detection.candidates import Candidates
from odd_core.detection.inspection import Inspector
from odd_core.detection.model import Model
from odd_core.detection.outlines import final_outline
from odd_core.detection.scene import Scene
from odd_core.detection.scoring import score
from odd_core.detection.screening import QuickTerms, Screening
from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import DEFAULT_MIN_SCORE, LOOK_ALIKE, SCORE_FLOOR
from odd_core.geometry.polygons import overlap

_CERTAIN, _MOSTLY = 0.99, 0.6


def judge(
    model: Model, scene: Scene, codes: np.ndarray, candidates: Candidates, screening: Screening
) -> tuple[list[Hypothesis], Callable[[], list[Hypothesis]]]:
    """The scored candidates in their order, and a function that gives the others. `codes` are the scene's features'."""
    inspector, scored, taken = Inspector(scene, codes), dict[int, Hypothesis](), list[Hypothesis]()

    def unscored(i: int) -> Hypothesis:
        view = int(candidates.views[i])
        return Hypothesis(int(model.views.objects[view]), view, screening.outlines[i], 0.0, candidates.inliers(i))

    for i in screening.shortlist.tolist():
        candidate, logit = unscored(i), float(screening.logits[i])
        if logit < 0 and any(_lies_on(candidate, other) for other in taken):
            continue  # A shared banner, say. Suppression would drop it anyway.
        if inspection := inspector.inspect(model.appearance(candidate.view), screening.poses[i], logit):
            quick = QuickTerms(*screening.terms[i].tolist())
            probability, shares_design, terms = score(inspection, quick, logit, screening.support[i])
            if probability > _CERTAIN:
                taken.append(candidate)
            view, outline, flat = candidate.view, candidate.outline, bool(screening.flat[i])
            if flat or (probability >= SCORE_FLOOR and scene.colours.colourful and inspection.view.colourful):
                corners, support = model.views.outlines[view], candidates.supports[i]
                outline = final_outline(scene.colours, model.templates, view, corners, inspection.pose, support, flat)
            is_look_alike = shares_design and probability < DEFAULT_MIN_SCORE
            scored[i] = replace(
                candidate,
                outline=outline,
                score=max(probability, SCORE_FLOOR) if is_look_alike else probability,  # so that results keep it
                reason=LOOK_ALIKE if is_look_alike else None,
                evidence=sum(terms, ()),
                inspection=inspection,
            )
    every = range(len(candidates.views))
    return [scored[i] for i in sorted(scored)], lambda: [unscored(i) for i in every if i not in scored]


def _lies_on(candidate: Hypothesis, other: Hypothesis) -> bool:
    return candidate.object != other.object and overlap(candidate.outline, other.outline)[0] > _MOSTLY
