"""The indexing pipeline: describe new photos, learn words if the old ones are outgrown, and invert."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from odd_core.io.run_ids import new_run_id
from odd_core.storage.listing import Selection

if TYPE_CHECKING:
    import apache_beam as beam


@dataclass(frozen=True)
class IndexJob:
    selection: Selection
    index: str
    run_id: str = field(default_factory=new_run_id)
    threads: int | None = None

    @property
    def paths(self) -> list[str]:
        """What the workers read, then what they write."""
        return [*self.selection.paths, self.index]


def add_indexing(pipeline: beam.Pipeline, job: IndexJob) -> beam.PCollection:
    """Add the steps, and return a collection of the finished `Run`, which appears once the index is published."""
    from odd_transforms.index import UpdateIndex

    return pipeline | "Index" >> UpdateIndex(job.selection, job.index, job.run_id, job.threads)
