"""Matching detected boxes to labelled ones, and average precision by COCO's rules."""

from collections.abc import Sequence

import numpy as np

from odd_core.geometry.boxes import Box, intersection_area, iou

MIN_IOU = 0.5  # the intersection over union from which a box counts as right
COCO_IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
COCO_RECALL_THRESHOLDS = np.linspace(0, 1, 101)
COCO_MAX_DETECTIONS = 100  # of one object in one photo

Verdicts = tuple[bool | None, ...]  # for each of COCO_IOU_THRESHOLDS: right, wrong, or None for ignored


def label_overlap(found: Box, labelled: Box | None, crowd: bool = False) -> float:
    """Return the intersection over the union, or for a crowd over the found box. A label without a box fits any."""
    if labelled is None:
        return 1.0
    if not crowd:
        return iou(found, labelled)
    shared = intersection_area(found, labelled)
    return shared and shared / (found[2] * found[3])


def match_greedily(found: Sequence[Box], labelled: Sequence[Box | None], min_iou: float = MIN_IOU) -> list[bool]:
    """Return whether each found box, best score first, gets a labelled box of its own that it overlaps by `min_iou`."""
    unmatched, matched = list(labelled), []
    for box in found:
        overlaps = [label_overlap(box, label) for label in unmatched]
        matched.append(max(overlaps, default=0) >= min_iou)
        if matched[-1]:
            del unmatched[overlaps.index(max(overlaps))]
    return matched


def coco_verdicts(found: Sequence[Box], labelled: Sequence[Box | None], crowds: Sequence[Box | None]) -> list[Verdicts]:
    """Judge found boxes, best score first, as COCO does: one that only fits a crowd is ignored."""
    found = found[:COCO_MAX_DETECTIONS]
    in_crowd = [max((label_overlap(box, crowd, crowd=True) for crowd in crowds), default=0) for box in found]
    by_threshold = (
        [
            True if matched else None if share >= min_iou else False
            for matched, share in zip(match_greedily(found, labelled, min_iou), in_crowd, strict=True)
        ]
        for min_iou in COCO_IOU_THRESHOLDS.tolist()
    )
    return list(zip(*by_threshold, strict=True))


def coco_precisions(ranked: Sequence[Verdicts], labelled: int) -> list[float]:
    """Return one object's interpolated average precision at each of COCO_IOU_THRESHOLDS."""
    precisions = []
    for level in range(len(COCO_IOU_THRESHOLDS)):
        right = np.cumsum([verdicts[level] for verdicts in ranked if verdicts[level] is not None])
        precision = np.append(right / np.arange(1, len(right) + 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        precisions.append(float(envelope[np.searchsorted(right / labelled, COCO_RECALL_THRESHOLDS)].mean()))
    return precisions
