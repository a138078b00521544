"""Comparing one photo's detections with its labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from odd_core.detection.types import DEFAULT_MIN_SCORE, Detection
from odd_core.evaluation.boxes import coco_verdicts, label_overlap, match_greedily
from odd_core.evaluation.tally import IOU_STEPS, Mistake, ObjectTally, Tally
from odd_core.evaluation.truth import Truth
from odd_core.formats.coco import Annotation
from odd_core.geometry.boxes import Box
from odd_core.storage.results import Row

SHAPE_TOLERANCE = 0.02  # how far the proportions of a resized photo may be from the original's


@dataclass(frozen=True)
class Judge:
    """The ground truth, and the rules for comparing detections with it."""

    truth: Truth
    min_score: float = DEFAULT_MIN_SCORE
    unlisted_is_empty: bool = False
    detector: tuple[str, str] | None = None  # a model's id and a versioned method; rows by any other are reported

    def labelled(self, number: int, rows: Sequence[Row]) -> Tally:
        """Count a label against the rows whose paths it fits. Without a readable one, all that it lists is missed."""
        label = self.truth.photos[number]
        if len(rows) > 1:
            return Tally(Counter(left_out=len(rows)), notes={("ambiguous_photos", label.name)})
        tally, row = Tally(Counter(labelled=1)), rows[0] if rows and not rows[0].error else None
        annotations = label.annotations
        if row is None:
            tally.notes.add(("unreadable_photos" if rows else "unknown_photos", label.name))
        elif label.size and row.width and row.height and any(copy.box for copy in annotations):
            # Boxes may have been drawn on a resized copy. Those from a turned or cropped one cannot be compared.
            across, down = row.width / label.size[0], row.height / label.size[1]
            if math.isclose(across, down, rel_tol=SHAPE_TOLERANCE):
                annotations = tuple(replace(copy, box=_scaled(copy.box, across, down)) for copy in annotations)
            else:
                annotations = tuple(replace(copy, box=None) for copy in annotations)
                tally.notes.add(("reshaped_photos", label.name))
        if row and self.detector not in (None, (row.model, row.versioned_method)):
            tally.notes.add(("stale_photos", label.name))
        self._count(tally, rows[0].photo if rows else label.name, row, number, annotations)
        return tally

    def unlisted(self, row: Row) -> Tally:
        """Count a photo that no label names."""
        if row.error or not self.unlisted_is_empty:
            return Tally(Counter(left_out=1))
        tally = Tally(Counter(unlisted=1))
        self._count(tally, row.photo, row, math.inf, ())
        tally.photos["false_alarms"] += bool(tally.false_alarms)
        return tally

    def _count(
        self, tally: Tally, photo: str, row: Row | None, number: float, annotations: Iterable[Annotation]
    ) -> None:
        by_object: defaultdict[str, tuple[list[Detection], list[Annotation]]] = defaultdict(lambda: ([], []))
        for detection in sorted(row.detections if row else (), key=lambda found: -found.score):
            by_object[detection.object][0].append(detection)
        for annotation in annotations:
            by_object[annotation.object][1].append(annotation)

        for name, (found, labels) in by_object.items():
            counts = tally.objects[name]
            copies = [label.box for label in labels if not label.crowd]
            _count_boxes(counts, number, found, copies, crowds=[label.box for label in labels if label.crowd])
            if labels and not copies:
                counts.ignored_tags += 1
                continue
            shown = [detection.box for detection in found if detection.score >= self.min_score]
            _count_copies(counts, shown, copies)
            counts.labelled_tags += bool(copies)
            if found:
                counts.tags[found[0].score, bool(copies)] += 1
            if bool(shown) != bool(copies):
                mistake = Mistake(photo, name, found[0] if found else None, tuple(filter(None, copies)))
                (tally.false_alarms if shown else tally.misses).append(mistake)


def _scaled(box: Box | None, across: float, down: float) -> Box | None:
    return None if box is None else (box[0] * across, box[1] * down, box[2] * across, box[3] * down)


def _count_copies(counts: ObjectTally, shown: list[Box], copies: list[Box | None]) -> None:
    counts.labelled_copies += len(copies)
    counts.shown_copies += len(shown)
    counts.right_copies += sum(match_greedily(shown, copies))
    if shown and copies and None not in copies:
        counts.overlaps[int(IOU_STEPS * max(label_overlap(shown[0], box) for box in copies))] += 1


def _count_boxes(
    counts: ObjectTally, photo: float, found: list[Detection], copies: list[Box | None], crowds: list[Box | None]
) -> None:
    if None in copies:
        return
    counts.labelled_boxes += len(copies)
    for rank, verdicts in enumerate(coco_verdicts([detection.box for detection in found], copies, crowds)):
        counts.boxes[-found[rank].score, photo, rank, verdicts] += 1
