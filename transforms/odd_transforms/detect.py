"""Finds a model's objects in photos."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import apache_beam as beam

from odd_core.detection.catalogue import Catalogue
from odd_core.detection.types import DEFAULT_MIN_SCORE, Detection, DetectSettings, Effort
from odd_core.errors import OddError
from odd_core.formats.image_data import picture_hash
from odd_core.io import files
from odd_core.io.filesystem import FileInfo
from odd_core.io.run_ids import new_run_id
from odd_core.storage.ledger.comparison import WorkItem
from odd_core.storage.ledger.headers import RowHeader
from odd_core.storage.ledger.runs import Run
from odd_core.storage.listing import Selection
from odd_core.storage.results import Results, Row, row_of, to_values
from odd_core.storage.results.identities import record_identities
from odd_core.storage.results.migration import migrate_marks
from odd_core.storage.results.thumbnails import Thumbnails
from odd_transforms.detectors import shared_detector, shared_model
from odd_transforms.elements import key_of, locate
from odd_transforms.incremental.contents import Contents
from odd_transforms.incremental.pools import shared_pools
from odd_transforms.incremental.processing import ProcessFn
from odd_transforms.incremental.processor import PhotoProcessor
from odd_transforms.incremental.segments import Outcome
from odd_transforms.incremental.update import UpdateLedger

if TYPE_CHECKING:
    from odd_core.detection.detector import Detector, Examination

_DEFAULTS = DetectSettings()


class DetectObjects(beam.PTransform):
    """One `Row` for each photo or video, in its element's window and with its timestamp. The input may be unbounded.

    An element is a path or URL, a `ReadableFile` or `FileMetadata`, or a pair of a key and one of those or a file's
    bytes. The key, as text, is the row's `photo`. A file that cannot be read gives a row with `error`.

    Args:
        model: The path of a model file. If the file is replaced, later rows come from the new model.
        min_score: Detections below it are left out.
        threads: Photos examined at once in a process; by default one a core.
    """

    def __init__(
        self,
        model: str,
        settings: DetectSettings = _DEFAULTS,
        min_score: float = DEFAULT_MIN_SCORE,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        self._detect = _DetectElements(model, settings, _new_run(new_run_id(), settings, min_score), threads)

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        return elements | "Detect" >> beam.ParDo(self._detect).with_output_types(Row)


class UpdateResults(beam.PTransform):
    """Brings a results folder up to date with the selected photos: `odd detect` without its report.

    Apply it to a pipeline. It returns one finished `Run`, with its summary, once everything is stored.

    Args:
        min_score: What counts as a find in the summary, and by default in exports. Rows keep weaker candidates too.
        only_new: Leave rows of other models and settings as they are.
    """

    def __init__(
        self,
        selection: Selection,
        model: str,
        results: str,
        settings: DetectSettings = _DEFAULTS,
        min_score: float = DEFAULT_MIN_SCORE,
        only_new: bool = False,
        run_id: str | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        self._run = replace(_new_run(run_id or new_run_id(), settings, min_score), only_new=only_new)
        self._update = UpdateLedger(
            Results(results).ledger, selection, _DetectAndStore(model, settings, threads, results), threads
        )

    def expand(self, begin: Any) -> beam.PCollection:
        return begin | beam.Impulse() | "Run" >> beam.Map(lambda _, run: run, self._run) | self._update


def _new_run(run_id: str, settings: DetectSettings, min_score: float) -> Run:
    return Run(run_id, "", settings.versioned_method, Effort(settings.effort).rank, min_score=min_score)


class _DetectElements(ProcessFn):
    def __init__(self, model_path: str, settings: DetectSettings, run: Run, threads: int | None) -> None:
        super().__init__(_Detect(model_path, settings, threads), None, threads)
        self._model_path, self._run = model_path, run
        self._model_file: FileInfo | None = None

    def start_bundle(self) -> None:
        """A stream outlives its model, so every worker takes up a new one as soon as it is there."""
        super().start_bundle()
        model_file = files.stat(self._model_path)
        if model_file is None or model_file != self._model_file:
            self._run = self._processor.identify(self._run)
            self._processor.prepare(self._run)
            self._model_file = model_file

    def work_for(self, element: Any) -> tuple[WorkItem, Contents]:
        file, contents = locate(element)
        return WorkItem(file, replace(self._run, time=datetime.now(UTC))), contents

    def output_for(self, element: Any, outcome: Outcome) -> Row:
        row, key = outcome.output or row_of(outcome.header), key_of(element)
        return row if key is None else replace(row, photo=key, root="")


class _Detect(PhotoProcessor):
    """Gives each file's `Row`, with the detections that reach the run's minimum score."""

    def __init__(self, model_path: str, settings: DetectSettings, threads: int | None) -> None:
        self._model_path, self._settings, self._threads = model_path, settings, threads

    def identify(self, run: Run) -> Run:
        return self._run_with(Catalogue.load(self._model_path), run)

    def _run_with(self, catalogue: Catalogue, run: Run) -> Run:
        return replace(run, model=catalogue.id, model_path=files.absolute(self._model_path))

    def prepare(self, run: Run) -> None:
        self._model, self._min_score = shared_model(self._model_path), run.min_score or 0
        if self._model.id != run.model:
            raise OddError(f"{self._model_path}: replaced during the run; run again to go on with the new model")
        self._detectors = {run.effort: shared_detector(self._model_path, self._model, self._settings)}

    def photo(self, item: WorkItem, data: bytes) -> "Examination":
        return self._detector(item).examine(data)

    def video(self, item: WorkItem, local_path: str) -> "Examination":
        from odd_core.detection.video import examine_video

        pools = shared_pools(self._threads)
        return examine_video(self._detector(item), local_path, pools.map_frames, pools.threads)

    def finish(self, header: RowHeader, result: "Examination") -> Any:
        return row_of(header, result.picture, self._shown(result))

    def finds(self, run: Run, result: "Examination") -> tuple[str, ...]:
        return tuple(detection.object for detection in self._shown(result))

    def _shown(self, examination: "Examination") -> tuple[Detection, ...]:
        return tuple(detection for detection in examination.detections if detection.score >= self._min_score)

    def _detector(self, item: WorkItem) -> "Detector":
        if item.effort not in self._detectors:
            settings = replace(self._settings, effort=list(Effort)[item.effort])
            self._detectors[item.effort] = shared_detector(self._model_path, self._model, settings)
        return self._detectors[item.effort]


class _DetectAndStore(_Detect):
    """Gives each file's values for the ledger instead, and saves what the report needs."""

    def __init__(self, model_path: str, settings: DetectSettings, threads: int | None, results: str) -> None:
        super().__init__(model_path, settings, threads)
        self._results = results

    def identify(self, run: Run) -> Run:
        catalogue = Catalogue.load(self._model_path)
        Results(self._results).record_objects(catalogue.id, catalogue.objects)
        record_identities(Results(self._results), catalogue)
        migrate_marks(Results(self._results))
        return self._run_with(catalogue, run)

    def prepare(self, run: Run) -> None:
        super().prepare(run)
        self._thumbnails = Thumbnails(self._results, self._model.id, self._model.preview)

    def photo(self, item: WorkItem, data: bytes) -> "Examination":
        return replace(super().photo(item, data), picture_hash=picture_hash(data))

    def video(self, item: WorkItem, local_path: str) -> "Examination":
        return replace(super().video(item, local_path), picture_hash=picture_hash(files.view(local_path)))

    def finish(self, header: RowHeader, result: "Examination") -> dict[str, Any]:
        assert header.content_hash
        self._thumbnails.save(header.content_hash, result, header.photo)
        return to_values(result)
