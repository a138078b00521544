"""The evaluation pipeline: read results and labels, count, and write the figures and the page."""

import json
from dataclasses import dataclass

import apache_beam as beam

from odd_core.detection.types import DEFAULT_MIN_SCORE
from odd_core.evaluation.judge import Judge
from odd_core.evaluation.labels import read_labels
from odd_core.evaluation.summary import Evaluation
from odd_core.evaluation.truth import Truth
from odd_core.io import access, files
from odd_core.pages.evaluation import evaluation_page, pictured_photos
from odd_core.storage.results import Results
from odd_transforms.evaluate import Evaluate
from odd_transforms.results import ReadResults


@dataclass(frozen=True)
class EvaluateJob:
    results: str
    truth: str
    out: str
    min_score: float | None = None  # None: that of the latest run
    unlisted_is_empty: bool = False
    beta: float = 1.0

    @property
    def paths(self) -> list[str]:
        """What the workers read, then what they write."""
        return [self.results, self.truth, self.out]

    @property
    def figures_path(self) -> str:
        return files.join(self.out, "evaluation.json")

    @property
    def page_path(self) -> str:
        return files.join(self.out, "evaluation.html")


def add_evaluation(after: beam.Pipeline | beam.PCollection, job: EvaluateJob) -> beam.PCollection:
    """Add the steps to a pipeline, or after a collection of one element that appears once the results are stored."""
    start = after | "Start" >> beam.Create([None]) if isinstance(after, beam.Pipeline) else after
    judge = start | "Read labels" >> beam.Map(_judge, job)
    rows = after | "Read rows to evaluate" >> ReadResults(job.results)
    return rows | Evaluate(judge, job.beta) | "Write evaluation" >> beam.Map(_write, job)


def _judge(_signal: object, job: EvaluateJob) -> Judge:
    results = Results(job.results)
    run = results.latest_run()
    truth = Truth(read_labels(job.truth), results.objects(run.model))
    min_score = (run.min_score or DEFAULT_MIN_SCORE) if job.min_score is None else job.min_score
    return Judge(truth, min_score, job.unlisted_is_empty, (run.model, run.settings))


def _write(evaluation: Evaluation, job: EvaluateJob) -> None:
    page = evaluation_page(evaluation, job.truth, job.results)
    access.write_showing(job.page_path, page.encode(), pictured_photos(evaluation))
    files.write(job.figures_path, json.dumps(evaluation.figures).encode())
