"""Reads and rewrites one sidecar file."""

import posixpath
from collections.abc import Collection
from contextlib import suppress

from odd_core.errors import OddError
from odd_core.formats.xmp.embedded import Embedded, read_embedded
from odd_core.formats.xmp.packet import BrokenXmpError
from odd_core.formats.xmp.sidecar import PhotoTags, Sidecar
from odd_core.imaging.kinds import is_video
from odd_core.io import files
from odd_core.io.failures import describe_failure
from odd_core.io.filesystem import MissingFileError, StorageError
from odd_core.storage.tagging.changes import Action, Change
from odd_core.storage.tagging.names import both_names, spellings


def reconcile(path: str, photo_tags: PhotoTags, noted: Collection[str] = (), dry_run: bool = False) -> Change | None:
    """Bring a sidecar in line with a photo's findings. One that cannot be read or written is reported, and stays.

    Args:
        noted: The objects whose removal from it has been dealt with. Any other removal must not be overwritten.
    """
    try:
        sidecar = Sidecar(read(path))
        if sidecar.summary(photo_tags.owner) == photo_tags.summary():
            return None
        if twin := tagged_twin(sidecar, photo_tags.photo):
            return Change(path, Action.SKIPPED, cause=f"it belongs to {twin}") if photo_tags.claims else None
        has_tags = photo_tags.claims or sidecar.is_shared(photo_tags.owner)
        embedded = hidden_by(path, photo_tags.photo) if has_tags else Embedded()
        # Reading the photo took a while, in which a photo manager may have saved the sidecar.
        sidecar = Sidecar(data := read(path))
        if any(removal.object not in noted for removal in sidecar.removed_names(photo_tags.owner)):
            return Change(path, Action.SKIPPED, cause="it was edited meanwhile")
        before = sidecar.own_parts()
        sidecar.update(photo_tags, embedded)
        return save(path, sidecar, before, data is not None, dry_run)
    except OddError as error:
        return left_alone(path, error)


def read(path: str) -> bytes | None:
    try:
        return files.read(path)
    except MissingFileError:
        return None


def save(path: str, sidecar: Sidecar, before: set[str], existed: bool, dry_run: bool) -> Change:
    data, after = sidecar.to_bytes(), sidecar.own_parts()
    if not dry_run:
        files.delete(path) if data is None else files.write(path, data)
    action = Action.DELETED if data is None else Action.UPDATED if existed else Action.CREATED
    return Change(path, action, sorted(after - before), sorted(before - after))


def left_alone(path: str, error: OddError) -> Change:
    has_failed = isinstance(error, StorageError) and not isinstance(error, MissingFileError)
    return Change(path, Action.FAILED if has_failed else Action.SKIPPED, cause=describe_failure(error, path))


def hidden_by(path: str, photo: str) -> Embedded:
    """What a sidecar would hide: the photo's own metadata, and photo.xmp, to which immich prefers photo.jpg.xmp."""
    embedded = Embedded() if is_video(photo) else read_embedded(files.read(photo))
    if path not in (short := spellings(both_names(photo)[1])):
        with suppress(BrokenXmpError):
            other = Sidecar(next(filter(None, map(read, short)), None))
            other.clear()
            return embedded.including(other.packet)
    return embedded


def tagged_twin(sidecar: Sidecar, photo: str) -> str | None:
    """With short names, a.jpg and a.png share a.xmp, and the first to be tagged keeps it."""
    folder, name = posixpath.split(photo)
    tagged = sidecar.record.photo
    is_twin = tagged != name and posixpath.splitext(tagged)[0] == posixpath.splitext(name)[0]
    return tagged if is_twin and files.exists(files.join(folder, tagged)) else None
