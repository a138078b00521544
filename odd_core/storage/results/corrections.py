"""What the marks make of a row's detections."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from odd_core.detection.types import Detection
from odd_core.formats.areas import relative_area, stored_area
from odd_core.geometry.boxes import iou
from odd_core.storage.results import Row
from odd_core.storage.results.identities import Identities
from odd_core.storage.results.marks import Mark, Place

_SAME_COPY = 0.5  # the overlap from which a mark means a find, whose box shifts a little with each model
_SAME_BOX = 0.9  # below it, the user has drawn a box of their own
_INVERSE_ORIENTATIONS = {6: 8, 8: 6}


@dataclass(frozen=True, kw_only=True)
class MarkedDetection(Detection):
    """A copy that the user vouches for. If its place is unknown, it has no outline and boxes the whole photo."""

    marked: datetime


class Verdict(NamedTuple):
    """One of odd's finds or a copy that the user added, and the mark that decides it."""

    find: Detection
    mark: Mark | None = None
    shows: bool | None = None


@dataclass(frozen=True)
class Corrections:
    marks: Mapping[str, Mark]
    """By id, oldest first, with those that were undone."""
    identities: Identities

    def history(self, content_hash: str | None, picture_hash: str | None) -> list[Mark]:
        """The marks of a picture, oldest first, with those that were undone."""
        found = {*self._by_hash.get(content_hash, ()), *self._by_hash.get(picture_hash, ())}
        return sorted(found, key=lambda mark: (mark.time, mark.id))

    def in_force(self, row: Row) -> list[Mark]:
        """The marks of a row's picture, oldest first, in the row's own ids and orientation."""
        marks = (mark for mark in self.history(row.content_hash, row.picture_hash) if not mark.undone)
        return [replace(self.translated(mark, row.model), place=_turned(mark.place, row)) for mark in marks]

    def translated(self, mark: Mark, model: str) -> Mark:
        """A mark with its objects under the ids that they have in a model."""
        name, instead_of = (
            each and self.identities.translate(each, mark.model, model) for each in (mark.object, mark.instead_of)
        )
        return replace(mark, object=name or mark.object, instead_of=instead_of, model=model)

    def verdicts(self, row: Row) -> list[Verdict]:
        """Every candidate of a stored row, rejected ones too, and the copies that marks add."""
        verdicts = list(map(Verdict, row.detections))
        if not self._is_marked(row):
            return verdicts
        marks = self.in_force(row)
        whole = {mark.object: mark for mark in marks if not mark.place}
        for mark in marks:
            if mark.place:
                _judge_copy(verdicts, mark, mark.place)
            elif not mark.shows and whole[mark.object] is mark:
                verdicts = [Verdict(v.find, mark, False) if v.find.object == mark.object else v for v in verdicts]
        for mark in whole.values():
            if mark.shows:
                _confirm_best(verdicts, mark, row)
        return verdicts

    def apply(self, row: Row) -> Row:
        """The row without the rejected copies, and with the confirmed ones first, at a score of 1."""
        if not self._is_marked(row):
            return row
        verdicts = self.verdicts(row)
        confirmed = (
            MarkedDetection(**vars(replace(find, score=1.0, reason=None)), marked=mark.time)
            for find, mark, shows in verdicts
            if mark and shows
        )
        return replace(row, detections=(*confirmed, *(find for find, mark, _ in verdicts if not mark)))

    def _is_marked(self, row: Row) -> bool:
        return row.content_hash in self._by_hash or row.picture_hash in self._by_hash

    @cached_property
    def _by_hash(self) -> dict[str | None, list[Mark]]:
        index: defaultdict[str | None, list[Mark]] = defaultdict(list)
        for mark in self.marks.values():
            for known in filter(None, (mark.content_hash, mark.picture_hash)):
                index[known].append(mark)
        return dict(index)


def is_placed(detection: Detection) -> bool:
    """Whether its box is known. A mark on a whole photo says only that the object is somewhere in it."""
    return bool(detection.outline) or not isinstance(detection, MarkedDetection)


def copy_at(verdicts: Sequence[Verdict], object_id: str, place: Place) -> int | None:
    """The number of the verdict on the copy of an object that a place means, if there is one."""
    fits = {n: _fit(verdict.find, place) for n, verdict in enumerate(verdicts) if verdict.find.object == object_id}
    return max((n for n in fits if fits[n]), key=fits.__getitem__, default=None)


def _fit(find: Detection, place: Place) -> float:
    """How well a find matches a place: 0 if it is another copy."""
    overlap = iou(find.box, place.box)
    if (find.page or 1) != (place.page or 1):
        return 0
    if find.moment == place.moment:
        return 1 + overlap if overlap >= _SAME_COPY else 0
    if not find.times or place.moment is None:
        return 0
    # Another model may box another frame of the same appearance, in which the object has moved.
    if place.times and iou(_span(find.times), _span(place.times)) >= _SAME_COPY:
        return (1 + overlap) / 2
    return overlap if overlap >= _SAME_COPY and find.times[0] <= place.moment <= find.times[1] else 0


def _span(times: tuple[float, float]) -> tuple[float, float, float, float]:
    return times[0], 0, times[1] - times[0], 1


def _judge_copy(verdicts: list[Verdict], mark: Mark, place: Place) -> None:
    find = None
    if mark.instead_of and (mistaken := copy_at(verdicts, mark.instead_of, place)) is not None:
        verdicts[mistaken] = Verdict(verdicts[mistaken].find, mark, False)
        find = replace(verdicts[mistaken].find, object=mark.object, reference="")
    if (number := copy_at(verdicts, mark.object, place)) is not None:
        find = verdicts[number].find
    if mark.shows and (not find or (find.moment == place.moment and iou(find.box, place.box) < _SAME_BOX)):
        x, y, width, height = place.box
        outline = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
        times = place.times or (None if place.moment is None else (place.moment, place.moment))
        drawn = Detection(mark.object, place.box, 0, outline, "", times, place.moment, place.page)
        find = replace(find, box=place.box, outline=outline) if find else drawn
    if find and number is None:
        verdicts.append(Verdict(find, mark, mark.shows))
    elif find and number is not None:
        verdicts[number] = Verdict(find, mark, mark.shows)


def _confirm_best(verdicts: list[Verdict], mark: Mark, row: Row) -> None:
    copies = [n for n, v in enumerate(verdicts) if v.find.object == mark.object and v.shows is not False]
    if not copies:
        unplaced = Detection(mark.object, (0, 0, row.width or 0, row.height or 0), 0, (), "")
        verdicts.append(Verdict(unplaced, mark, True))
    elif not any(verdicts[n].shows for n in copies):
        best = max(copies, key=lambda n: verdicts[n].find.score)
        verdicts[best] = Verdict(verdicts[best].find, mark, True)


def _turned(place: Place | None, row: Row) -> Place | None:
    """A place in the photo as it is displayed now."""
    if not (place and place.orientation and row.width and row.height) or place.orientation == row.orientation:
        return place
    is_sideways = (place.orientation >= 5) != (row.orientation >= 5)
    area = relative_area(place.box, (row.height, row.width) if is_sideways else (row.width, row.height))
    inverse = _INVERSE_ORIENTATIONS.get(row.orientation, row.orientation)
    x, y, width, height = stored_area(stored_area(area, place.orientation), inverse)
    box = (x - width / 2) * row.width, (y - height / 2) * row.height, width * row.width, height * row.height
    return replace(place, box=box, orientation=row.orientation)
