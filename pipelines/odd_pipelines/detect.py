"""The detection pipeline: bring RESULTS up to date with the photos, then write the report."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from odd_core.detection.types import DEFAULT_MIN_SCORE, DetectSettings
from odd_core.io.run_ids import new_run_id
from odd_core.storage.listing import Selection

if TYPE_CHECKING:
    import apache_beam as beam


@dataclass(frozen=True)
class DetectJob:
    selection: Selection
    model: str
    results: str
    settings: DetectSettings = field(default_factory=DetectSettings)
    min_score: float = DEFAULT_MIN_SCORE
    only_new: bool = False
    run_id: str = field(default_factory=new_run_id)
    threads: int | None = None

    @property
    def paths(self) -> list[str]:
        """What the workers read, then what they write."""
        return [*self.selection.paths, self.model, self.results]


def add_detection(pipeline: beam.Pipeline, job: DetectJob) -> beam.PCollection:
    """Add the steps, and return a collection of the finished `Run`, which appears once all rows are stored."""
    from odd_transforms.detect import UpdateResults
    from odd_transforms.report import WriteReport

    run = pipeline | "Detect" >> UpdateResults(
        job.selection, job.model, job.results, job.settings, job.min_score, job.only_new, job.run_id, job.threads
    )
    run | "Report" >> WriteReport(job.results)
    return run
