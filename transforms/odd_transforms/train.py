"""Training a model: references are described on all workers, and one combine builds the model from them."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import apache_beam as beam
from apache_beam.metrics import Metrics

from odd_core.detection.catalogue import KIND
from odd_core.detection.model import Model
from odd_core.detection.references import DescribedReference
from odd_core.detection.training import train
from odd_core.detection.types import ObjectInfo, Reference
from odd_core.enrolment import describe_file
from odd_core.errors import OddError
from odd_core.io import files, outputs
from odd_core.io.scratch import PARALLEL_REQUESTS, Scratch
from odd_core.machine import stop_opencv_threads
from odd_core.pages.foregrounds import foregrounds_page
from odd_core.storage.references import ReferenceFile, Skipped, TrainingInput, find_references
from odd_core.storage.training_summary import TrainingSummary
from odd_transforms import monitor
from odd_transforms.bounded import require_bounded

MODEL_MAGIC = f"odd {KIND}\n".encode()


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
        scratch: Where features wait for the combine, by default beside the model. A run that succeeds clears it.
    """

    def __init__(self, model_path: str, exif_positions: bool = False, scratch: Scratch | None = None) -> None:
        super().__init__()
        self._model_path = model_path
        self._scratch = scratch or Scratch(model_path)
        self._build = _BuildModel(model_path, exif_positions)

    def expand(self, found: beam.PCollection) -> beam.PCollection:
        require_bounded(self, found)
        checked = found.pipeline | beam.Impulse() | "Check" >> beam.Map(_check_target, self._model_path)
        return (
            found
            | "Spread" >> beam.Reshuffle()
            | "Describe" >> beam.ParDo(_DescribeReferences(self._scratch), beam.pvalue.AsSingleton(checked))
            | "Build" >> beam.CombineGlobally(self._build).without_defaults()
            # A retry of the combine needs the features, so they must outlast its stage.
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
class _Described:
    reference: Reference
    features_path: str
    position: tuple[float, float] | None


_Part = _Described | ObjectInfo | Skipped


class _DescribeReferences(beam.DoFn):
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._references = Metrics.counter("odd", "references")
        self._failures = Metrics.counter("odd", "failures")
        self._describe_ms = Metrics.distribution("odd", "describe_ms")

    def setup(self) -> None:
        stop_opencv_threads()

    def process(self, found: TrainingInput, _checked: object) -> Iterator[_Part]:
        if not isinstance(found, ReferenceFile):
            yield found
            return
        _end_if_stopped()
        started = time.perf_counter()
        parts = describe_file(found)
        self._describe_ms.update(round(1000 * (time.perf_counter() - started)))
        for part in parts:
            if isinstance(part, Skipped):
                self._failures.inc()
                yield part
            else:
                self._references.inc()
                yield _Described(part.reference, self._scratch.put(part.to_bytes()), part.position)
        monitor.watcher.advanced()


class _BuildModel(beam.CombineFn):
    """Gathers the names of the feature files. Only the last step loads them."""

    def __init__(self, model_path: str, exif_positions: bool) -> None:
        self._model_path = model_path
        self._exif_positions = exif_positions

    def create_accumulator(self) -> list[_Part]:
        return []

    def add_input(self, parts: list[_Part], part: _Part) -> list[_Part]:
        parts.append(part)
        return parts

    def merge_accumulators(self, accumulators: Iterable[list[_Part]]) -> list[_Part]:
        return [part for parts in accumulators for part in parts]

    def extract_output(self, parts: list[_Part]) -> TrainingSummary:
        described = sorted((part for part in parts if isinstance(part, _Described)), key=lambda d: d.reference.name)
        skipped = sorted({(part.name, part.cause) for part in parts if isinstance(part, Skipped)})
        if not described:
            example = "; for example {}: {}".format(*skipped[0]) if skipped else ""
            raise OddError(f"none of the references can be read{example}")
        objects = self._objects(described, [part for part in parts if isinstance(part, ObjectInfo)])
        readable = {part.reference.object for part in described}

        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            features = pool.map(files.read, [part.features_path for part in described])
            training = train(map(DescribedReference.from_bytes, features), [objects[key] for key in sorted(readable)])

        usable = Counter(part.reference.object for part in described)
        usable.subtract(reference.object for reference in training.too_plain)
        if not usable.total():
            raise OddError(f"all references are too plain to be found, for example {training.too_plain[0].name}")
        _end_if_stopped()
        training.model.save(self._model_path)
        summary = TrainingSummary(
            model=training.model.id,
            references={object_id: usable[object_id] for object_id in sorted(objects)},
            skipped=skipped,
            too_plain=[reference.name for reference in training.too_plain],
            shared=[(first.name, second.name) for first, second in training.shared],
            cut_down=[reference.name for reference in training.cut_down],
            sheet=_write_sheet(training.model, self._model_path),
        )
        summary.save(self._model_path)
        return summary

    def _objects(self, described: Sequence[_Described], given: Iterable[ObjectInfo]) -> dict[str, ObjectInfo]:
        objects = {info.id: info for info in given}
        for part in described:
            object_id = part.reference.object
            info = objects.setdefault(object_id, ObjectInfo(object_id, object_id))
            if self._exif_positions and info.position is None:
                objects[object_id] = replace(info, position=part.position)
        return objects


def _write_sheet(model: Model, model_path: str) -> str | None:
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
