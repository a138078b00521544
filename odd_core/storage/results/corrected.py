"""Results as users see them: corrected by their marks, and without the candidates below the threshold."""

import hashlib
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Self

from odd_core.detection.catalogue import resolve_object
from odd_core.detection.types import DEFAULT_MIN_SCORE, Detection, ObjectInfo
from odd_core.errors import OddError
from odd_core.geometry.boxes import Box, intersection_area
from odd_core.imaging.kinds import is_video
from odd_core.storage.ledger.headers import times
from odd_core.storage.results import Results, Row
from odd_core.storage.results.corrections import Corrections, Verdict
from odd_core.storage.results.identities import Identities
from odd_core.storage.results.marks import Mark, Place, joined, load_marks, save_marks
from odd_core.storage.results.migration import picture_hash_of, with_path_marks

_TICK = timedelta(microseconds=1)


@dataclass(frozen=True)
class CorrectedResults:
    """The marks are those of the moment of `open`. `add` and `undo` store a change, and return the view with it."""

    results: Results
    corrections: Corrections
    min_score: float
    objects: Mapping[str, ObjectInfo]
    """All that any run looked for, by id, under the names and tags that the latest run gave them."""
    chosen: Collection[str] | None = None
    """The ids of the only objects to show."""

    @classmethod
    def open(cls, folder: str, min_score: float | None = None, objects: Collection[str] = ()) -> Self:
        """By default with the latest run's threshold and all `objects`, which are ids or display names."""
        results = Results(folder)
        run = results.latest_run()
        if min_score is None:
            min_score = DEFAULT_MIN_SCORE if run.min_score is None else run.min_score
        models = sorted(results.models(), key=lambda model: model == run.model)
        known = {info.id: info for model in models for info in results.objects(model)}
        corrections = Corrections(with_path_marks(results, load_marks(folder)), Identities(results, run.model))
        corrected = cls(results, corrections, min_score, dict(sorted(known.items())))
        return replace(corrected, chosen={corrected.object_id(name) for name in objects} or None)

    def rows(self, include_missing: bool = False) -> Iterator[Row]:
        return map(self.shown, self.results.rows(include_missing))

    def shown(self, row: Row) -> Row:
        """A stored row with only the detections to show."""
        row = self.corrections.apply(row)
        if not row.detections:
            return row
        kept = tuple(
            detection
            for detection in row.detections
            if detection.score >= self.min_score and (self.chosen is None or detection.object in self.chosen)
        )
        return row if len(kept) == len(row.detections) else replace(row, detections=kept)

    def updated(self, row: Row) -> datetime:
        """When the row last changed: by a run, by a mark, or by its photo going missing."""
        changed = self._tombstones.get(row.photo, row.time) if row.missing else row.time
        marks = self.corrections.history(row.content_hash, row.picture_hash)
        return max((changed, *(mark.undone or mark.time for mark in marks)))

    def marks(self) -> list[Mark]:
        """Those in force, oldest first, with their objects under the ids of the latest model."""
        model = self.corrections.identities.latest_model
        return [self.corrections.translated(mark, model) for mark in self.corrections.marks.values() if not mark.undone]

    def verdicts(self, row: Row) -> list[Verdict]:
        """Every candidate of a stored row, rejected ones too, and the copies that marks add, each with its mark."""
        return self.corrections.verdicts(row)

    def new_mark(
        self,
        row: Row,
        object: str,
        shows: bool,
        at: Detection | Box | None = None,
        *,
        page: int | None = None,
        moment: float | None = None,
        instead_of: str | None = None,
    ) -> Mark:
        """A mark for `add`: a row's picture does or does not show an object, given by its id or display name.

        Args:
            at: One find, or a box with its `page` or `moment`. By default the mark is on the whole photo.
            instead_of: The object that odd took this copy for.
        """
        if not row.content_hash:
            raise OddError(f"{row.photo}: cannot be marked until a run has read it ({row.error})")
        if isinstance(at, Detection):
            place = Place(at.box, at.page, at.moment, at.times) if at.outline else None
        else:
            place = Place(at, page, _checked_moment(moment, row)) if at else None
        if place:  # Format 1 has the wrong orientation for HEIC and TIFF.
            orientation = row.orientation if row.picture_hash else None
            place = replace(place, box=_checked_box(place.box, row), orientation=orientation)
        if instead_of and not (shows and place):
            raise OddError(f"{row.photo}: only a copy that is there, at a known place, can be renamed")
        return Mark(
            photo=row.photo,
            content_hash=row.content_hash,
            picture_hash=picture_hash_of(row, self.results),
            object=self.object_id(object),
            model=row.model,
            shows=shows,
            place=place,
            instead_of=instead_of and self.object_id(instead_of),
        )

    def add(self, marks: Iterable[Mark], dry_run: bool = False) -> Self:
        """Store marks, all or none. Each overrules those before it, even if the clock went back."""
        start = max([datetime.now(UTC), *(mark.time + _TICK for mark in self.corrections.marks.values())])
        return self._with([replace(mark, time=start + n * _TICK) for n, mark in enumerate(marks)], dry_run)

    def undo(self, ids: Iterable[str]) -> Self:
        """Withdraw marks, all or none, as if they had never been made."""
        try:
            marks = [self.corrections.marks[mark_id] for mark_id in ids]
        except KeyError as error:
            raise OddError(f"{self.results.folder}: has no mark {error.args[0]}") from None
        return self._with([replace(mark, undone=datetime.now(UTC)) for mark in marks if not mark.undone])

    def _with(self, changed: list[Mark], dry_run: bool = False) -> Self:
        if not dry_run:
            save_marks(self.results.folder, changed)
        marks = joined([*self.corrections.marks.values(), *changed])
        return replace(self, corrections=replace(self.corrections, marks=marks))

    def fingerprint(self) -> str:
        """Changes with anything that `rows` or `objects` give. Segments never change, so their names stand for them."""
        segments = [file.path.rpartition("/")[2] for file in self.results.ledger.list_segments()]
        return digest(segments, self.results.moves(), self.fingerprint_without_rows())

    def fingerprint_without_rows(self) -> str:
        """Changes with anything that decides how a stored row is shown."""
        return digest(self.corrections.marks, self.corrections.identities.latest_model, self.min_score, self.objects)

    def info(self, object_id: str) -> ObjectInfo:
        """What is known of an object. A mark may name one that no model has."""
        return self.objects.get(object_id) or ObjectInfo(object_id, object_id)

    def object_id(self, name: str) -> str:
        """The id of the object that a user means by an id or a display name, in any letter case."""
        if name in self.objects:
            return name
        with suppress(OddError):  # A renamed object may have kept its display name.
            return resolve_object(name, self.results.objects(self.corrections.identities.latest_model)).id
        return resolve_object(name, self.objects.values()).id

    @cached_property
    def _tombstones(self) -> dict[str, datetime]:
        """When each photo that has been missing last went so."""
        ledger, latest = self.results.ledger, dict[str, datetime]()
        for segment in ledger.open_segments():
            headers = ledger.headers([segment])
            gone = headers.filter(headers["gone"])
            for photo, time in zip(map(os.fsdecode, gone["photo"].to_pylist()), times(gone["time"]), strict=True):
                latest[photo] = max(time, latest.get(photo, time))
        return latest


def _checked_box(box: Box, row: Row) -> Box:
    """The part of a box that lies within the photo."""
    frame = 0, 0, row.width or 0, row.height or 0
    if not (all(map(math.isfinite, box)) and intersection_area(box, frame) >= 1):
        spelled = ",".join(f"{value:g}" for value in box)
        raise OddError(f"{row.photo}: the box {spelled} covers none of its {frame[2]} x {frame[3]} pixels")
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], frame[2]), min(box[1] + box[3], frame[3])
    return float(left), float(top), round(float(right - left), 3), round(float(bottom - top), 3)


def _checked_moment(moment: float | None, row: Row) -> float | None:
    if moment is None and is_video(row.photo):
        raise OddError(f"{row.photo}: a box in a video needs the moment of its frame")
    if moment is not None and not 0 <= moment < math.inf:
        raise OddError(f"{row.photo}: {moment} is no moment in it")
    return moment


def digest(*values: object) -> str:
    """A hash of values whose `repr` says all about them."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()
