"""What a training run made and what it found wrong, kept in a file beside the model."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Self

from odd_core.io import documents

if TYPE_CHECKING:
    from odd_core.detection.learning.lessons import Lesson


@dataclass(frozen=True)
class LessonSummary:
    """What one object learned from marks."""

    object: str
    confirmed: int
    rejected: int
    views: int
    counter_examples: int
    score_shift: float  # added to its log odds

    @classmethod
    def of(cls, lesson: "Lesson") -> Self:
        taken = len(lesson.views), len(lesson.counter_examples)
        return cls(lesson.object, lesson.confirmed, lesson.rejected, *taken, lesson.score_shift)


@dataclass(frozen=True)
class TrainingSummary:
    model: str  # its id
    references: dict[str, int]  # how many usable ones each object has; with none, it cannot be found
    skipped: list[tuple[str, str]]  # name and cause
    too_plain: list[str]
    shared: list[tuple[str, str]]  # the same picture under two objects
    cut_down: list[str] = field(default_factory=list)  # only their foregrounds are learned
    sheet: str | None = None  # the page that shows the foregrounds, if there are any
    lessons: list[LessonSummary] = field(default_factory=list)
    embedded: list[str] = field(default_factory=list)  # the objects that the network speaks for
    plain_objects: list[str] = field(default_factory=list)  # others that it suits, and that will often be missed

    @staticmethod
    def path(model_path: str) -> str:
        return f"{model_path}.summary.json"

    def save(self, model_path: str) -> None:
        documents.save(self.path(model_path), asdict(self))

    @classmethod
    def load(cls, model_path: str) -> Self:
        stored = documents.load(cls.path(model_path))
        lessons = [LessonSummary(**each) for each in stored.pop("lessons", ())]
        return cls(**stored, lessons=lessons)
