"""Builds and updates an index for searching by picture."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
import numpy as np

from odd_core.io import files
from odd_core.io.run_ids import new_run_id
from odd_core.machine import stop_opencv_threads
from odd_core.retrieval.indexing import rows, update, words
from odd_core.storage.ledger.comparison import WorkItem
from odd_core.storage.ledger.runs import Run
from odd_core.storage.listing import Selection
from odd_transforms.incremental.processor import PhotoProcessor
from odd_transforms.incremental.update import UpdateLedger


class UpdateIndex(beam.PTransform):
    """Brings an index up to date with the selected photos and videos: `odd index`.

    Apply it to a pipeline. It returns one finished `Run`, with its summary, once the inverted file is published.

    Args:
        threads: Photos described at once in a process; by default one a core.
    """

    def __init__(self, selection: Selection, index: str, run_id: str | None = None, threads: int | None = None) -> None:
        super().__init__()
        self._index = index
        self._run = Run(run_id or new_run_id(), model=rows.DESCRIPTION)
        self._update = UpdateLedger(rows.ledger_of(index), selection, _DescribeForIndex(), threads)

    def expand(self, begin: Any) -> beam.PCollection:
        run = begin | "Run" >> beam.Create([self._run], reshuffle=False) | "Describe" >> self._update
        plan = run | "Plan" >> beam.Map(_plan, self._index)
        sample = (
            plan
            | "Shares to sample" >> beam.FlatMap(_to_sample)
            | "Spread sampling" >> beam.Reshuffle()
            | "Sample" >> beam.MapTuple(_sample)
            | "Merge samples" >> beam.CombineGlobally(_Sample())
        )
        learnt = plan | "Learn words" >> beam.Map(_learn, beam.pvalue.AsSingleton(sample))
        inverted = (
            learnt
            | "Shares to invert" >> beam.FlatMap(_to_invert)
            | "Spread inverting" >> beam.Reshuffle()
            | "Invert" >> beam.MapTuple(_invert)
        )
        return learnt | "Publish" >> beam.Map(_publish, beam.pvalue.AsSingleton(run), beam.pvalue.AsIter(inverted))


class _DescribeForIndex(PhotoProcessor):
    def prepare(self, run: Run) -> None:
        stop_opencv_threads()

    def photo(self, item: WorkItem, data: bytes) -> dict[str, Any]:
        return rows.describe_photo(data)

    def video(self, item: WorkItem, local_path: str) -> dict[str, Any]:
        return rows.describe_video(local_path)


class _Sample(beam.CombineFn):
    """A bounded sample of signatures, the same in whatever order and groups they arrive."""

    def create_accumulator(self) -> np.ndarray:
        return words.sample([])

    def add_input(self, accumulator: np.ndarray, signatures: np.ndarray) -> np.ndarray:
        return words.sample([accumulator, signatures])

    def merge_accumulators(self, accumulators: Iterable[np.ndarray]) -> np.ndarray:
        return functools.reduce(self.add_input, accumulators, self.create_accumulator())

    def extract_output(self, accumulator: np.ndarray) -> np.ndarray:
        return accumulator


def _plan(_run: Any, index: str) -> Any:
    return update.IndexPlan.of(files.absolute(index))


def _to_sample(plan: Any) -> Iterator[Any]:
    if plan.generation is None:
        yield from ((share, words.words_for(plan.features)) for share in plan.shares)


def _sample(share: Any, size: int) -> Any:
    return words.sample([share.read().signatures], size)


def _learn(plan: Any, sample: Any) -> Any:
    return plan.with_words(sample)


def _to_invert(plan: Any) -> Iterator[Any]:
    return ((share, plan.generation) for share in plan.shares)


def _invert(share: Any, generation: Any) -> bool:
    update.invert(share, generation)
    return True


def _publish(plan: Any, run: Any, _inverted: Iterable[Any]) -> Any:
    update.publish(plan.generation)
    return run
