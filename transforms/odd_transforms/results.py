"""Reads RESULTS into a pipeline."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam

from odd_core.storage.results import Results, Row
from odd_transforms.bounded import require_bounded


class ReadResults(beam.PTransform):
    """The `Row` that counts for each photo in a results folder.

    Apply it to a pipeline, or to a collection to read only once that is complete. One worker streams the rows: follow
    it with `beam.Reshuffle()` where the next step is slow.
    """

    def __init__(self, results: str, include_missing: bool = False) -> None:
        super().__init__()
        self._results, self._include_missing = Results(results), include_missing

    def expand(self, after: Any) -> beam.PCollection:
        require_bounded(self, after)
        signals = [beam.pvalue.AsIter(after)] if isinstance(after, beam.PCollection) else []
        return after.pipeline | beam.Impulse() | beam.FlatMap(_read, self._results, self._include_missing, *signals)


def _read(_impulse: bytes, results: Results, include_missing: bool, *_signals: Any) -> Iterator[Row]:
    return results.rows(include_missing)
