"""Tells the user what happened to sidecars."""

from typing import Annotated

import typer

from odd_core.storage.tagging.changes import Action, Change, Changes
from odd_pipelines.cli.console import count, plain, say

DryRun = Annotated[bool, typer.Option("--dry-run", help="List what would change in the sidecars, and change none.")]

_SKIPPED_NAMED = 10


def show_changes(changes: Changes, dry_run: bool) -> None:
    """A summary on stderr, and in a dry run a line for each sidecar on stdout."""
    done = {action: changes.counts[action] for action in Action if changes.counts[action] and action != Action.SKIPPED}
    if dry_run:
        listed = [change for change in changes.listed if not change.cause]
        for change in listed:
            print(plain(describe(change)))
        if rest := sum(done.values()) - len(listed):
            say(f"And {rest:,} more.")
    summary = ", ".join(f"{number:,} {action}" for action, number in done.items()) or "nothing to change"
    say(f"Sidecars{', if this were no dry run' if dry_run else ''}: {summary}.")
    if skipped := changes.counts[Action.SKIPPED]:
        say(f"Left {count(skipped, 'sidecar')} alone:")
        for change in changes.listed[: min(skipped, _SKIPPED_NAMED)]:
            say(f"  {change.sidecar}: {change.cause}")
        if skipped > _SKIPPED_NAMED:
            say(f"  and {skipped - _SKIPPED_NAMED:,} more")


def describe(change: Change) -> str:
    """For example "update a.jpg.xmp: +odd/soda, -odd/beer"."""
    parts = [*(f"+{part}" for part in change.added), *(f"-{part}" for part in change.removed)]
    return f"{change.action.removesuffix('d')} {change.sidecar}: {', '.join(parts) or 'the same tags'}"
