"""What a training run made and what it found wrong, kept in a file beside the model."""

from dataclasses import asdict, dataclass, field
from typing import Self

from odd_core.io import documents


@dataclass(frozen=True)
class TrainingSummary:
    model: str  # its id
    references: dict[str, int]  # how many usable ones each object has; with none, it cannot be found
    skipped: list[tuple[str, str]]  # name and cause
    too_plain: list[str]
    shared: list[tuple[str, str]]  # the same picture under two objects
    cut_down: list[str] = field(default_factory=list)  # only their foregrounds are learned
    sheet: str | None = None  # the page that shows the foregrounds, if there are any

    @staticmethod
    def path(model_path: str) -> str:
        return f"{model_path}.summary.json"

    def save(self, model_path: str) -> None:
        documents.save(self.path(model_path), asdict(self))

    @classmethod
    def load(cls, model_path: str) -> Self:
        return cls(**documents.load(cls.path(model_path)))
