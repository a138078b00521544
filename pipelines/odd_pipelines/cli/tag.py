"""`odd tag`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from odd_core.io import files
from odd_core.storage.ledger.runs import Run
from odd_core.storage.tagging.changes import Changes
from odd_core.storage.tagging.state import TaggingState
from odd_pipelines.cli import options
from odd_pipelines.cli.changes import DryRun, show_changes
from odd_pipelines.cli.console import say
from odd_pipelines.cli.detect import detection_options, run_detection
from odd_pipelines.cli.incremental import Running, running_options
from odd_pipelines.detect import DetectJob


def _flag(name: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(name, help=help, rich_help_panel="Sidecars")


@options.with_options(job=detection_options, running=running_options)
def tag(
    job: DetectJob,
    running: Running,
    out: Annotated[str, typer.Option(metavar="RESULTS", help="The results folder. A later run adds to it.")],
    dry_run: DryRun = False,
    parent_tag: Annotated[str, _flag("--parent-tag", "The tag under which odd's tags go.")] = "odd",
    regions: Annotated[bool, _flag("--regions", "Also write the boxes. Some managers show them as people.")] = False,
    short_names: Annotated[
        bool | None,
        _flag(
            "--short-names/--long-names",
            "Write photo.xmp, which may belong to a RAW twin, or photo.jpg.xmp. Later runs keep the choice.",
        ),
    ] = None,
    bucket_sidecars: Annotated[
        bool, _flag("--bucket-sidecars", "Write sidecars beside photos in buckets too.")
    ] = False,
) -> None:
    """Find a model's objects in photos, and write them as tags into XMP sidecars. Photos are never changed."""
    from odd_core.formats.xmp.keywords import keyword
    from odd_core.storage.tagging import Tagging
    from odd_pipelines.tag import add_tagging

    if not keyword(parent_tag) or {"/", "|"} & set(parent_tag):
        raise typer.BadParameter("must be one tag, without / or |", param_hint="--parent-tag")

    job = replace(job, results=out)
    if short_names is None:
        last = TaggingState.load(job.results).tagging
        short_names = bool(last and last.short_names)

    def after(run: Run) -> None:
        in_buckets = [files.is_remote(path) for path in job.selection.paths]
        if bucket_sidecars or not all(in_buckets):
            show_changes(Changes.load(job.results, run.id), dry_run)
        if any(in_buckets) and not bucket_sidecars:
            say("Photos in buckets get sidecars only with --bucket-sidecars.")

    build = partial(add_tagging, tagging=Tagging(parent_tag, short_names, bucket_sidecars, regions), dry_run=dry_run)
    run_detection(job, running, build, after)
