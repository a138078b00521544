"""The steps of `TrainModel` that learn from marks. Each object is learned on any worker."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import apache_beam as beam

from odd_core.detection.learning.lessons import Lesson
from odd_core.detection.references import DescribedReference
from odd_core.errors import OddError
from odd_core.io import files
from odd_core.io.scratch import Scratch
from odd_core.learning import learn_object
from odd_core.storage.references import Skipped
from odd_core.storage.results.marked_finds import MarkedFind, marked_finds
from odd_transforms import monitor


@dataclass(frozen=True)
class StoredLesson:
    """A lesson whose features wait in files, since they are too bulky to pass between steps."""

    lesson: Lesson
    views: list[str]
    counter_examples: list[str]

    @classmethod
    def of(cls, lesson: Lesson, scratch: Scratch) -> "StoredLesson":
        paths = ([scratch.put(each.to_bytes()) for each in part] for part in (lesson.views, lesson.counter_examples))
        return cls(replace(lesson, views=[], counter_examples=[]), *paths)

    def load(self) -> Lesson:
        return replace(self.lesson, views=_load(self.views), counter_examples=_load(self.counter_examples))


class LearnFromMarks(beam.PTransform):
    """From each reference's object and file of features, to `StoredLesson`s and `Skipped` photos."""

    def __init__(self, results: str, scratch: Scratch) -> None:
        super().__init__()
        self._results, self._scratch = results, scratch

    def expand(self, references: beam.PCollection) -> beam.PCollection:
        return (
            references.pipeline
            | beam.Impulse()
            | "List" >> beam.FlatMap(_list, self._results, beam.pvalue.AsIter(references))
            | "Spread" >> beam.Reshuffle()
            | "Learn" >> beam.FlatMap(_learn, self._scratch)
        )


@dataclass(frozen=True)
class _MarkedObject:
    references: list[str]
    finds: list[MarkedFind]


def _list(_impulse: bytes, results: str, references: Iterable[tuple[str, str]]) -> list[_MarkedObject | Skipped]:
    paths: dict[str, list[str]] = {}
    for name, path in references:
        paths.setdefault(name, []).append(path)
    finds, skipped = marked_finds(results, paths)
    return [*skipped, *(_MarkedObject(paths[name], own) for name, own in finds.items())]


def _learn(marked: _MarkedObject | Skipped, scratch: Scratch) -> Iterator[StoredLesson | Skipped]:
    if monitor.stopping.is_set():
        raise OddError("stopped; no model was written")
    for part in [marked] if isinstance(marked, Skipped) else learn_object(_load(marked.references), marked.finds):
        yield StoredLesson.of(part, scratch) if isinstance(part, Lesson) else part


def _load(paths: Sequence[str]) -> list[DescribedReference]:
    return [DescribedReference.from_bytes(files.read(path)) for path in paths]
