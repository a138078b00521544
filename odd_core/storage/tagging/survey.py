"""Reads what sidecars hold, and turns the tags that the user has removed from them into marks."""

import posixpath
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from odd_core.formats.xmp.packet import BrokenXmpError
from odd_core.formats.xmp.record import Hashes, Removal
from odd_core.formats.xmp.sidecar import STALE, Owner, Sidecar
from odd_core.io import files
from odd_core.io.filesystem import FileInfo, StorageError
from odd_core.storage.results.corrected import CorrectedResults, digest
from odd_core.storage.results.marks import ID_DIGITS, Mark
from odd_core.storage.tagging.changes import Action, Change
from odd_core.storage.tagging.names import both_names, spellings
from odd_core.storage.tagging.sidecars import read

_BUCKET_READS_AT_ONCE = 16


@dataclass(frozen=True)
class Survey:
    corrected: CorrectedResults
    """With the new marks."""
    summaries: dict[str, str]
    """By sidecar."""
    noted: dict[str, list[str]]
    """For `reconcile`, by sidecar."""
    changes: list[Change]


class _Removed(NamedTuple):
    sidecar: FileInfo
    photo: str
    hashes: Hashes
    removal: Removal


def survey(corrected: CorrectedResults, owner: Owner, sidecars: Iterable[FileInfo], dry_run: bool = False) -> Survey:
    """The marks are stored before any sidecar is rewritten, so that no interruption loses a removal."""
    listed, look = list(sidecars), partial(_look, owner)
    with ThreadPoolExecutor(_BUCKET_READS_AT_ONCE) as pool:
        each = pool.map if any(files.is_remote(file.path) for file in listed) else map
        seen = {file.path: found for file, found in zip(listed, each(look, listed), strict=True)}
    removed = list(_with_picture_hashes(corrected, [each for _, some in seen.values() for each in some]))
    marks = [(each, mark) for each in removed if (mark := _mark_for(corrected, each))]
    return Survey(
        corrected.add((mark for _, mark in marks), dry_run) if marks else corrected,
        {path: summary for path, (summary, _) in seen.items()},
        {path: [each.removal.object for each in some] for path, (_, some) in seen.items() if some},
        [Change(each.sidecar.path, Action.MARKED, removed=["/".join(each.removal.keyword or ())]) for each, _ in marks],
    )


def _look(owner: Owner, file: FileInfo) -> tuple[str, list[_Removed]]:
    try:
        sidecar = Sidecar(read(file.path))
    except BrokenXmpError:  # It is reported if it has to be written.
        return "", []
    except StorageError:
        return STALE, []
    record, summary = sidecar.record, sidecar.summary(owner)
    photo = files.join(posixpath.dirname(file.path), record.photo)
    removals = sidecar.removed_names(owner) if summary == STALE else ()
    return summary, [_Removed(file, photo, record.hashes[removal.owner], removal) for removal in removals]


def _with_picture_hashes(corrected: CorrectedResults, removed: list[_Removed]) -> Iterator[_Removed]:
    """A record without a picture hash cannot tell new metadata from a new picture, so it means the photo beside it."""
    rows = {}
    if unknown := {each.photo for each in removed if not each.hashes.picture}:
        rows = {row.photo: row for row in corrected.results.rows(where=unknown.__contains__)}
    for each in removed:
        is_beside = any(each.sidecar.path in spellings(name) for name in both_names(each.photo))
        row = rows.get(each.photo) if is_beside and not each.hashes.picture else None
        yield each._replace(hashes=Hashes(row.content_hash, row.picture_hash)) if row and row.content_hash else each


def _mark_for(corrected: CorrectedResults, removed: _Removed) -> Mark | None:
    """None if the marks say as much already, or if one has confirmed the object since the tag was written."""
    corrections, key, written = corrected.corrections, removed.removal.object, removed.removal.marked
    marks = [
        mark
        for mark in corrections.history(*removed.hashes)
        if not mark.undone and corrections.identities.key(mark.object, mark.model) == key
    ]
    is_confirmed = any(mark.shows and (not written or mark.time > datetime.fromisoformat(written)) for mark in marks)
    is_rejected = marks and not marks[-1].shows and not marks[-1].place
    # The same edit gives the same id, so that it makes one mark however often it is read.
    mark_id = digest(removed.sidecar, key)[:ID_DIGITS]
    if is_confirmed or is_rejected or mark_id in corrections.marks:
        return None
    return Mark(
        photo=removed.photo,
        content_hash=removed.hashes.content,
        picture_hash=removed.hashes.picture,
        object=key,
        model="",
        shows=False,
        from_sidecar=True,
        id=mark_id,
    )
