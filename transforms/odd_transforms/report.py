"""Writes RESULTS/report.html from a pipeline."""

from typing import Any

import apache_beam as beam

from odd_core.pages.report import write_report
from odd_transforms.bounded import require_bounded


class WriteReport(beam.PTransform):
    """Writes the report of a results folder once the input collection is complete, and returns its path."""

    def __init__(self, results: str) -> None:
        super().__init__()
        self._results = results

    def expand(self, after: beam.PCollection) -> beam.PCollection:
        require_bounded(self, after)
        return after.pipeline | beam.Impulse() | beam.Map(_write, self._results, beam.pvalue.AsIter(after))


def _write(_impulse: bytes, results: str, _after: Any) -> str:
    return write_report(results)
