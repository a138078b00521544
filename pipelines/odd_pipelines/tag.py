"""The tagging pipeline: detection, then the sidecars."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from odd_core.detection.types import DEFAULT_MIN_SCORE
from odd_core.storage.ledger.runs import Runs
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.changes import Action
from odd_pipelines.detect import DetectJob, add_detection

if TYPE_CHECKING:
    import apache_beam as beam


def add_tagging(pipeline: beam.Pipeline, job: DetectJob, tagging: Tagging, dry_run: bool = False) -> None:
    """Add the steps. The last one records what happened to the sidecars, for `Changes.load`."""
    import apache_beam as beam

    from odd_transforms.sidecars import WriteSidecars

    if tagging.min_score is None:
        tagging = replace(tagging, min_score=job.min_score)
    if dry_run:  # Exports go by the latest run's threshold, which a trial must not change.
        latest = Runs(job.results, "results").latest()
        job = replace(job, min_score=(latest and latest.min_score) or DEFAULT_MIN_SCORE)
    changes = add_detection(pipeline, job) | WriteSidecars(job.selection, job.results, tagging, dry_run)
    changes | "Record the changes" >> beam.Map(_record, job, dry_run)


def _record(changes: Any, job: DetectJob, dry_run: bool) -> None:
    from odd_core.pages.report import write_report

    changes.save(job.results, job.run_id, dry_run)
    if changes.counts[Action.MARKED]:
        write_report(job.results)
