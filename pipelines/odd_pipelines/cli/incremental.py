"""Runs the commands that keep a ledger, once or on a schedule."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from odd_core.errors import OddError
from odd_core.io.run_ids import new_run_id
from odd_core.storage.ledger.history import prune_records
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import RunSummary
from odd_pipelines.cli import console, options, progress, schedule
from odd_pipelines.cli.run_summary import describe_plan, describe_run
from odd_pipelines.detect import DetectJob
from odd_pipelines.index import IndexJob
from odd_pipelines.runner import Launch
from odd_pipelines.runner import run as run_pipeline


@dataclass(frozen=True)
class Running:
    """How often and where a command runs."""

    launch: Launch
    every: float | None


def running_options(
    every: options.Every = None,
    runner: options.Runner = None,
    workers: options.Workers = None,
    beam_args: options.BeamArgs = None,
) -> Running:
    return Running(Launch(runner, workers, beam_args), every)


def run_rounds(
    build: Callable[[Any, Any], object],
    job: DetectJob | IndexJob,
    runs: Runs,
    running: Running,
    after: Callable[[Run], None] = lambda run: None,
    next_steps: Sequence[str] = (),
) -> None:
    """Run a job, each round under a new run id, and tell the user what it did.

    Args:
        build: Adds a job's steps, among them an `UpdateLedger`, to a pipeline.
        after: Prints what the other steps did.
        next_steps: Printed at the end of a single run.
    """
    launch = running.launch

    def one_round() -> None:
        this = replace(job, run_id=new_run_id(), threads=launch.threads)
        run = _run_watched(lambda pipeline: build(pipeline, this), launch, this.paths, runs, this.run_id)
        for line in describe_run(run, runs):
            console.say(line)
        after(run)
        for line in next_steps if running.every is None else ():
            console.say(line)

    if running.every is None:
        schedule.once(one_round, launch.is_local)
    else:
        schedule.repeat(one_round, running.every, launch.is_local)


def _run_watched(build: Callable[[Any], object], launch: Launch, paths: Sequence[str], runs: Runs, run_id: str) -> Run:
    """Run a pipeline, showing its progress, and return the run as recorded."""
    try:
        with progress.watch():
            run_pipeline(build, launch, paths)
    except Exception as error:
        if launch.is_local:
            _record_failure(runs, run_id, error)
        raise
    run = runs.get(run_id)
    if run is None and (latest := runs.latest()) and latest.id > run_id:
        # It read nothing, and while it wrote sidecars, later runs pruned its record.
        return replace(latest, id=run_id, finished=latest.time, summary=RunSummary())
    if run is None or run.summary is None:
        raise OddError(f"{runs.path(run_id)}: the pipeline ended without finishing its run")
    if not launch.is_local:
        console.say(describe_plan(run.summary))
    return run


def _record_failure(runs: Runs, run_id: str, error: Exception) -> None:
    """Tell whoever monitors the folder, unless there is none yet or it is what failed."""
    with suppress(OddError):
        if latest := runs.latest():
            # A run that failed before it began must not change the model or the threshold that exports go by.
            run = runs.get(run_id) or replace(latest, id=run_id, time=runs.next_time(), finished=None, summary=None)
            runs.save(run := replace(run, error=str(error)))
            prune_records(runs, run)
