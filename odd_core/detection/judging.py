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
from odd_core.detection.verification import PhotometricEvidence, are_flat, outline, outline_solid
from odd_core.geometry.homography import project
from odd_core.geometry.polygons import overlap

_CERTAIN, _MOSTLY = 0.99, 0.6


def judge(
    model: Model, scene: Scene, codes: np.ndarray, candidates: Candidates, seen: PhotometricEvidence
) -> list[Hypothesis]:
    """One hypothesis a candidate, in their order. `codes` are those of the scene's features."""
    views, outlines = model.views, outline(candidates, seen, model.views.outlines)
    shortlist = screen(candidates, seen, outlines, views, model.templates.size)
    objects, flat = views.objects[candidates.views].tolist(), are_flat(candidates, seen)
    inspector, scored, taken = Inspector(scene, codes), {}, list[int]()
    for i, support in zip(shortlist.chosen.tolist(), shortlist.support.tolist(), strict=True):
        quick = QuickTerms(*shortlist.evidence[i].tolist())
        if quick.logit < 0 and any(_lies_on(i, other, outlines, objects) for other in taken):
            continue  # A shared banner, say. Suppression would drop it anyway.
        if inspection := inspector.inspect(model.appearance(int(candidates.views[i])), seen.poses[i], quick.logit):
            scored[i] = inspection, score(inspection, quick, support)
            if scored[i][1].probability > _CERTAIN:
                taken.append(i)
    for i, (inspection, (probability, _, _)) in scored.items():
        corners = views.outlines[candidates.views[i]]
        if flat[i]:
            outlines[i] = project(inspection.pose, corners)
        elif probability >= SCORE_FLOOR and scene.colours.colourful and inspection.view.colourful:
            outlines[i] = outline_solid(scene, model.templates, candidates, i, inspection.pose, corners)

    fields = objects, candidates.views.tolist(), outlines
    hypotheses = list(map(Hypothesis, *fields, [0.0] * len(outlines), candidates.inliers()))
    for i, (inspection, (probability, shares_design, terms)) in scored.items():
        is_look_alike = shares_design and probability < DEFAULT_MIN_SCORE
        hypotheses[i] = replace(
            hypotheses[i],
            score=max(probability, SCORE_FLOOR) if is_look_alike else probability,  # so that results keep it
            reason=LOOK_ALIKE if is_look_alike else None,
            evidence=sum(terms, ()),
            inspection=inspection,
        )
    return hypotheses


def _lies_on(candidate: int, other: int, outlines: np.ndarray, objects: list[int]) -> bool:
    return objects[candidate] != objects[other] and overlap(outlines[candidate], outlines[other])[0] > _MOSTLY
