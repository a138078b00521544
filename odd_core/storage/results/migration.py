"""Ties marks to their pictures where format 1 did not: its marks go by path, and its rows have no picture hash."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from odd_core.errors import OddError
from odd_core.io import documents, files
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.ledger.runs import Runs
from odd_core.storage.results import KIND, Results, Row
from odd_core.storage.results.marks import ID_DIGITS, Mark, joined, load_marks, save_marks
from odd_core.storage.results.thumbnails import LONG_SIDE, photo_thumbnail, thumbnail_path

FILE_NAME = "corrections.jsonl"
_LINE_START = b'{"format": 1, "photo": '
_CELLS = 20
_SAME_GREY = 8  # of 255: what another resizing and JPEG's loss can do to a cell


class _Line(NamedTuple):
    id: str
    photo: str
    object: str
    shows: bool | None
    """None withdraws the earlier marks."""
    time: datetime


def with_path_marks(results: Results, stored: Mapping[str, Mark]) -> dict[str, Mark]:
    """The stored marks and those in corrections.jsonl. A line that is not stored yet means its path's present row."""
    lines = list(_lines(files.join(results.folder, FILE_NAME)))
    rows: dict[str, Row] = {}
    if lines and (moves := results.moves()):
        lines = [line._replace(photo=moves.apply(line.photo, line.time)) for line in lines]
    if wanted := {line.photo for line in lines if line.shows is not None and line.id not in stored}:
        rows = {row.photo: row for row in results.rows(include_missing=True, where=wanted.__contains__)}
    histories: defaultdict[tuple[str, str], list[Mark]] = defaultdict(list)
    for line in lines:
        history, row = histories[line.photo, line.object], rows.get(line.photo)
        if line.shows is None:
            history[:] = [replace(mark, undone=mark.undone or line.time) for mark in history]
        elif line.id in stored:
            history.append(stored[line.id])
        elif row and row.content_hash:
            history.append(
                Mark(**line._asdict(), content_hash=row.content_hash, picture_hash=row.picture_hash, model=row.model)
            )
    return joined([*stored.values(), *(mark for history in histories.values() for mark in history)])


def migrate_marks(results: Results) -> None:
    """Store what the present rows say of the marks' pictures. Call it before a run replaces any."""
    if not Runs(results.folder, KIND).latest():
        return
    stored = load_marks(results.folder)
    marks = list(with_path_marks(results, stored).values())
    if unknown := {mark.content_hash for mark in marks if not mark.picture_hash and not mark.undone}:
        rows = (row for row in results.rows() if row.content_hash in unknown)
        hashes = {row.content_hash: found for row in rows if (found := picture_hash_of(row, results))}
        marks = [replace(mark, picture_hash=mark.picture_hash or hashes.get(mark.content_hash)) for mark in marks]
    save_marks(results.folder, [mark for mark in marks if mark != stored.get(mark.id)])


def picture_hash_of(row: Row, results: Results) -> str | None:
    """The row's, or else its file's if that still holds the picture that was examined."""
    if row.content_hash and not row.picture_hash:
        from odd_core.formats.image_data import picture_hash

        with suppress(OddError), files.local_copy(row.photo) as path:
            data, thumbnail = files.view(path), thumbnail_path(results.folder, photo_thumbnail(row.content_hash))
            if hashlib.sha256(data).hexdigest() == row.content_hash or _look_alike(files.read(thumbnail), bytes(data)):
                return picture_hash(data)
    return row.picture_hash


def _look_alike(thumbnail: bytes, photo: bytes) -> bool:
    """Whether a thumbnail is of this photo. Nothing else in format 1 tells new metadata from a new picture."""
    from odd_core.imaging.decode import decode
    from odd_core.imaging.resizing import resize

    small, large = (resize(decode(data, LONG_SIDE).gray, _CELLS, _CELLS).astype(int) for data in (thumbnail, photo))
    return bool(abs(small - large).max() <= _SAME_GREY)


def _lines(path: str) -> Iterator[_Line]:
    try:
        lines = files.read(path).splitlines()
    except MissingFileError:
        return
    for number, line in enumerate(map(bytes.strip, lines), 1):
        # A full disk cut such a line short, and the command that wrote it failed.
        is_torn = _LINE_START.startswith(line[: len(_LINE_START)]) and not line.endswith(b'"}')
        try:
            yield _parse(line, path)
        except ValueError:
            if not is_torn:
                problem = 'not a mark with "photo", "object", "shows" (true or false) and "time"; fix or delete it'
                raise OddError(f"{path}, line {number}: {problem}") from None


def _parse(line: bytes, path: str) -> _Line:
    match json.loads(line):
        case {"format": int(version)} if version > documents.FORMAT:
            documents.check_format(path, version)
        case {"photo": str(photo), "object": str(name), "shows": True | False | None as shows, "time": str(time)}:
            line_id = hashlib.sha256(line).hexdigest()[:ID_DIGITS]
            return _Line(line_id, photo, name, shows, datetime.fromisoformat(time).astimezone(UTC))
    raise ValueError
