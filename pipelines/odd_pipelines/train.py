"""The training pipeline."""

from dataclasses import dataclass, field

import apache_beam as beam

from odd_core.io.run_ids import new_run_id
from odd_core.io.scratch import Scratch
from odd_transforms.train import FindReferences, TrainModel


@dataclass(frozen=True)
class TrainJob:
    references: str
    model: str
    boxes: str | None = None
    exclude: tuple[str, ...] = ()
    exif_positions: bool = False
    run: str = field(default_factory=new_run_id)
    learn_from: str | None = None
    learned: bool = False
    weights: str | None = None  # read by the launcher alone

    @property
    def scratch(self) -> Scratch:
        return Scratch(self.model, self.run)

    @property
    def paths(self) -> list[str]:
        return [self.references, *filter(None, (self.boxes, self.learn_from)), self.model]


def add_training(pipeline: beam.Pipeline, job: TrainJob) -> beam.PCollection:
    """Add the job's steps, and return the collection with its one `TrainingSummary`."""
    return (
        pipeline
        | FindReferences(job.references, job.boxes, job.exclude)
        | TrainModel(
            job.model, job.exif_positions, job.scratch, job.learn_from, learned=job.learned, weights=job.weights
        )
    )
