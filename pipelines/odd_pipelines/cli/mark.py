"""`odd mark`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from odd_core.errors import OddError
from odd_core.io import files
from odd_core.storage.tagging.changes import Changes
from odd_pipelines.cli.changes import show_changes
from odd_pipelines.cli.console import say

if TYPE_CHECKING:
    from odd_core.storage.results import Results, Row


def mark(
    results: Annotated[str, typer.Argument(help="The folder that `odd detect --out` wrote.")],
    photo: Annotated[str, typer.Argument(help="The photo's path, or enough of its end to tell it from the others.")],
    object: Annotated[str, typer.Argument(help="The object's id or display name.")],
    yes: Annotated[bool, typer.Option("--yes", help="The photo shows it.")] = False,
    no: Annotated[bool, typer.Option("--no", help="The photo does not show it.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Withdraw a mark, and go by what odd finds.")] = False,
) -> None:
    """Record that a photo does or does not show an object. That overrides odd, through any retraining."""
    if yes + no + clear != 1:
        raise typer.BadParameter("give one of --yes, --no and --clear")

    from odd_core.pages.report import write_report
    from odd_core.storage.results.corrected import CorrectedResults
    from odd_core.storage.results.corrections import Mark, record_mark
    from odd_core.storage.results.thumbnails import ensure_thumbnail
    from odd_core.storage.tagging import Tagging
    from odd_core.storage.tagging.claims import tags_for
    from odd_core.storage.tagging.sidecars import reconcile

    corrected = CorrectedResults.open(results)
    name, row = corrected.object_id(object), _row_of(photo, corrected.results)
    record_mark(results, Mark(row.photo, name, None if clear else yes))
    say(f"{row.photo} {'is no longer marked for' if clear else 'shows' if yes else 'does not show'} {name}.")

    corrected = CorrectedResults.open(results)
    if (tagging := Tagging.load(results)) and tagging.covers(row):
        change = reconcile(tagging.sidecar_of(row.photo), tags_for(tagging, corrected.shown(row), corrected))
        show_changes(Changes.of([change] if change else []), dry_run=False)
    if yes and row.content_hash:
        ensure_thumbnail(results, row.photo, row.content_hash)
    write_report(results)


def _row_of(photo: str, results: Results) -> Row:
    path = files.absolute(photo)
    # A path that leads to a file means that file, never a namesake.
    ending = None if files.exists(path) else "/" + photo.removeprefix("./")
    namesakes = []
    for row in results.rows(include_missing=True):
        if row.photo == path:
            return row
        if ending and row.photo.endswith(ending):
            namesakes.append(row)
    if not namesakes:
        raise OddError(f"{photo}: not among the photos in {results.folder}")
    if len(namesakes) > 1:
        raise OddError(f"{photo}: could be {namesakes[0].photo} or {namesakes[1].photo}; give more of the path")
    return namesakes[0]
