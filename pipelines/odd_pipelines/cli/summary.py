"""`odd summary`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from odd_core.io import files
from odd_pipelines.cli.options import ResultsFolder
from odd_pipelines.cli.tables import print_table

if TYPE_CHECKING:
    from odd_core.storage.results.corrected import CorrectedResults

_COLUMNS = ["object", "name", "photos", "of_photos", "copies", "share", "area", "seconds"]


class Grouping(StrEnum):
    OBJECT = "object"
    PHOTO = "photo"
    FOLDER = "folder"
    DAY = "day"


def summary(
    results: ResultsFolder,
    by: Annotated[Grouping, typer.Option(help="A line for each object, in all or in each of these.")] = Grouping.OBJECT,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with shares as fractions.")] = False,
    objects: Annotated[
        list[str] | None,
        typer.Option("--object", metavar="NAME", help="Only this object, also in the shares. May be repeated."),
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, help="Count no weaker finds.", show_default="the latest run's")
    ] = None,
) -> None:
    """Count each object's photos, copies, share, area and seconds on screen."""
    from odd_core.storage.results.corrected import CorrectedResults

    lines = _lines(CorrectedResults.open(results, min_score, objects or ()), by)
    group = [] if by is Grouping.OBJECT else [by.value]
    if as_csv:
        from odd_core.exports.tables import write_spreadsheet

        columns = [*group, *_COLUMNS]
        write_spreadsheet(columns, ([line.get(column) for column in columns] for line in lines), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    rows = [[*(line[name] or "undated" for name in group), *_cells(line)] for line in lines]
    titles = [*map(str.title, group), "Object", "Photos", "Of", "Copies", "Share", "Area", "Seconds"]
    end = None if any(row[-1] != "-" for row in rows) else -1
    print_table(titles[:end], (row[:end] for row in rows), left=len(group) + 1)


def _lines(corrected: CorrectedResults, by: Grouping) -> Iterator[dict[str, Any]]:
    """A group without finds has one line, with no object."""
    from odd_core.storage.results.totals import grouped_totals

    enrolled = corrected.chosen or [info.id for info in corrected.results.objects(corrected.results.latest_run().model)]
    for group, totals in grouped_totals(corrected, by.value):
        lines = [
            total._asdict() | {"name": corrected.info(total.object).name}
            for total in totals.by_object(enrolled if by is Grouping.OBJECT else ())
        ]
        for line in lines or [{"photos": 0, "copies": 0}]:
            yield {by.value: files.printable(group), "of_photos": totals.photos} | line


def _cells(line: dict[str, Any]) -> list[str]:
    counts = (f"{line[name]:,}" for name in ("photos", "of_photos", "copies"))
    shares = ("-" if line.get(name) is None else f"{line[name]:.1%}" for name in ("share", "area"))
    return [line.get("name", "-"), *counts, *shares, f"{line['seconds']:,.1f}" if line.get("seconds") else "-"]
