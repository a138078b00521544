"""`odd untag`."""

from typing import Annotated

import typer

from odd_core.storage.tagging.changes import Changes
from odd_pipelines.cli.changes import DryRun, show_changes


def untag(
    paths: Annotated[
        list[str], typer.Argument(help="Photos, their folders, or a results folder for only its own tags.")
    ],
    dry_run: DryRun = False,
) -> None:
    """Take everything that `odd tag` wrote out of the photos' sidecars, and keep the rest."""
    from odd_core.storage.tagging import untagging

    show_changes(Changes.of(list(untagging.untag(paths, dry_run))), dry_run)
