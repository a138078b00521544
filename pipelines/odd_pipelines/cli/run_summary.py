"""An incremental run's plan and outcome, in words."""

from collections.abc import Iterator

from odd_core.imaging.kinds import VIDEO_SUFFIXES
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import RunSummary
from odd_pipelines.cli.console import count, plain

_REASONS = {
    "new": "new",
    "changed": "changed",
    "returned": "back after being gone",
    "retried": "unreadable last time",
    "other_model": "last seen by another model",
    "other_settings": "last seen with other settings",
    "more_effort": "last seen with less effort",
}
_LEFT = {
    "unchanged": "up to date",
    "stale": "stale but left by --only-new",
    "still_broken": "still broken",
    "gone": "gone",
    "excluded": "excluded and so hidden",
}
_NAMED_AT_MOST = 10
_OBJECTS_AT_MOST = 20


def to_read(plan: RunSummary) -> int:
    return sum(plan.counts[reason] for reason in _REASONS)


def describe_plan(plan: RunSummary) -> str:
    """For example "3 photos to read: 2 new, 1 changed. 40 up to date."."""
    reasons, left = (
        ", ".join(f"{plan.counts[k]:,} {words[k]}" for k in words if plan.counts[k]) for words in (_REASONS, _LEFT)
    )
    if reasons:
        first = f"{count(to_read(plan), 'photo')} to read: {reasons}."
    else:
        first = "Nothing to read." if plan.counts["listed"] else "No photos found."
    return f"{first} {left}." if left else first


def describe_run(run: Run, runs: Runs) -> Iterator[str]:
    assert run.summary
    yield from _describe_work(run)
    if runs.kind == "results":
        yield from _describe_finds(run.summary)
    yield from describe_skipped(run.summary, runs.path(run.id))


def _describe_work(run: Run) -> Iterator[str]:
    """How many photos a finished run read, and in what time."""
    assert run.summary and run.finished
    counts = run.summary.counts
    if counts["examined"]:
        yield f"Examined {count(counts['examined'], 'photo')} in {(run.finished - run.time).total_seconds():,.1f} s."
    if counts["reused"]:
        yield f"Kept the earlier results of {count(counts['reused'], 'photo')} with the same contents."


def _describe_finds(summary: RunSummary) -> Iterator[str]:
    if not summary.finds:
        if summary.counts["examined"]:
            yield "Found none of the objects."
        return
    yield f"{count(summary.finds.total(), 'find')} in {count(summary.counts['with_finds'], 'photo')}:"
    finds = sorted(summary.finds.items(), key=lambda item: (-item[1], item[0]))
    width = len(f"{finds[0][1]:,}")
    for name, number in finds[:_OBJECTS_AT_MOST]:
        yield f"  {number:{width},}  {plain(name)}"
    if rest := finds[_OBJECTS_AT_MOST:]:
        yield f"  and {sum(number for _, number in rest):,} of {count(len(rest), 'other object')}"


def describe_skipped(summary: RunSummary, record: str | None = None) -> Iterator[str]:
    """The files that a finished run could not read or did not try to, and why. `record` is where the run is stored."""
    counts = summary.counts
    if failed := counts["broken"] + counts["unreadable"] + counts["unlistable"]:
        again = failed - counts["broken"] if record else 0
        yield f"Skipped {count(failed, 'file')}" + (f"; the next run tries {again:,} of them again:" if again else ":")
        for path, cause in list(summary.problems.items())[:_NAMED_AT_MOST]:
            yield f"  {path}: {cause}"
        if failed > _NAMED_AT_MOST:
            yield f"  and {failed - _NAMED_AT_MOST:,} more" + (f"; see {record}" if record else "")
    for folder, rows in sorted(summary.emptied.items()):
        yield f"{folder} has no photos. It may not be mounted, so the rows of its {count(rows, 'photo')} are kept."
    yield from _describe_passed_over(summary)


def _describe_passed_over(summary: RunSummary) -> Iterator[str]:
    counts = summary.counts
    if counts["linked"]:
        yield f"Passed over {count(counts['linked'], 'linked file')}, listed under another name or excluded."
    videos = sum(number for suffix, number in summary.passed_over.items() if suffix in VIDEO_SUFFIXES)
    others = [(suffix, number) for suffix, number in summary.passed_over.most_common() if suffix not in VIDEO_SUFFIXES]
    if others:
        kinds = [f"{number:,} {suffix or 'without extension'}" for suffix, number in others[:_NAMED_AT_MOST]]
        more = ", and others" if len(others) > _NAMED_AT_MOST else ""
        yield f"Passed over {count(sum(n for _, n in others), 'file')} of unsupported kinds: {', '.join(kinds)}{more}."
    if videos:
        yield f"Passed over {count(videos, 'video')}; --videos reads them."
