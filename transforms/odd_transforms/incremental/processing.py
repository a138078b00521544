"""Reads files ahead of time and processes them, turning every failure into an outcome."""

import hashlib
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.metrics import Metrics
from apache_beam.utils.windowed_value import WindowedValue

from odd_core.errors import BrokenPhotoError
from odd_core.imaging.kinds import check_file_size
from odd_core.io import files
from odd_core.io.failures import describe_failure
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.storage.ledger.comparison import WorkItem
from odd_core.storage.ledger.segments import ROW_GROUP, Ledger
from odd_transforms import monitor
from odd_transforms.incremental.contents import Contents
from odd_transforms.incremental.pools import BUCKET_FILES_A_THREAD, Pools, StoppedError, shared_pools, stop_if_asked
from odd_transforms.incremental.processor import PhotoProcessor
from odd_transforms.incremental.segments import Outcome

_VIDEOS_AHEAD = 64


class ProcessFiles(beam.PTransform):
    """`WorkItem`s to `Outcome`s. No file can fail the pipeline.

    Args:
        ledger: Where to find the earlier row of a file whose bytes have not changed.
        threads: Photos processed at once in a process; by default one a core.
    """

    def __init__(self, processor: PhotoProcessor, ledger: Ledger | None = None, threads: int | None = None) -> None:
        super().__init__()
        self._process = _ProcessItems(processor, ledger, threads)

    def expand(self, items: beam.PCollection) -> beam.PCollection:
        return items | beam.ParDo(self._process).with_output_types(Outcome)


class _Task:
    """One file, from reading it to its outcome."""

    def __init__(
        self, item: WorkItem, contents: Contents, processor: PhotoProcessor, ledger: Ledger | None, pools: Pools
    ) -> None:
        self.item, self.processor, self.ledger, self.pools = item, processor, ledger, pools
        self.contents, self.is_video = contents, contents.is_video
        self.content_hash: str | None = None
        self.milliseconds: dict[str, float] = {}

    @property
    def pool(self) -> Executor:
        if self.is_video:
            return self.pools.videos
        waits = self.contents.is_remote or (self.ledger and files.is_remote(self.ledger.folder))
        return self.pools.network if waits else self.pools.disk

    def run(self) -> Outcome:
        try:
            stop_if_asked()
            return self._timed("video_ms", self._video) if self.is_video else self._photo()
        except StoppedError:
            return Outcome("interrupted", self.item.header(), store=False)
        except Exception as error:
            return self._failure(error)

    def _photo(self) -> Outcome:
        check_file_size(self.item.file.size)
        with self.pools.memory_for(self.item.file.size):
            data = self._timed("read_ms", self._read)
            if reused := self._reuse():
                return reused
            result = self.pools.compute.submit(
                self._timed, "examine_ms", self.processor.photo, self.item, data
            ).result()
        return self._timed("upload_ms", self._success, result)

    def _read(self) -> bytes:
        data = self.contents.read()
        self.content_hash = hashlib.sha256(data).hexdigest()
        return data

    def _video(self) -> Outcome:
        with self.contents.local_copy() as path:
            with Path(path).open("rb") as file:
                self.content_hash = hashlib.file_digest(file, "sha256").hexdigest()
            return self._reuse() or self._success(self.processor.video(self.item, path))

    def _timed(self, metric: str, step: Callable[..., Any], *arguments: object) -> Any:
        started = time.perf_counter()
        try:
            return step(*arguments)
        finally:
            self.milliseconds[metric] = 1000 * (time.perf_counter() - started)

    def _reuse(self) -> Outcome | None:
        earlier = self.item.reusable
        if not (self.ledger and earlier and earlier.content_hash == self.content_hash):
            return None
        group, row = divmod(earlier.row, ROW_GROUP)
        try:
            with _stored_lock:
                (values,) = _stored(self.ledger, earlier.segment, group).slice(row, 1).to_pylist()
        except MissingFileError:  # Another run has compacted it.
            return None
        header = self.item.header(self.content_hash)
        header = header._replace(model=earlier.model, settings=earlier.settings, effort=earlier.effort)
        return Outcome("reused", header, values)

    def _success(self, result: Any) -> Outcome:
        header, finds = self.item.header(self.content_hash), self.processor.finds(self.item.run, result)
        return Outcome("examined", header, self.processor.finish(header, result), finds=finds)

    def _failure(self, error: Exception) -> Outcome:
        cause, transient = describe_failure(error, self.item.photo), not isinstance(error, BrokenPhotoError)
        header = self.item.header(self.content_hash, cause, retry=transient)
        if not transient:
            return Outcome("broken", header)
        # Earlier findings outlast a transient failure; they no longer match the file, so the next run tries again.
        earlier = self.item.earlier
        repeated = earlier is not None and earlier.error == cause and not earlier.missing
        return Outcome("unreadable", header, store=not (self.item.has_findings or repeated))


