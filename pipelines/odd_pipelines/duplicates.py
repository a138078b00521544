"""The duplicates pipeline: group an index's files, and write the groups and their page beside it."""

from dataclasses import dataclass

import apache_beam as beam

from odd_transforms.duplicates import FindDuplicates, WriteDuplicates


@dataclass(frozen=True)
class DuplicatesJob:
    index: str
    out: str
    prefer: tuple[str, ...] = ()
    threads: int | None = None

    @property
    def paths(self) -> list[str]:
        return [self.index, self.out]


def add_duplicates(pipeline: beam.Pipeline, job: DuplicatesJob) -> beam.PCollection:
    """Add the steps, and return a collection of the number of groups, which appears once they are written."""
    return pipeline | FindDuplicates(job.index, job.prefer, job.threads) | WriteDuplicates(job.out)
