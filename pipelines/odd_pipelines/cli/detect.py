"""`odd detect`."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from odd_core.detection.types import DEFAULT_MIN_SCORE, DetectSettings, Effort, Method
from odd_core.io import files
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.listing import Selection
from odd_pipelines.cli import options
from odd_pipelines.cli.evaluate import Unlisted, UnlistedOption, ending_in_evaluation
from odd_pipelines.cli.incremental import Running, run_rounds, running_options
from odd_pipelines.detect import DetectJob, add_detection
from odd_transforms.detectors import preload

if TYPE_CHECKING:
    import apache_beam as beam


def detection_options(
    photos: options.Photos,
    model: options.ModelFile,
    min_score: options.MinScore = DEFAULT_MIN_SCORE,
    method: options.MethodName = Method.GRAPH,
    effort: options.EffortName = Effort.NORMAL,
    only_new: options.OnlyNew = False,
    exclude: options.Exclude = None,
    videos: options.Videos = False,
) -> DetectJob:
    """A job that still lacks its `results`."""
    selection = Selection(photos, exclude or (), videos)
    return DetectJob(selection, model, "", DetectSettings(method, effort), min_score, only_new)


@options.with_options(job=detection_options, running=running_options)
def detect(
    job: DetectJob,
    running: Running,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="RESULTS",
            help="Keep the finds in this folder, with a report. A later run reads only what is new or changed.",
            show_default="print them",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Without --out: print one JSON object a find.")] = False,
    truth: Annotated[str | None, typer.Option(metavar="FILE", help="Labels to end with `odd evaluate` on.")] = None,
    unlisted: UnlistedOption = Unlisted.SKIP,
) -> None:
    """Find a model's objects in photos and videos."""
    if out is None:
        needs_out = {
            "--only-new": job.only_new,
            "--every": running.every,
            "--truth": truth,
            "--runner": not running.launch.is_local,
            **{flag.partition("=")[0]: True for flag in running.launch.beam_args or ()},
        }
        if option := next(filter(needs_out.get, needs_out), None):
            raise typer.BadParameter(f"{option} needs --out RESULTS")
        from odd_pipelines.cli.finds import print_finds

        print_finds(replace(job, threads=running.launch.threads), as_json)
        return
    if as_json:
        raise typer.BadParameter("--json is for a run without --out; `odd export` prints the rows of RESULTS")
    job = replace(job, results=out)
    if truth is None:
        run_detection(job, running)
    else:
        run_detection(job, running, *ending_in_evaluation(job, truth, unlisted, running.launch))


def run_detection(
    job: DetectJob,
    running: Running,
    build: Callable[["beam.Pipeline", DetectJob], object] = add_detection,
    after: Callable[[Run], None] = lambda run: None,
) -> None:
    """`build` and `after` are those of `run_rounds`, for commands that do more than detect."""
    if running.launch.is_local:
        preload(job.model, job.settings)
    next_steps = (
        f"Report: {files.join(job.results, 'report.html')}",
        f"Rows:   odd export {shlex.quote(job.results)} --format jsonl",
    )
    run_rounds(build, job, Runs(job.results, "results"), running, after, next_steps)
