"""`odd evaluate`."""

import json
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from odd_core.evaluation.table import notes, tabulate
from odd_core.io import files, outputs
from odd_pipelines import shared_disks
from odd_pipelines.cli.console import plain, say
from odd_pipelines.cli.options import BeamArgs, ResultsFolder, Runner, Workers
from odd_pipelines.cli.outputs import Force, check_output
from odd_pipelines.cli.tables import print_table
from odd_pipelines.detect import DetectJob, add_detection
from odd_pipelines.runner import Launch, import_beam, run

if TYPE_CHECKING:
    from odd_pipelines.evaluate import EvaluateJob

NAMES_SHOWN = 5
OBJECTS_SHOWN = 50  # the weakest; the page has all


class Unlisted(StrEnum):
    SKIP = "skip"
    EMPTY = "empty"


UnlistedOption = Annotated[
    Unlisted, typer.Option(help="Photos that the labels do not list: leave them out, or take them to show nothing.")
]


def evaluate(
    results: ResultsFolder,
    truth: Annotated[str, typer.Option(metavar="FILE", help="Labels: a COCO *.json, or a CSV of photo and object.")],
    min_score: Annotated[
        float | None,
        typer.Option(min=0, max=1, metavar="S", help="The threshold to judge.", show_default="the latest run's"),
    ] = None,
    beta: Annotated[
        float, typer.Option(min=0.01, max=100, metavar="B", help="Count recall B times as much as precision.")
    ] = 1.0,
    unlisted: UnlistedOption = Unlisted.SKIP,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure and curve as JSON.")] = False,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where the page and the figures go.", show_default="RESULTS")
    ] = None,
    force: Force = False,
    runner: Runner = None,
    workers: Workers = None,
    beam_args: BeamArgs = None,
) -> None:
    """Score results against labels: how well odd does, which threshold to use, and what it gets wrong."""
    import_beam()
    from odd_pipelines.evaluate import EvaluateJob, add_evaluation

    job = EvaluateJob(results, truth, out or results, min_score, unlisted is Unlisted.EMPTY, beta)
    check_output(job.figures_path, outputs.EVALUATION_FIGURES, force)
    check_output(job.page_path, outputs.EVALUATION_PAGE, force)
    run(lambda pipeline: add_evaluation(pipeline, job), Launch(runner, workers, beam_args), job.paths)
    _show(job, as_json)


def ending_in_evaluation(
    detection: DetectJob, truth: str, unlisted: Unlisted, launch: Launch
) -> tuple[Callable[[Any, DetectJob], object], Callable[[object], None]]:
    """Return how `odd detect --truth` builds its pipeline, and what it prints after it."""
    import_beam()
    from odd_core.evaluation.labels import read_labels
    from odd_pipelines.evaluate import EvaluateJob, add_evaluation

    if launch.is_local:
        read_labels(truth)  # refuse bad labels now, not after the last photo
    elif files.is_remote(detection.results) or shared_disks.is_declared(detection.results):
        shared_disks.require_reachable(truth)
    job = EvaluateJob(detection.results, truth, detection.results, detection.min_score, unlisted is Unlisted.EMPTY)
    outputs.EVALUATION_FIGURES.check(job.figures_path, "move it")
    outputs.EVALUATION_PAGE.check(job.page_path, "move it")
    return lambda pipeline, this: add_evaluation(add_detection(pipeline, this), job), lambda _run: _show(job)


def _show(job: "EvaluateJob", as_json: bool = False) -> None:
    """Print the figures that a finished pipeline left."""
    text = files.read(job.figures_path).decode()
    figures = json.loads(text)
    if as_json:
        print(text)
    else:
        table = tabulate(figures, brief=True)
        rows = [[name, *cells] for name, cells in table.rows[:OBJECTS_SHOWN]]
        if len(table.rows) > OBJECTS_SHOWN:
            rows.append([f"({len(table.rows) - OBJECTS_SHOWN:,} more)", *[""] * len(table.titles)])
        print_table(["Object", *table.titles], [*rows, ["All", *table.total]])
        print("", *map(plain, _findings(figures)), sep="\n")
    for sentence, names in notes(figures):
        listed = ", ".join(names[:NAMES_SHOWN] + ["..."] * (len(names) > NAMES_SHOWN))
        say(f"{sentence}: {listed}" if names else sentence)
    say(f"Curves, near misses and false alarms: {job.page_path}")


def _findings(of: dict[str, Any]) -> list[str]:
    photos = of["photos"]["labelled"] + of["photos"]["unlisted"]
    lines = [f"Photos: {photos:,}, judged at --min-score {of['min_score']:g}"]
    if of["copies_f1"] is not None:
        lines.append(f"Single copies: F1 {of['copies_f1']:.3f}")
    if of["box_ap"] is not None:
        lines.append(f"Boxes: COCO AP {of['box_ap']:.3f}, AP50 {of['box_ap50']:.3f}")
    if of["box_accuracy"] is not None:
        lines[-1] += f"; {of['box_accuracy']:.0%} of right finds are in place, mean IoU {of['mean_iou']:.2f}"
    if best := of["best"]:
        measures = (
            f"F{of['beta']:g} {best['f_beta']:.3f}, precision {best['precision']:.3f}, recall {best['recall']:.3f}"
        )
        lines.append(f"Best threshold: --min-score {best['threshold']} gives {measures}")
    return lines
