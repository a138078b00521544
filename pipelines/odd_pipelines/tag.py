"""The tagging pipeline: detection, then the sidecars."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.changes import changes_path
from odd_pipelines.detect import DetectJob, add_detection

if TYPE_CHECKING:
    import apache_beam as beam


def add_tagging(pipeline: beam.Pipeline, job: DetectJob, tagging: Tagging, dry_run: bool = False) -> None:
    """Add the steps. The last one records what happened to the sidecars, at `changes_path`."""
    import apache_beam as beam

    from odd_transforms.sidecars import WriteSidecars

    changes = add_detection(pipeline, job) | WriteSidecars(job.selection, job.results, tagging, dry_run)
    changes | "Record the changes" >> beam.Map(_record, job, tagging, dry_run)


def _record(changes: Any, job: DetectJob, tagging: Tagging, dry_run: bool) -> None:
    changes.save(changes_path(job.results, job.run_id), dry_run)
    if not dry_run:
        tagging.save(job.results)
