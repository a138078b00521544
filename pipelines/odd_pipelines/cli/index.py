"""`odd index`."""

import shlex
from typing import Annotated

import typer

from odd_core.storage.ledger.runs import Runs
from odd_core.storage.listing import Selection
from odd_pipelines.cli import options
from odd_pipelines.cli.incremental import Running, run_rounds, running_options
from odd_pipelines.index import IndexJob, add_indexing


@options.with_options(running=running_options)
def index(
    photos: options.Photos,
    index: Annotated[
        str, typer.Option(metavar="DIR", help="The index to make or bring up to date, local or in a bucket.")
    ],
    running: Running,
    exclude: options.Exclude = None,
    videos: options.Videos = False,
) -> None:
    """Index photos for `odd search` and `odd duplicates`. A second run reads only what is new or changed."""
    job = IndexJob(Selection(photos, exclude or (), videos), index)
    next_steps = (
        f"Search:     odd search PICTURE --index {shlex.quote(index)}",
        f"Duplicates: odd duplicates --index {shlex.quote(index)}",
    )
    run_rounds(add_indexing, job, Runs(index, "index"), running, next_steps=next_steps)
