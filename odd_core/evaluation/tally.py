"""Counts of right and wrong detections that can be gathered in any order and merged."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields

from odd_core.detection.types import Detection
from odd_core.evaluation.boxes import Verdicts
from odd_core.geometry.boxes import Box

IOU_STEPS = 1000  # IoUs are counted in whole steps, so that their sum does not depend on the order


@dataclass(frozen=True)
class Mistake:
    """An object that was missed in a photo, or found wrongly."""

    photo: str
    object: str
    best: Detection | None
    labelled: tuple[Box, ...] = ()

    @property
    def score(self) -> float:
        return self.best.score if self.best else 0.0


@dataclass
class ObjectTally:
    """One object's counts. A tag is a (photo, object) pair; its score is that of the best detection."""

    tags: Counter[tuple[float, bool]] = field(default_factory=Counter)  # predictions by (score, whether true)
    labelled_tags: int = 0
    ignored_tags: int = 0
    labelled_copies: int = 0
    shown_copies: int = 0
    right_copies: int = 0
    labelled_boxes: int = 0
    boxes: Counter[tuple[float, float, int, Verdicts]] = field(default_factory=Counter)  # -score, photo, rank, verdicts
    overlaps: Counter[int] = field(default_factory=Counter)  # IoU of each true tag's best box, in IOU_STEPS

    def merge(self, other: "ObjectTally") -> None:
        for count in fields(self):
            ours, theirs = getattr(self, count.name), getattr(other, count.name)
            if isinstance(ours, Counter):
                ours.update(theirs)
            else:
                setattr(self, count.name, ours + theirs)


@dataclass
class Tally:
    """Everything that an evaluation needs to remember of the photos it has seen.

    Attributes:
        photos: How many were `labelled`, `unlisted` (taken to show nothing) and `left_out`; and how many of the
            unlisted have `false_alarms`.
        notes: The labelled photos that need the user's attention, as (kind, name).
    """

    photos: Counter[str] = field(default_factory=Counter)
    objects: defaultdict[str, ObjectTally] = field(default_factory=lambda: defaultdict(ObjectTally))
    notes: set[tuple[str, str]] = field(default_factory=set)
    misses: list[Mistake] = field(default_factory=list)
    false_alarms: list[Mistake] = field(default_factory=list)

    def merge(self, other: "Tally") -> None:
        self.photos.update(other.photos)
        for name, counts in other.objects.items():
            self.objects[name].merge(counts)
        self.notes |= other.notes
        self.misses += other.misses
        self.false_alarms += other.false_alarms
