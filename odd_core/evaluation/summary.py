"""From the counts to the figures that `odd evaluate` prints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from odd_core.detection.types import SCORE_FLOOR
from odd_core.evaluation.boxes import MIN_IOU, coco_precisions
from odd_core.evaluation.curves import ConfusionMatrix, Curve
from odd_core.evaluation.judge import Judge
from odd_core.evaluation.table import NOTES
from odd_core.evaluation.tally import IOU_STEPS, Mistake, ObjectTally, Tally
from odd_core.io import files

FORMAT_VERSION = 1
BETAS = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0)
CURVE_POINTS = 200  # curves are thinned to this many; every figure comes from the whole curve
_OF_BEST_CANDIDATE = ("score", "box", "reference", "page", "moment", "reason")

Figures = dict[str, Any]


@dataclass(frozen=True)
class Evaluation:
    figures: Figures  # of all objects together and of each, ready for JSON; docs/formats.md lists them
    misses: list[Mistake]  # all of them, the nearest to the threshold first
    false_alarms: list[Mistake]  # all of them, the highest score first


def summarise(tally: Tally, judge: Judge, beta: float = 1.0) -> Evaluation:
    """Turn the counts of all photos into figures, with the best threshold for F-`beta`."""
    truth, photos = judge.truth, tally.photos["labelled"] + tally.photos["unlisted"]
    objects = {name: tally.objects.get(name, ObjectTally()) for name in sorted({*truth.objects, *tally.objects})}
    copies_are_labelled = any(c.labelled_boxes or c.labelled_copies > c.labelled_tags for c in objects.values())

    def figures(counts: Sequence[ObjectTally]) -> Figures:
        total = ObjectTally()
        for part in counts:
            total.merge(part)
        negatives = photos * len(counts) - total.labelled_tags - total.ignored_tags
        curve = Curve.of(total.tags, total.labelled_tags, negatives)
        copies = total.labelled_copies + total.shown_copies
        return {
            **_tag_figures(curve, judge.min_score, beta),
            "copies_f1": 2 * total.right_copies / copies if copies and copies_are_labelled else None,
            **_box_figures(total, counts),
            "curve": _points(curve, beta),
        }

    notes = {kind: sorted(name for of, name in tally.notes if of == kind) for kind in NOTES}
    notes |= {"unknown_objects": list(truth.unknown_objects), "unlabelled_objects": list(truth.unlabelled_objects)}
    misses, false_alarms = (sorted(mistakes, key=_mistake_order) for mistakes in (tally.misses, tally.false_alarms))
    whole = {
        "version": FORMAT_VERSION,
        "min_score": judge.min_score,
        "score_floor": SCORE_FLOOR,
        "beta": beta,
        "unlisted": "empty" if judge.unlisted_is_empty else "skip",
        "photos": {kind: tally.photos[kind] for kind in ("labelled", "unlisted", "left_out")},
        "false_alarms": tally.photos["false_alarms"],
        **figures(list(objects.values())),
        **notes,
        "objects": {name: figures([counts]) for name, counts in objects.items()},
        "mistakes": {"misses": [*map(_listed, misses)], "false_alarms": [*map(_listed, false_alarms)]},
    }
    return Evaluation(whole, misses, false_alarms)


def _mistake_order(mistake: Mistake) -> tuple[float, float, str, str]:
    """By score; then the largest object first, which should have been easiest."""
    largest = max((box[2] * box[3] for box in mistake.labelled), default=0)
    return -mistake.score, -largest, mistake.photo, mistake.object


def _listed(mistake: Mistake) -> Figures:
    best = {name: getattr(mistake.best, name, None) for name in _OF_BEST_CANDIDATE}
    return {"photo": files.printable(mistake.photo), "object": mistake.object, **best, "labelled": mistake.labelled}


def _measures(counts: ConfusionMatrix, beta: float) -> Figures:
    return {
        "f1": counts.f(),
        "precision": counts.precision,
        "recall": counts.recall,
        "f_beta": counts.f(beta),
        "false_positive_rate": counts.false_positive_rate,
        **vars(counts),
    }


def _tag_figures(curve: Curve, min_score: float, beta: float) -> Figures:
    best = curve.best_threshold(beta)
    return {
        **_measures(curve.at(min_score), beta),
        "ap": curve.average_precision(),
        "ap_above_min_score": curve.average_precision(min_score),
        "best_threshold": best,
        "best": None if best is None else {"threshold": best, **_measures(curve.at(best), beta)},
        "best_by_beta": [] if best is None else [[other, curve.best_threshold(other)] for other in BETAS],
    }


def _box_figures(total: ObjectTally, objects: Sequence[ObjectTally]) -> Figures:
    precisions = np.array(
        [
            coco_precisions([verdicts for *_, verdicts in sorted(c.boxes.elements(), key=_rank)], c.labelled_boxes)
            for c in objects
            if c.labelled_boxes
        ]
    )
    overlaps = np.array(sorted(total.overlaps.elements())) / IOU_STEPS
    return {
        "box_ap": float(precisions.mean()) if len(precisions) else None,
        "box_ap50": float(precisions[:, 0].mean()) if len(precisions) else None,
        "box_accuracy": float(np.mean(overlaps >= MIN_IOU)) if len(overlaps) else None,
        "mean_iou": float(overlaps.mean()) if len(overlaps) else None,
    }


def _rank(box: tuple[Any, ...]) -> tuple[Any, ...]:
    return box[:3]


def _points(curve: Curve, beta: float) -> list[Figures]:
    scores = curve.scores[1:]
    kept = np.linspace(0, len(scores) - 1, min(len(scores), CURVE_POINTS)).round().astype(int)
    return [{"threshold": score, **_measures(curve.at(score), beta)} for score in scores[kept].tolist()]
