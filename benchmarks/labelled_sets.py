"""The labelled sets of ../shared/photos, trained and searched in this process."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from measuring import SHARED_PHOTOS

from odd_core.detection.detector import Detector
from odd_core.detection.effort import BUDGETS
from odd_core.detection.model import Model
from odd_core.detection.references import DescribedReference, describe_reference
from odd_core.detection.trace import Hypothesis
from odd_core.detection.training import train
from odd_core.detection.types import DetectSettings, Effort, Method, Reference
from odd_core.evaluation.labels import read_labels
from odd_core.geometry.boxes import Box
from odd_core.imaging.decode import Picture, decode

SETS = ("buildings", "covers", "drinks", "logos", "shelves", "tabletop", "toys", "turntable")
UNRELATED_EACH = 50  # photos of nothing, searched along with each set
BUDGET = BUDGETS[Effort.NORMAL]


@dataclass(frozen=True)
class Photo:
    path: Path
    shows: frozenset[str] = frozenset()
    either: frozenset[str] = frozenset()  # neither right nor wrong
    boxes: tuple[tuple[str, Box], ...] = ()

    def read(self) -> Picture:
        return decode(self.path.read_bytes(), BUDGET.largest_side)


@cache
def photos_of(name: str) -> list[Photo]:
    """A set's photos, then its own share of the unrelated ones."""
    photos = []
    for photo in read_labels(str(SHARED_PHOTOS / name / "truth.json")).photos:
        shows = frozenset(label.object for label in photo.annotations if not label.crowd)
        either = frozenset(label.object for label in photo.annotations) - shows
        boxes = tuple((label.object, label.box) for label in photo.annotations if label.box)
        photos.append(Photo(SHARED_PHOTOS / name / "photos" / photo.name, shows, either, boxes))
    unrelated = sorted((SHARED_PHOTOS / "unrelated/photos").iterdir())
    step = len(unrelated) // UNRELATED_EACH
    return photos + [Photo(path) for path in unrelated[(SETS.index(name) if name in SETS else 0) % step :: step]]


@cache
def references_of(name: str) -> dict[str, list[DescribedReference]]:
    return {
        folder.name: [
            describe_reference(Reference(folder.name, f"{folder.name}/{path.name}"), path.read_bytes())
            for path in sorted(folder.iterdir())
        ]
        for folder in sorted((SHARED_PHOTOS / name / "references").iterdir())
    }


def model_of(name: str, choose: Callable[[list[DescribedReference]], Iterable[DescribedReference]] = list) -> Model:
    """Train on the references that `choose` picks from each object's."""
    return train([chosen for own in references_of(name).values() for chosen in choose(own)], []).model


def spread(count: int) -> Callable[[list[DescribedReference]], list[DescribedReference]]:
    """Choose `count` references at even steps through an object's list."""
    return lambda own: [own[step * len(own) // count] for step in range(count)]


def best_finds(picture: Picture, searches: Sequence[tuple[Model, Method]]) -> list[dict[str, Hypothesis]]:
    """Each search's best find of each object."""
    detectors = [Detector(model, DetectSettings(method)) for model, method in searches]
    scene = detectors[0].describe(picture)
    ranked = [
        sorted(detector.search(scene).hypotheses, key=lambda hypothesis: hypothesis.score) for detector in detectors
    ]
    return [
        {d.model.objects[hypothesis.object].id: hypothesis for hypothesis in hypotheses}
        for d, hypotheses in zip(detectors, ranked, strict=True)
    ]
