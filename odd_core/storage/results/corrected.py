"""Results as users see them: corrected by their marks, and without the candidates below the threshold."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Self

from odd_core.detection.catalogue import resolve_object
from odd_core.detection.types import DEFAULT_MIN_SCORE, ObjectInfo
from odd_core.storage.ledger.headers import times
from odd_core.storage.results import Results, Row
from odd_core.storage.results.corrections import Corrections


@dataclass(frozen=True)
class CorrectedResults:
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
        corrected = cls(results, Corrections.load(folder), min_score, dict(sorted(known.items())))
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
        return max((changed, *self.corrections.times(row.photo)))

    def fingerprint(self) -> str:
        """Changes with anything that `rows` or `objects` give. Segments never change, so their names stand for them."""
        segments = [file.path.rpartition("/")[2] for file in self.results.ledger.list_segments()]
        return digest(segments, self.results.moves(), self.corrections, self.min_score, self.objects)

    def info(self, object_id: str) -> ObjectInfo:
        """What is known of an object. A mark may name one that no model has."""
        return self.objects.get(object_id) or ObjectInfo(object_id, object_id)

    def object_id(self, name: str) -> str:
        """The id of the object that a user means by an id or a display name, in any letter case."""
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


def digest(*values: object) -> str:
    """A hash of values whose `repr` says all about them."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()
