"""Training a model. All workers describe and quantise references; a combine samples them for the vocabulary."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.pvalue import AsList, AsSingleton, TaggedOutput

from odd_core.detection.catalogue import KIND
from odd_core.detection.embedding.network import Weights
from odd_core.detection.embedding.selection import with_network
from odd_core.detection.learning.lessons import completed
from odd_core.detection.model import ReferenceViews
from odd_core.detection.references import DescribedReference
from odd_core.detection.training.appraisal import Appraisal, appraise, plain_objects, too_plain
from odd_core.detection.training.assembly import assemble
from odd_core.detection.training.quantisation import QuantisedReference, Vocabulary
from odd_core.detection.training.sample import Entry, Sample
from odd_core.detection.types import ObjectInfo
from odd_core.enrolment import describe_file, fetch_network
from odd_core.errors import OddError
from odd_core.io import files, outputs
from odd_core.io.parallel import parallel_map
from odd_core.io.scratch import PARALLEL_REQUESTS, Scratch
from odd_core.machine import stop_opencv_threads
from odd_core.pages.foregrounds import foregrounds_page
from odd_core.storage.references import ReferenceFile, Skipped, TrainingInput, find_references
from odd_core.storage.training_summary import LessonSummary, TrainingSummary
from odd_transforms import monitor
from odd_transforms.bounded import require_bounded
from odd_transforms.learning import LearnFromMarks, StoredLesson

MODEL_MAGIC = f"odd {KIND}\n".encode()
_OTHERS = "others"  # the output of `ObjectInfo`s, `Appraisal`s and `Skipped` files

_Other = ObjectInfo | Appraisal | Skipped | StoredLesson
_Parsed = TypeVar("_Parsed")


class FindReferences(beam.PTransform):
    """Lists, on a worker, the `ReferenceFile`s, `ObjectInfo`s and `Skipped` files in a folder, for `TrainModel`.

    Args:
        path: A folder with a folder or a file for each object; or, with `boxes`, the folder of the scenes.
        boxes: A COCO file.
        exclude: Names, paths or patterns to pass over.
    """

    def __init__(self, path: str, boxes: str | None = None, exclude: Sequence[str] = ()) -> None:
        super().__init__()
        self._arguments = path, boxes, tuple(exclude)

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        return begin | beam.Impulse() | "List" >> beam.FlatMap(_find, self._arguments)


def _find(_impulse: bytes, arguments: tuple[str, str | None, Sequence[str]]) -> list[TrainingInput]:
    found = find_references(*arguments)
    monitor.watcher.expect(sum(isinstance(item, ReferenceFile) for item in found))
    return found


class TrainModel(beam.PTransform):
    """Writes a model to `model_path` and yields its one `TrainingSummary`.

    The input holds `ReferenceFile`s, and an `ObjectInfo` for each object that has more to it than an id.
    The model does not depend on their order, nor on how they are spread over workers.

    Args:
        exif_positions: Give an object without a position that of its first reference which has one.
        scratch: Where features wait between the steps, by default beside the model. A run that succeeds clears it.
        learn_from: Results whose marked finds are learned too.
        learned: Add the network for the objects that suit it. Its weights are fetched here, as the pipeline is built,
            and reach the workers through `scratch`.
        weights: A folder to take them from instead of Hugging Face. It implies `learned`.
    """

    def __init__(
        self,
        model_path: str,
        exif_positions: bool = False,
        scratch: Scratch | None = None,
        learn_from: str | None = None,
        *,
        learned: bool = False,
        weights: str | None = None,
    ) -> None:
        super().__init__()
        self._model_path, self._learn_from = model_path, learn_from
        self._scratch = scratch or Scratch(model_path)
        self._exif_positions = exif_positions
        self._with_network, self._weights = learned or bool(weights), weights

    def expand(self, found: beam.PCollection) -> beam.PCollection:
        require_bounded(self, found)
        network = self._scratch.put(fetch_network(self._weights).to_bytes()) if self._with_network else None
        checked = found.pipeline | beam.Impulse() | "Check" >> beam.Map(_check_target, self._model_path)
        describe = beam.ParDo(_DescribeReferences(self._scratch), AsSingleton(checked))
        parts = found | "Spread" >> beam.Reshuffle() | "Describe" >> describe.with_outputs(_OTHERS, main="described")
        described, rest = parts.described, parts[_OTHERS]
        if self._learn_from:
            features = described | "Locate" >> beam.Map(lambda part: (part.entry.object, part.entry.source))
            learned = features | LearnFromMarks(self._learn_from, self._scratch)
            described = (described, learned | beam.FlatMap(_learned_views)) | "Add views" >> beam.Flatten()
            rest = (rest, learned) | "Add lessons" >> beam.Flatten()
        others = AsList(rest)
        vocabulary = (
            described
            | "Sample" >> beam.CombineGlobally(_SampleReferences())
            | "Fit vocabulary" >> beam.Map(_fit_vocabulary, others, self._scratch)
        )
        quantised = described | "Quantise" >> beam.ParDo(_Quantise(self._scratch), AsSingleton(vocabulary))
        return (
            vocabulary
            | "Assemble"
            >> beam.Map(_assemble, AsList(quantised), others, self._model_path, self._exif_positions, network)
            # A retry of the assembly needs the scratch files, so they must outlast its stage.
            | "Commit" >> beam.Reshuffle()
            | "Clean up" >> beam.Map(_clean_up, self._scratch)
        )


def _check_target(_impulse: bytes, model_path: str) -> None:
    """A slip on the command line must not cost a photo or a file of labels."""
    if files.stat(model_path):
        if (data := files.view(model_path)) and data[: len(MODEL_MAGIC)] != MODEL_MAGIC:
            raise OddError(f"{model_path} exists and is not a model, so it is not replaced")
    elif not files.is_remote(model_path) and Path(model_path).is_dir():
        raise OddError(f"{model_path} is a folder: a model is one file, such as {files.join(model_path, 'model.odd')}")


@dataclass(frozen=True)
class _Stored:
    """A reference that waits in a scratch file, described or quantised."""

    entry: Entry[str]
    position: tuple[float, float] | None


class _DescribeReferences(beam.DoFn):
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._references = Metrics.counter("odd", "references")
        self._failures = Metrics.counter("odd", "failures")
        self._describe_ms = Metrics.distribution("odd", "describe_ms")

    def setup(self) -> None:
        stop_opencv_threads()

    def process(self, found: TrainingInput, _checked: object) -> Iterator[Any]:
        if not isinstance(found, ReferenceFile):
            yield TaggedOutput(_OTHERS, found)
            return
        _end_if_stopped()
        started = time.perf_counter()
        parts = describe_file(found)
        self._describe_ms.update(round(1000 * (time.perf_counter() - started)))
        for part in parts:
            if isinstance(part, Skipped):
                self._failures.inc()
                yield TaggedOutput(_OTHERS, part)
            else:
                self._references.inc()
                yield _Stored(Entry.of(part, self._scratch.put(part.to_bytes())), part.position)
                yield TaggedOutput(_OTHERS, appraise(part))
        monitor.watcher.advanced()


def _learned_views(part: StoredLesson | Skipped) -> Iterator[_Stored]:
    for path in part.views if isinstance(part, StoredLesson) else ():
        yield _Stored(Entry.of(DescribedReference.from_bytes(files.read(path)), path), position=None)


class _SampleReferences(beam.CombineFn):
    def create_accumulator(self) -> Sample[str]:
        return Sample()

    def add_input(self, sample: Sample[str], described: _Stored) -> Sample[str]:
        sample.add(described.entry)
        return sample

    def merge_accumulators(self, samples: Iterable[Sample[str]]) -> Sample[str]:
        merged = self.create_accumulator()
        for sample in samples:
            merged.merge(sample)
        return merged

    def extract_output(self, sample: Sample[str]) -> Sample[str]:
        return sample


def _fit_vocabulary(sample: Sample[str], others: Sequence[_Other], scratch: Scratch) -> str:
    """Returns a path: a large vocabulary is more than a runner allows an element."""
    if not sample.references:
        skipped = _skipped(others)
        example = "; for example {}: {}".format(*skipped[0]) if skipped else ""
        raise OddError(f"none of the references can be read{example}")
    return scratch.put(Vocabulary.fit(sample, lambda paths: _read(paths, DescribedReference.from_bytes)).to_bytes())


class _Quantise(beam.DoFn):
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._vocabularies: dict[str, Vocabulary] = {}

    def process(self, described: _Stored, vocabulary_path: str) -> Iterator[_Stored]:
        _end_if_stopped()
        if vocabulary_path not in self._vocabularies:
            self._vocabularies = {vocabulary_path: Vocabulary.from_bytes(files.read(vocabulary_path))}
        reference = DescribedReference.from_bytes(files.read(described.entry.source))
        path = self._scratch.put(self._vocabularies[vocabulary_path].quantise(reference).to_bytes())
        yield replace(described, entry=replace(described.entry, source=path))


def _assemble(
    vocabulary_path: str,
    quantised: Sequence[_Stored],
    others: Sequence[_Other],
    model_path: str,
    exif_positions: bool,
    network_path: str | None,
) -> TrainingSummary:
    objects = _objects(quantised, [part for part in others if isinstance(part, ObjectInfo)], exif_positions)
    entries, vocabulary = [part.entry for part in quantised], Vocabulary.from_bytes(files.read(vocabulary_path))
    training = assemble(
        entries, objects.values(), vocabulary, lambda paths: _read(paths, QuantisedReference.from_bytes)
    )
    stored = (part.load() for part in others if isinstance(part, StoredLesson))
    lessons = sorted(stored, key=lambda lesson: lesson.object)
    training = completed(training, lessons)
    appraisals = [part for part in others if isinstance(part, Appraisal)]
    if network_path:
        training = with_network(training, Weights.from_bytes(files.read(network_path)), appraisals, lessons)

    unfindable, embedded = too_plain(training, appraisals), training.embedded
    usable = Counter(each.object for each in training.reference_views.references if not each.is_marked)
    usable.subtract(reference.object for reference in unfindable)
    if not usable.total():
        advice = "" if network_path else "; for a solid object, try --learned"
        raise OddError(f"all references are too plain to be found, for example {unfindable[0].name}{advice}")
    _end_if_stopped()
    training.save(model_path)
    summary = TrainingSummary(
        model=training.reference_views.id,
        references={object_id: usable[object_id] for object_id in sorted(objects)},
        skipped=_skipped(others),
        too_plain=[reference.name for reference in unfindable],
        shared=[(first.name, second.name) for first, second in training.shared],
        cut_down=[reference.name for reference in training.cut_down],
        sheet=_write_sheet(training.reference_views, model_path),
        lessons=[*map(LessonSummary.of, lessons)],
        embedded=embedded,
        plain_objects=[name for name in plain_objects(appraisals) if name not in embedded],
    )
    summary.save(model_path)
    return summary


def _read(paths: Sequence[str], parse: Callable[[bytes], _Parsed]) -> Iterator[_Parsed]:
    """In order, with only a few files in memory at a time."""
    for data in parallel_map(files.read, paths, PARALLEL_REQUESTS):
        _end_if_stopped()
        yield parse(data)


def _skipped(others: Iterable[_Other]) -> list[tuple[str, str]]:
    return sorted({(part.name, part.cause) for part in others if isinstance(part, Skipped)})


def _objects(references: Iterable[_Stored], given: Iterable[ObjectInfo], exif_positions: bool) -> dict[str, ObjectInfo]:
    objects = {info.id: info for info in given}
    for part in sorted(references, key=lambda part: part.entry.name):
        object_id = part.entry.object
        info = objects.setdefault(object_id, ObjectInfo(object_id, object_id))
        if exif_positions and info.position is None:
            objects[object_id] = replace(info, position=part.position)
    return objects


def _write_sheet(model: ReferenceViews, model_path: str) -> str | None:
    path, page = f"{model_path}.references.html", foregrounds_page(model, files.printable(model_path))
    if not outputs.FOREGROUNDS_PAGE.may_replace(path):
        return None
    files.write(path, page.encode()) if page else files.delete(path)
    return path if page else None


def _end_if_stopped() -> None:
    if monitor.stopping.is_set():
        raise OddError("stopped; no model was written")


def _clean_up(summary: TrainingSummary, scratch: Scratch) -> TrainingSummary:
    scratch.clear()
    return summary
