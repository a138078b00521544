"""`odd relocate`."""

from typing import Annotated

import typer

from odd_pipelines.cli import console


def relocate(
    folder: Annotated[str, typer.Argument(metavar="RESULTS", help="A results folder or an index.")],
    old: Annotated[str, typer.Argument(help="The folder where the photos were.")],
    new: Annotated[str, typer.Argument(help="The folder where they are now, local or in a bucket.")],
) -> None:
    """Point results or an index at photos that have moved, so that they are not examined again."""
    from odd_core.storage.ledger.relocation import relocate

    moved = relocate(folder, old, new)
    console.say(f"Pointed {console.count(moved, 'photo')} at {new}.")
