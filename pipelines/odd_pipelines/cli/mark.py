"""`odd mark`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from odd_core.errors import OddError
from odd_core.geometry.boxes import Box
from odd_core.io import files
from odd_core.spelling import composed
from odd_pipelines.cli.changes import show_changes
from odd_pipelines.cli.console import say
from odd_pipelines.cli.options import ResultsFolder, parse_box
from odd_pipelines.cli.tables import print_table

if TYPE_CHECKING:
    from odd_core.detection.types import Detection
    from odd_core.storage.results import Results, Row
    from odd_core.storage.results.corrected import CorrectedResults
    from odd_core.storage.results.marks import Mark


def mark(
    results: ResultsFolder,
    photo: Annotated[
        str | None, typer.Argument(help="The photo's path, or enough of its end to tell it from the others.")
    ] = None,
    object: Annotated[str | None, typer.Argument(help="The object's id or display name.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="The photo shows it.")] = False,
    no: Annotated[bool, typer.Option("--no", help="The photo does not show it.")] = False,
    rename: Annotated[str | None, typer.Option(metavar="OBJECT", help="It is this other object.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Withdraw its marks, and go by what odd finds.")] = False,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Mark one find, or with --yes add a missed copy.")
    ] = None,
    page: Annotated[int | None, typer.Option(min=1, metavar="N", help="The page that the box is on.")] = None,
    moment: Annotated[float | None, typer.Option(min=0, metavar="SECONDS", help="The box's frame in a video.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Print the marks: all, or those of PHOTO.")] = False,
    undo: Annotated[list[str] | None, typer.Option(metavar="ID", help="Withdraw this mark. May be repeated.")] = None,
) -> None:
    """Record that a photo does or does not show an object. That overrides odd, through any retraining."""
    if sum(map(bool, (yes, no, rename, clear, listing, undo))) != 1:
        raise typer.BadParameter("give one of --yes, --no, --rename, --clear, --list and --undo")
    if (listing and (object or box)) or (undo and (photo or box)):
        raise typer.BadParameter("--list takes at most a photo, and --undo only ids")
    if not (listing or undo or (photo and object)):
        raise typer.BadParameter("give a photo and an object")
    if box is None and (page or moment is not None):
        raise typer.BadParameter("--page and --moment need --box")
    drawn = None if box is None else parse_box(box)

    from odd_core.pages.report import write_report
    from odd_core.storage.results.corrected import CorrectedResults
    from odd_core.storage.tagging.retagging import retag

    before = CorrectedResults.open(results)
    row = _row_of(photo, before.results) if photo else None
    if listing:
        _print_marks(before, row)
        return
    if row and object and not clear:
        marks = _new_marks(before, row, before.object_id(object), yes, rename, drawn, page, moment)
        after = before.add(marks)
        for each in marks:
            say(f"{row.photo} {_describe(each)} (mark {each.id}).")
    else:
        ids = _marks_on(before, row, before.object_id(object), drawn, page, moment) if row and object else undo or []
        after = before.undo(ids)
        for each in (before.corrections.marks[mark_id] for mark_id in ids):
            say(f"Withdrawn: {row.photo if row else each.photo} {_describe(each)}.")
        if not ids:
            say("There is no such mark to withdraw.")
    changes = retag(before, after)
    write_report(results)
    if changes:
        show_changes(changes, dry_run=False)


def _new_marks(
    corrected: CorrectedResults,
    row: Row,
    name: str,
    shows: bool,
    rename: str | None,
    box: Box | None,
    page: int | None,
    moment: float | None,
) -> list[Mark]:
    if rename and corrected.object_id(rename) == name:
        raise OddError(f"{name} cannot be renamed to itself")
    if not box:
        renamed = [corrected.new_mark(row, rename, True)] if rename else []
        return [corrected.new_mark(row, name, shows), *renamed]
    find = _find_at(corrected, row, name, box, page, moment)
    if not (find or shows):
        boxes = [_spelled(each.box) for each in corrected.shown(row).detections if each.object == name]
        hint = f"; its finds are at {' and at '.join(boxes)}" if boxes else ""
        raise OddError(f"{row.photo}: there is no find of {name} at {_spelled(box)}{hint}")
    # With --yes, the box may be a correction of the find's.
    at = (replace(find, box=box) if shows else find) if find else box
    if rename:
        return [corrected.new_mark(row, rename, True, at, instead_of=name)]
    return [corrected.new_mark(row, name, shows, at, page=page, moment=moment)]


def _find_at(
    corrected: CorrectedResults, row: Row, name: str, box: Box, page: int | None, moment: float | None
) -> Detection | None:
    """The find that a box means. Its page or moment may be left out if only one has a find there."""
    from odd_core.storage.results.corrections import copy_at
    from odd_core.storage.results.marks import Place

    verdicts = [verdict for verdict in corrected.verdicts(row) if verdict.find.outline]
    frames = {(page or v.find.page, v.find.moment if moment is None else moment) for v in verdicts}
    found = {number for frame in frames if (number := copy_at(verdicts, name, Place(box, *frame))) is not None}
    if len(found) > 1:
        raise OddError(f"{row.photo}: several pages or moments have {name} there; give --page or --moment")
    return verdicts[found.pop()].find if found else None


def _marks_on(
    corrected: CorrectedResults, row: Row, name: str, box: Box | None, page: int | None, moment: float | None
) -> list[str]:
    """The ids of the marks about an object in a photo, or about one copy of it."""
    from odd_core.storage.results.corrections import Verdict, copy_at

    marks = [each for each in corrected.corrections.in_force(row) if name in (each.object, each.instead_of)]
    if box:
        find = _find_at(corrected, row, name, box, page, moment)
        marks = [each for each in marks if find and each.place and copy_at([Verdict(find)], name, each.place) == 0]
    return [each.id for each in marks]


def _print_marks(corrected: CorrectedResults, only: Row | None) -> None:
    """A line for each mark and each photo that has its picture."""
    marks, photos = corrected.marks(), dict[str, list[str]]()
    for row in [only] if only else corrected.results.rows() if marks else ():
        for each in corrected.corrections.history(row.content_hash, row.picture_hash):
            photos.setdefault(each.id, []).append(row.photo)
    lines = [
        (each.id, f"{each.time.astimezone():%Y-%m-%d %H:%M}", photo, _describe(each))
        for each in marks
        for photo in photos.get(each.id, [] if only else [f"{each.photo} (gone)"])
    ]
    print_table(("id", "time", "photo", "mark"), lines, left=4) if lines else say("There are no marks.")


def _describe(mark: Mark) -> str:
    words = ["shows" if mark.shows else "does not show", mark.object]
    if mark.instead_of:
        words.append(f"instead of {mark.instead_of}")
    if place := mark.place:
        words.append(f"at {_spelled(place.box)}")
        words += [f"on page {place.page}"] if place.page else []
        words += [] if place.moment is None else [f"at {place.moment:g} s"]
    return " ".join(words) + (", by a tag removed from its sidecar" if mark.from_sidecar else "")


def _spelled(box: Sequence[float]) -> str:
    return ",".join(f"{round(value, 1):g}" for value in box)


def _row_of(photo: str, results: Results) -> Row:
    """The row of a path as it is stored, as exports print it, through a link, or with its accents typed otherwise."""
    resolved = files.absolute(photo)
    paths = {resolved, photo if files.is_remote(photo) else os.path.abspath(photo)}  # noqa: PTH100 (keeps links)
    spelled, name = {*map(_as_typed, paths)}, "/" + _as_typed(photo.rpartition("/")[2])
    rows = list(results.rows(include_missing=True, where=lambda path: _as_typed(path).endswith(name)))
    meant = [row for row in rows if row.photo in paths] or [row for row in rows if _as_typed(row.photo) in spelled]
    if not meant and files.exists(resolved):  # A path that leads to a file means that file, never a namesake.
        meant = [row for row in rows if files.absolute(row.photo) == resolved]
    elif not meant:
        meant = [row for row in rows if _as_typed(row.photo).endswith("/" + _as_typed(photo).removeprefix("./"))]
    meant = [row for row in meant if not row.missing] or meant
    if not meant:
        raise OddError(f"{photo}: not among the photos in {results.folder}")
    if len({row.content_hash or row.photo for row in meant}) > 1:
        raise OddError(f"{photo}: could be {meant[0].photo} or {meant[1].photo}; give more of the path")
    return meant[0]


def _as_typed(path: str) -> str:
    return composed(files.printable(path))
