"""What users say that pictures do or do not show, and its files in RESULTS/corrections.

A file is written whole and never changed, so writers need no lock and a full disk leaves nothing half-written. A mark
is undone or completed by storing it again; readers join the copies, in any order.
"""

import secrets
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from odd_core.errors import OddError
from odd_core.geometry.boxes import Box
from odd_core.io import documents, files
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.io.run_ids import new_run_id

FOLDER = "corrections"
ID_DIGITS = 12
_SMALL_BYTES = 256 << 10
_MOST_SMALL_FILES = 32
_READS_AT_ONCE = 8


@dataclass(frozen=True)
class Place:
    """Where one copy is. The fields are those of a `Detection`."""

    box: Box
    page: int | None = None
    moment: float | None = None
    times: tuple[float, float] | None = None
    orientation: int | None = None
    """The photo's when the box was measured, if known. Turning a photo may change nothing else."""


@dataclass(frozen=True, kw_only=True)
class Mark:
    photo: str
    """Where the picture was when it was marked. The hashes say which picture it is."""
    content_hash: str
    picture_hash: str | None
    object: str
    model: str
    """The one in which the object has this id."""
    shows: bool
    place: Place | None = None
    """None for the whole photo."""
    instead_of: str | None = None
    """The object that odd took this copy for."""
    from_sidecar: bool = False
    """The user removed the tag there."""
    id: str = field(default_factory=lambda: secrets.token_hex(ID_DIGITS // 2))
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    undone: datetime | None = None


def joined(marks: Iterable[Mark]) -> dict[str, Mark]:
    """One copy of each mark, by id, oldest first."""
    by_id: dict[str, Mark] = {}
    for mark in marks:
        if (other := by_id.setdefault(mark.id, mark)) is not mark:
            undone, picture_hash = other.undone or mark.undone, other.picture_hash or mark.picture_hash
            by_id[mark.id] = replace(other, undone=undone, picture_hash=picture_hash)
    return {mark.id: mark for mark in sorted(by_id.values(), key=lambda mark: (mark.time, mark.id))}


def load_marks(results: str) -> dict[str, Mark]:
    read: dict[FileInfo, list[Mark]] = {}
    waiting = _files(results)
    # A listing can miss both what a merge deletes and what it wrote, so list until nothing is new.
    while True:
        read |= _read_all(waiting)
        if not (waiting := [file for file in _files(results) if file not in read]):
            return joined(mark for marks in read.values() for mark in marks)


def save_marks(results: str, marks: Sequence[Mark]) -> None:
    """Store all of them or none."""
    if not marks:
        return
    _write(results, marks)
    with suppress(OddError):  # The marks are safe, and a later writer merges the files.
        small = [file for file in _files(results) if file.size < _SMALL_BYTES]
        if len(small) > _MOST_SMALL_FILES:
            _write(results, joined(mark for part in _read_all(small).values() for mark in part).values())
            with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
                list(pool.map(files.delete, (file.path for file in small)))


def _files(results: str) -> list[FileInfo]:
    return [file for file in files.contents(files.join(results, FOLDER)) if file.path.endswith(".json")]


def _write(results: str, marks: Iterable[Mark]) -> None:
    documents.save(files.join(results, FOLDER, f"{new_run_id()}.json"), {"marks": [*map(_to_json, marks)]})


def _read_all(listed: Sequence[FileInfo]) -> dict[FileInfo, list[Mark]]:
    with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
        return dict(zip(listed, pool.map(_read, listed), strict=True))


def _read(file: FileInfo) -> list[Mark]:
    try:
        return [*map(_from_json, documents.load(file.path)["marks"])]
    except MissingFileError:  # Merged into another since the listing.
        return []
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise OddError(f"{file.path}: damaged, or not written by odd") from error


def _to_json(mark: Mark) -> dict[str, Any]:
    times = {"time": mark.time.isoformat(), "undone": mark.undone and mark.undone.isoformat()}
    return vars(mark) | times | {"place": mark.place and vars(mark.place)}


def _from_json(stored: dict[str, Any]) -> Mark:
    if place := stored["place"]:
        place = Place(**place | {"box": tuple(place["box"]), "times": place["times"] and tuple(place["times"])})
    time, undone = (stored[name] and datetime.fromisoformat(stored[name]) for name in ("time", "undone"))
    parsed: dict[str, Any] = {"place": place, "time": time, "undone": undone}
    return Mark(**stored | parsed)
