"""From candidates to hypotheses: those on the shortlist are inspected and scored, and the others score nothing."""

from dataclasses import replace

import numpy as np

from odd_core.detection.candidates import Candidates
from odd_core.detection.inspection import Inspector
from odd_core.detection.model import Model
from odd_core.detection.scene import Scene
from odd_core.detection.scoring import score
from odd_core.detection.screening import QuickTerms, screen
from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import DEFAULT_MIN_SCORE, LOOK_ALIKE, SCORE_FLOOR
from odd_core.detection.verification import PhotometricEvidence, outline


def judge(
    model: Model, scene: Scene, codes: np.ndarray, candidates: Candidates, seen: PhotometricEvidence
) -> list[Hypothesis]:
    """One hypothesis a candidate, in their order. `codes` are those of the scene's features."""
    views, outlines = model.views, outline(candidates, seen, model.views.outlines)
    shortlist = screen(candidates, seen, outlines, views, model.templates.size)
    inspections = []
    if len(shortlist.chosen):
        inspector, poses = Inspector(scene, codes), seen.poses.copy()
        inspections = [inspector.inspect(model.appearance(candidates.views[i]), poses[i]) for i in shortlist.chosen]
        poses[shortlist.chosen] = [inspection.pose for inspection in inspections]
        outlines = outline(candidates, seen._replace(poses=poses), views.outlines)

    fields = views.objects[candidates.views].tolist(), candidates.views.tolist(), outlines
    hypotheses = list(map(Hypothesis, *fields, [0.0] * len(outlines), candidates.inliers()))
    for i, support, inspection in zip(shortlist.chosen, shortlist.support, inspections, strict=True):
        probability, shares_design, terms = score(inspection, QuickTerms(*shortlist.evidence[i]), support)
        is_look_alike = shares_design and probability < DEFAULT_MIN_SCORE
        hypotheses[i] = replace(
            hypotheses[i],
            score=max(probability, SCORE_FLOOR) if is_look_alike else probability,  # so that results keep it
            reason=LOOK_ALIKE if is_look_alike else None,
            evidence=sum(terms, ()),
            inspection=inspection,
        )
    return hypotheses