_stored_lock = threading.Lock()


@lru_cache(maxsize=8)
def _stored(ledger: Ledger, segment: str, group: int) -> pa.Table:
    file = FileInfo(files.join(ledger.segments_folder, segment), 0, "")
    return ledger.open_segment(file).row_group(group, [field.name for field in ledger.fields])


class ProcessFn(beam.DoFn):
    """Keeps many files under way. Each output has the windows and the timestamp of its own element."""

    def __init__(self, processor: PhotoProcessor, ledger: Ledger | None, threads: int | None) -> None:
        self._processor, self._ledger, self._threads = processor, ledger, threads

    def work_for(self, element: Any) -> tuple[WorkItem, Contents]:
        """What to do for an element. The processor must be prepared for it afterwards."""
        raise NotImplementedError

    def output_for(self, element: Any, outcome: Outcome) -> Any:
        return outcome

    def setup(self) -> None:
        self._pools = shared_pools(self._threads)

    def start_bundle(self) -> None:
        self._done: queue.SimpleQueue[tuple[WindowedValue, _Task, Future[Outcome]]] = queue.SimpleQueue()
        self._outputs: list[WindowedValue] = []
        self._photos = self._videos = 0

    def process(self, element: Any, windowed: Any = beam.DoFn.WindowedValueParam) -> Iterator[Any]:
        task, done = _Task(*self.work_for(element), self._processor, self._ledger, self._pools), self._done
        self._videos += task.is_video
        self._photos += not task.is_video
        task.pool.submit(task.run).add_done_callback(lambda future: done.put((windowed, task, future)))
        ahead = BUCKET_FILES_A_THREAD * self._pools.threads
        while self._photos >= ahead or self._videos >= _VIDEOS_AHEAD or not done.empty():
            self._outputs.append(self._collect())
        # Beam repeats a WindowedValue for each window of the current element, but not at the end of a bundle.
        if len(windowed.windows) == 1:
            yield from self._outputs
            self._outputs.clear()

    def finish_bundle(self) -> Iterator[Any]:
        yield from self._outputs
        while self._photos or self._videos:
            yield self._collect()

    def _collect(self) -> WindowedValue:
        windowed, task, future = self._done.get()
        self._videos -= task.is_video
        self._photos -= not task.is_video
        outcome = future.result()
        if outcome.status != "interrupted":
            _counter("photos").inc()
            _counter("failures").inc(outcome.header.error is not None)
            _counter("detections").inc(len(outcome.finds))
            _counter("bytes_read").inc(task.item.file.size if task.content_hash else 0)
            for name, milliseconds in task.milliseconds.items():
                _distribution(name).update(round(milliseconds))
            monitor.watcher.advanced()
        return windowed.with_value(self.output_for(windowed.value, outcome))


class _ProcessItems(ProcessFn):
    _prepared: str | None = None

    def work_for(self, item: WorkItem) -> tuple[WorkItem, Contents]:
        if self._prepared != item.run.id:
            self._processor.prepare(item.run)
            self._prepared = item.run.id
        return item, Contents.at(item.photo)


_counter = cache(partial(Metrics.counter, "odd"))
_distribution = cache(partial(Metrics.distribution, "odd"))
