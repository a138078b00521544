"""What users say that photos do or do not show. It lies outside the segments, so no run changes it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Self

from odd_core.detection.types import Detection
from odd_core.errors import OddError
from odd_core.io import documents, files
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.ledger.moves import Moves
from odd_core.storage.results import Row

FILE_NAME = "corrections.jsonl"


@dataclass(frozen=True)
class Mark:
    photo: str
    object: str
    shows: bool | None
    """None withdraws an earlier mark."""
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True, kw_only=True)
class MarkedDetection(Detection):
    """A copy that the user vouches for. If odd saw none, it has no outline or reference, and boxes the whole photo."""

    marked: datetime


@dataclass(frozen=True)
class Corrections:
    marks: Mapping[str, Mapping[str, Mark]]
    """The last mark, by photo and object."""

    @classmethod
    def load(cls, results: str) -> Self:
        path = files.join(results, FILE_NAME)
        try:
            lines = files.read(path).splitlines()
        except MissingFileError:
            return cls({})
        moves = Moves.load(results)
        marks: dict[str, dict[str, Mark]] = {}
        for number, line in enumerate(lines, 1):
            if line.strip():
                mark = _parse(line, f"{path}, line {number}")
                marks.setdefault(moves.apply(mark.photo, mark.time), {})[mark.object] = mark
        return cls(marks)

    def apply(self, row: Row) -> Row:
        """The row without the objects marked as absent, and with a score of 1 for those marked as present."""
        if row.photo not in self.marks:
            return row
        detections = list(row.detections)
        for mark in self.marks[row.photo].values():
            copies = [detection for detection in detections if detection.object == mark.object]
            if mark.shows:
                unplaced = Detection(mark.object, (0, 0, row.width or 0, row.height or 0), 0, (), "")
                best = max(copies, key=lambda copy: copy.score, default=unplaced)
                marked = MarkedDetection(**vars(replace(best, score=1.0)), marked=mark.time)
                detections = [marked, *(detection for detection in detections if detection is not best)]
            elif mark.shows is not None:
                detections = [detection for detection in detections if detection not in copies]
        return replace(row, detections=tuple(detections))

    def times(self, photo: str) -> Iterable[datetime]:
        """When the marks of a photo were made or withdrawn."""
        return (mark.time for mark in self.marks.get(photo, {}).values())


def is_placed(detection: Detection) -> bool:
    """Whether its box is known. A mark alone says only that the object is somewhere in the photo."""
    return bool(detection.outline) or not isinstance(detection, MarkedDetection)


def record_mark(results: str, mark: Mark) -> None:
    line = json.dumps({"format": documents.FORMAT, **vars(mark), "time": mark.time.isoformat()})
    # The break comes first as well, in case an editor left the last line open.
    files.append(files.join(results, FILE_NAME), f"\n{line}\n".encode())


def _parse(line: bytes, where: str) -> Mark:
    try:
        match json.loads(line):
            case {"format": int(version)} if version > documents.FORMAT:
                documents.check_format(where, version)
            case {"photo": str(photo), "object": str(name), "shows": True | False | None as shows, "time": str(time)}:
                return Mark(photo, name, shows, datetime.fromisoformat(time).astimezone(UTC))
    except ValueError:
        pass
    raise OddError(f'{where}: not a mark with "photo", "object", "shows" (true or false) and "time"; fix or delete it')
