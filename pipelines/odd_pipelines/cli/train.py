"""`odd train`"""

import math
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from odd_core.io import files
from odd_core.io.filesystem import StorageError
from odd_core.storage.training_summary import LessonSummary, TrainingSummary
from odd_pipelines.cli import progress, schedule
from odd_pipelines.cli.console import count, say
from odd_pipelines.cli.options import BeamArgs, Exclude, Runner, Workers

SHOWN = 10  # of each kind of remark; the summary file has them all


def train(
    references: Annotated[
        str,
        typer.Argument(
            help="A folder, local or in a bucket, with a folder of pictures for each object, or one file named after "
            "each. With --boxes, the folder of the labelled scenes."
        ),
    ],
    model: Annotated[str, typer.Option(metavar="FILE", help="The model to write. An earlier one is replaced.")],
    boxes: Annotated[
        str | None, typer.Option(metavar="FILE", help="A COCO file whose boxes are the references.")
    ] = None,
    exif_positions: Annotated[
        bool,
        typer.Option("--exif-positions", help="Give objects the GPS position at which their references were taken."),
    ] = False,
    learn_from: Annotated[
        str | None,
        typer.Option(
            metavar="RESULTS", help="Also learn from the finds that were confirmed or rejected in these results."
        ),
    ] = None,
    learned: Annotated[
        bool,
        typer.Option(
            "--learned",
            help="Also find plain, solid objects, with a neural network that the model then carries. Detection gets "
            "ten times slower. Needs the `learned` extra, and downloads 88 MB once.",
        ),
    ] = False,
    weights: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER",
            help="As --learned, with no download: a folder that holds model.safetensors of facebook/dinov2-small.",
        ),
    ] = None,
    exclude: Exclude = None,
    runner: Runner = None,
    workers: Workers = None,
    beam_args: BeamArgs = None,
) -> None:
    """Learn objects from reference pictures. A transparent background is left out."""
    from odd_pipelines.runner import Launch, import_beam, run

    import_beam()
    from odd_core.storage.results import Results
    from odd_pipelines.train import TrainJob, add_training

    job = TrainJob(
        files.absolute(references),
        files.absolute(model),
        boxes and files.absolute(boxes),
        tuple(exclude or ()),
        exif_positions,
        learn_from=learn_from and files.absolute(learn_from),
        learned=learned or bool(weights),
        weights=weights and files.absolute(weights),
    )
    if job.learn_from:
        Results(job.learn_from).latest_run()  # A mistyped folder must not cost the time of training.
    launch = Launch(runner, workers, beam_args)
    try:
        with progress.watch():
            schedule.once(lambda: run(lambda pipeline: add_training(pipeline, job), launch, job.paths), launch.is_local)
    finally:
        if launch.is_local:  # A cluster's job may outlive this process.
            with suppress(StorageError):
                job.scratch.clear()
    _show(TrainingSummary.load(job.model), model, learn_from, job.learned)


def _show(summary: TrainingSummary, model: str, results: str | None, with_network: bool) -> None:
    findable = [object_id for object_id, references in summary.references.items() if references]
    references = count(sum(summary.references.values()), "reference")
    say(f"Learned {count(len(findable), 'object')} from {references}: {_first(findable)}")
    if summary.embedded:
        say(f"The network also looks for {count(len(summary.embedded), 'object')}: {_first(summary.embedded)}")
    elif with_network:
        say("The model has no network: it suits plain solids, and coloured ones with three references or more.")
    if summary.plain_objects:
        remedy = "the network takes no more objects" if with_network else "--learned finds such objects more often"
        say(f"Little print or texture; {remedy}: {_first(summary.plain_objects)}")
    if results and not summary.lessons:
        say(f"Nothing was learned from {results}. Confirm or reject finds there: odd review {shlex.quote(results)}")

    otherwise = "" if with_network else "--learned or "
    remarks = {
        f"From the marks in {results}": [*map(_spelled, summary.lessons)],
        "Skipped": [f"{name}: {cause}" for name, cause in summary.skipped],
        f"Too plain to be found; use {otherwise}a sharper or larger picture, with print or pattern": summary.too_plain,
        "The same picture under two objects": [f"{first} and {second}" for first, second in summary.shared],
        "Cut down to what stands out, since other objects' pictures share the rest": summary.cut_down,
        "Objects without a usable reference": [name for name, usable in summary.references.items() if not usable],
    }
    for heading, lines in remarks.items():
        _list(heading, lines, TrainingSummary.path(model))
    if summary.sheet:
        say(f"Some references may be uncropped. See what was taken for each object: {summary.sheet}")
    say(f"Next: odd detect PHOTOS --model {shlex.quote(model)} --out {shlex.quote(results or 'RESULTS')}")


def _first(names: Sequence[str]) -> str:
    return ", ".join(names[:SHOWN]) + (f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else "")


def _spelled(lesson: LessonSummary) -> str:
    gained = f"{count(lesson.views, 'new view')} and {count(lesson.counter_examples, 'counter-example')}"
    line = f"{lesson.object}: {lesson.confirmed:,} confirmed and {lesson.rejected:,} rejected give {gained}"
    even = 1 / (1 + math.exp(-lesson.score_shift))
    return f"{line}; a score of 0.50 becomes {even:.2f}" if lesson.score_shift else line


def _list(heading: str, lines: Sequence[str], summary_path: str) -> None:
    if lines:
        say(f"{heading}:")
    for line in lines[:SHOWN]:
        say(f"  {line}")
    if len(lines) > SHOWN:
        say(f"  and {len(lines) - SHOWN:,} more, listed in {summary_path}")
