"""Pairing detected boxes with labelled ones, and average precision by COCO's rules."""

from collections.abc import Sequence

import numpy as np

from odd_core.geometry.boxes import Box, intersection_area, iou

SAME_BOX = 0.5  # the intersection over union from which a box counts as right
COCO_OVERLAPS = np.linspace(0.5, 0.95, 10)
COCO_RECALLS = np.linspace(0, 1, 101)
COCO_MOST_BOXES = 100  # of one object in one photo

Verdicts = tuple[bool | None, ...]  # for each of COCO_OVERLAPS: right, wrong, or None for ignored


def label_overlap(found: Box, labelled: Box | None, crowd: bool = False) -> float:
    """Return the intersection over the union, or for a crowd over the found box. A label without a box fits any."""
    if labelled is None:
        return 1.0
    if not crowd:
        return iou(found, labelled)
    shared = intersection_area(found, labelled)
    return shared and shared / (found[2] * found[3])


def pair_off(found: Sequence[Box], labelled: Sequence[Box | None], least: float = SAME_BOX) -> list[bool]:
    """Return whether each found box, best score first, gets a labelled box of its own that it overlaps by `least`."""
    left, paired = list(labelled), []
    for box in found:
        overlaps = [label_overlap(box, label) for label in left]
        paired.append(max(overlaps, default=0) >= least)
        if paired[-1]:
            del left[overlaps.index(max(overlaps))]
    return paired


def coco_verdicts(found: Sequence[Box], labelled: Sequence[Box | None], crowds: Sequence[Box | None]) -> list[Verdicts]:
    """Judge found boxes, best score first, as COCO does: one that only fits a crowd is ignored."""
    found = found[:COCO_MOST_BOXES]
    in_crowd = [max((label_overlap(box, crowd, crowd=True) for crowd in crowds), default=0) for box in found]
    by_overlap = (
        [
            True if paired else None if share >= least else False
            for paired, share in zip(pair_off(found, labelled, least), in_crowd, strict=True)
        ]
        for least in COCO_OVERLAPS.tolist()
    )
    return list(zip(*by_overlap, strict=True))


def coco_precisions(ranked: Sequence[Verdicts], labelled: int) -> list[float]:
    """Return one object's interpolated average precision at each of COCO_OVERLAPS."""
    precisions = []
    for level in range(len(COCO_OVERLAPS)):
        right = np.cumsum([verdicts[level] for verdicts in ranked if verdicts[level] is not None])
        precision = np.append(right / np.arange(1, len(right) + 1), 0)
        best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
        precisions.append(float(best_from_here[np.searchsorted(right / labelled, COCO_RECALLS)].mean()))
    return precisions
