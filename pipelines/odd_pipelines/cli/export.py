"""`odd export`."""

from __future__ import annotations

import codecs
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from odd_core.imaging.kinds import PICTURE_SUFFIXES, suffix
from odd_core.io import files
from odd_pipelines.cli.console import count, say

if TYPE_CHECKING:
    from odd_core.storage.results import Results, Row
    from odd_core.storage.results.corrected import CorrectedResults


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"
    COCO = "coco"
    YOLO = "yolo"


_BY_SUFFIX = {"csv": Format.CSV, "parquet": Format.PARQUET}
# A slip on the command line must not cost one of these.
_PRECIOUS_SUFFIXES = {*PICTURE_SUFFIXES, ".xmp", ".odd"}


def export(
    results: Annotated[str, typer.Argument(help="The folder that `odd detect --out` wrote.")],
    format: Annotated[Format | None, typer.Option(show_default="csv or parquet if --to ends so, else jsonl")] = None,
    to: Annotated[
        str | None, typer.Option(metavar="PATH", help="A file, or for yolo a new folder.", show_default="stdout")
    ] = None,
    objects: Annotated[
        list[str] | None, typer.Option("--object", metavar="NAME", help="Only this object. May be repeated.")
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, help="Hide weaker detections.", show_default="the latest run's")
    ] = None,
    found_only: Annotated[bool, typer.Option("--found-only", help="Leave out photos with no detection.")] = False,
    include_missing: Annotated[
        bool, typer.Option("--include-missing", help="Also photos that are gone from their folder.")
    ] = False,
    since: Annotated[
        str | None, typer.Option(metavar="RUN|TIME", help="Only rows that changed after this run id or ISO time.")
    ] = None,
) -> None:
    """Write results as JSON Lines, CSV, Parquet, COCO or YOLO."""
    format = format or _BY_SUFFIX.get((to or "").rpartition(".")[2].lower(), Format.JSONL)
    if to is None and (format is Format.YOLO or (format is Format.PARQUET and sys.stdout.isatty())):
        raise typer.BadParameter(f"{format} needs --to")
    if to and suffix(to) in _PRECIOUS_SUFFIXES:
        raise typer.BadParameter(f"{to} is the name of a photo, a video, a sidecar or a model", param_hint="--to")

    from odd_core.storage.results.corrected import CorrectedResults

    corrected = CorrectedResults.open(results, min_score, objects or ())
    latest = corrected.results.latest_run()
    rows = corrected.rows(include_missing)
    if since is not None:
        start = _time_of(since, corrected.results)
        rows = (row for row in rows if corrected.updated(row) > start)
    if found_only:
        rows = (row for row in rows if row.detections)

    for cause, number in _write(rows, corrected, format, to).items():
        say(f"Left out {count(number, 'file')} that {format} cannot hold: {cause}.")
    if since is not None:
        # A run that has not finished may write more rows, so the next export must take them again.
        say(f"Next time: --since {latest.id if latest.finished else since}")


def _time_of(since: str, results: Results) -> datetime:
    if run := results.run(since):
        return run.time
    try:
        time = datetime.fromisoformat(since)
    except ValueError:
        problem = f"{since} is neither a run in {results.folder} nor a time such as 2026-05-01T09:30+02:00"
        raise typer.BadParameter(problem, param_hint="--since") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _write(rows: Iterable[Row], corrected: CorrectedResults, format: Format, to: str | None) -> Counter[str]:
    from odd_core.exports import datasets, schema, tables

    if format is Format.YOLO:
        assert to is not None
        return datasets.write_yolo(rows, corrected, to)
    with files.create(to) if to else nullcontext(sys.stdout.buffer) as out:
        left_out: Counter[str] = Counter()
        if format is Format.COCO:
            left_out = datasets.write_coco(rows, corrected, out)
        else:
            if format is Format.CSV and to:
                out.write(codecs.BOM_UTF8)  # Without it, Excel garbles accents.
            write = {"jsonl": tables.write_jsonl, "csv": tables.write_csv, "parquet": tables.write_parquet}[format]
            write((schema.to_export_row(row, corrected) for row in rows), out)
        out.flush()
    return left_out
