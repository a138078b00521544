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

from odd_core.imaging.kinds import suffix
from odd_core.io import files
from odd_pipelines.cli.console import count, say
from odd_pipelines.cli.options import ResultsFolder
from odd_pipelines.cli.outputs import PRECIOUS_SUFFIXES, Force, check_output

if TYPE_CHECKING:
    from odd_core.storage.results import Results, Row
    from odd_core.storage.results.corrected import CorrectedResults


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    PARQUET = "parquet"
    COCO = "coco"
    YOLO = "yolo"


_BY_SUFFIX = {".csv": Format.CSV, ".parquet": Format.PARQUET}


def export(
    results: ResultsFolder,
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
    force: Force = False,
) -> None:
    """Write results as JSON Lines, CSV, Parquet, COCO or YOLO."""
    format = format or _BY_SUFFIX.get(suffix(to or ""), Format.JSONL)
    if to is None and (format is Format.YOLO or (format is Format.PARQUET and sys.stdout.isatty())):
        raise typer.BadParameter(f"{format} needs --to")
    if to and suffix(to) in PRECIOUS_SUFFIXES:
        raise typer.BadParameter(f"{to} is the name of a photo, a video, a sidecar or a model", param_hint="--to")

    from odd_core.exports.increments import Increment
    from odd_core.exports.kinds import EXPORT_KINDS
    from odd_core.storage.results import Results
    from odd_core.storage.results.corrected import CorrectedResults

    stored = Results(results)
    stored.latest_run()
    if to and stored.owns(to):
        raise typer.BadParameter(f"{to} is part of the results themselves", param_hint="--to")
    if to and format is not Format.YOLO:
        check_output(to, EXPORT_KINDS[format], force)
    increment = None if since is None else Increment.after(_time_of(since, stored), stored)
    corrected = CorrectedResults.open(results, min_score, objects or ())
    rows = corrected.rows(include_missing)
    if increment:
        rows = (row for row in rows if increment.holds(row, corrected))
    if found_only:
        rows = (row for row in rows if row.detections)

    for cause, number in _write(rows, corrected, format, to).items():
        say(f"Left out {count(number, 'file')} that {format} cannot hold: {cause}.")
    if increment:
        say(f"Next time: --since {increment.next_run or since}")


def _time_of(since: str, results: Results) -> datetime:
    from odd_core.exports.increments import end_of

    if time := end_of(since, results):
        return time
    try:
        time = datetime.fromisoformat(since)
    except ValueError:
        problem = f"{since} is neither a run in {results.folder} nor a time such as 2026-05-01T09:30+02:00"
        raise typer.BadParameter(problem, param_hint="--since") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _write(rows: Iterable[Row], corrected: CorrectedResults, format: Format, to: str | None) -> Counter[str]:
    from odd_core.exports import datasets, schema, tables, yolo

    if format is Format.YOLO:
        assert to is not None
        left_out, without_image = yolo.write_yolo(rows, corrected, to)
        for cause, number in without_image.items():
            say(f"No image for {count(number, 'label file')}: the photo {cause}.")
        return left_out
    with files.create(to) if to else nullcontext(sys.stdout.buffer) as out:
        left_out = Counter()
        if format is Format.COCO:
            left_out = datasets.write_coco(rows, corrected, out)
        else:
            if format is Format.CSV and to:
                out.write(codecs.BOM_UTF8)  # Without it, Excel garbles accents.
            write = {"jsonl": tables.write_jsonl, "csv": tables.write_csv, "parquet": tables.write_parquet}[format]
            write((schema.to_export_row(row, corrected) for row in rows), out)
        out.flush()
    return left_out
