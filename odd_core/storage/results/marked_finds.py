"""The finds and boxes that were marked in RESULTS, as examples to learn from."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from odd_core.detection.types import Detection
from odd_core.geometry.boxes import intersection_area, iou
from odd_core.io import files
from odd_core.storage.references import Skipped
from odd_core.storage.results import Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import Verdict, copy_at
from odd_core.storage.results.marks import Mark

MOST_MARKS = 200  # of an object
_ON_A_COPY = 0.5  # of the smaller box; for two objects, of both together


@dataclass(frozen=True)
class MarkedFind:
    find: Detection  # in the orientation of the rows
    shows: bool
    mark: Mark
    rows: tuple[Row, ...]  # of the files that hold the picture


def marked_finds(results: str, objects: Collection[str]) -> tuple[dict[str, list[MarkedFind]], list[Skipped]]:
    """The latest marked finds of each of `objects` that has any, newest first, and the marks that cannot be used."""
    corrected = CorrectedResults.open(results)
    identities = corrected.corrections.identities
    pictures: defaultdict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in corrected.results.rows(include_missing=True):
        if marks := corrected.corrections.in_force(row):
            pictures[tuple(mark.id for mark in marks)].append(replace(row, detections=()))

    known = {mark_id for ids in pictures for mark_id in ids}
    lost = (mark for mark in corrected.marks() if mark.place and mark.id not in known)
    skipped = {Skipped(files.printable(mark.photo), "is gone or has changed since it was marked") for mark in lost}
    finds: defaultdict[str, list[MarkedFind]] = defaultdict(list)
    for rows in pictures.values():
        rows.sort(key=lambda row: (row.missing, row.photo))
        alike = tuple(row for row in rows if row.orientation == rows[0].orientation)
        for each in _finds_in(corrected, alike):
            name = identities.translate(each.find.object, rows[0].model, identities.latest_model)
            if name in objects:
                finds[name].append(replace(each, find=replace(each.find, object=name)))
            else:
                skipped.add(Skipped(f"the marks of {name}", "there is no usable reference of that name"))
    for own in finds.values():
        own.sort(key=lambda each: (each.mark.time, each.mark.id), reverse=True)
    return {name: finds[name][:MOST_MARKS] for name in sorted(finds)}, sorted(skipped)


def _finds_in(corrected: CorrectedResults, rows: tuple[Row, ...]) -> Iterator[MarkedFind]:
    """The marks' own places stand in for the row's finds, since a model that has learned drops the rejected ones."""
    places: list[Verdict] = []
    for mark in corrected.corrections.in_force(rows[0]):
        for name in filter(None, (mark.object, mark.instead_of)):
            if (at := mark.place) and copy_at(places, name, at) is None:
                places.append(Verdict(Detection(name, at.box, 0, (), "", at.times, at.moment, at.page)))
    verdicts = corrected.verdicts(replace(rows[0], detections=tuple(place.find for place in places)))
    copies = [verdict.find for verdict in verdicts if verdict.shows and verdict.mark and verdict.mark.place]
    for find, decisive, shows in verdicts:
        if decisive and decisive.place and (shows or not any(_lies_on(find, copy) for copy in copies)):
            yield MarkedFind(find, bool(shows), decisive, rows)


def _lies_on(rejected: Detection, copy: Detection) -> bool:
    """Whether a rejected find was a confirmed copy with a bad box or the wrong name. That is no counter-example."""
    if (rejected.page, rejected.moment) != (copy.page, copy.moment):
        return False
    if rejected.object != copy.object:
        return iou(rejected.box, copy.box) > _ON_A_COPY
    smaller = min(each.box[2] * each.box[3] for each in (rejected, copy))
    return intersection_area(rejected.box, copy.box) > _ON_A_COPY * smaller
