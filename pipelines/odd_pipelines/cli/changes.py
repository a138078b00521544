"""Tells the user what happened to sidecars."""

from typing import Annotated

import typer

from odd_core.errors import OddError
from odd_core.storage.tagging.changes import Action, Change, Changes
from odd_pipelines.cli.console import count, plain, say

DryRun = Annotated[bool, typer.Option("--dry-run", help="List what would change in the sidecars, and change none.")]

_NAMED = 10
_WRITTEN = (Action.CREATED, Action.UPDATED, Action.DELETED)
_HEADINGS = {
    Action.LEFT_BEHIND: "Found {} left behind; `odd untag` takes odd's tags out of such files:",
    Action.SHADOWED: "digiKam and immich may pass over {}; --short-names writes where they look:",
    Action.SKIPPED: "Left {} alone:",
    Action.FAILED: "Could not update {}:",
}


def show_changes(changes: Changes, dry_run: bool) -> None:
    """A summary on stderr, and in a dry run a line for each sidecar on stdout. Raises if one could not be written."""
    counts = changes.counts
    done = {action: counts[action] for action in _WRITTEN if counts[action]}
    if dry_run:
        listed = [change for change in changes.listed if change.action in _WRITTEN]
        for change in listed:
            print(plain(describe(change)))
        if rest := sum(done.values()) - len(listed):
            say(f"And {rest:,} more.")
    nothing = "none written" if counts[Action.SKIPPED] or counts[Action.FAILED] else "nothing to change"
    summary = ", ".join(f"{number:,} {action}" for action, number in done.items()) or nothing
    say(f"Sidecars{', if this were no dry run' if dry_run else ''}: {summary}.")
    if marked := counts[Action.MARKED]:
        say(f"{'Would mark' if dry_run else 'Marked'} as wrong: {count(marked, 'tag')} that you removed from sidecars.")
    for action, heading in _HEADINGS.items():
        if counts[action]:
            say(heading.format(count(counts[action], "sidecar")))
            named = [change for change in changes.listed if change.action == action][:_NAMED]
            for change in named:
                say(f"  {change.sidecar}: {change.cause}")
            if rest := counts[action] - len(named):
                say(f"  and {rest:,} more")
    if failed := counts[Action.FAILED]:
        raise OddError(f"{count(failed, 'sidecar')} could not be read or written")


def describe(change: Change) -> str:
    """For example "update a.jpg.xmp: +odd/soda, -odd/beer"."""
    parts = [*(f"+{part}" for part in change.added), *(f"-{part}" for part in change.removed)]
    return f"{change.action.removesuffix('d')} {change.sidecar}: {', '.join(parts) or 'the same tags'}"
