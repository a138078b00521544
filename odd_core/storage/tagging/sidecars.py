"""Sidecar files: finds those that differ from the results, and rewrites them."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from odd_core.errors import OddError
from odd_core.formats.xmp.embedded import Embedded, read_embedded
from odd_core.formats.xmp.packet import BrokenXmpError
from odd_core.formats.xmp.sidecar import PhotoTags, Sidecar
from odd_core.imaging.kinds import is_media, is_video, suffix
from odd_core.io import files
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.storage.listing import Sources
from odd_core.storage.results import Results
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.changes import Action, Change
from odd_core.storage.tagging.claims import tags_for


def unsettled(
    corrected: CorrectedResults,
    sources: Sources,
    tagging: Tagging,
    is_known: Callable[[str, PhotoTags], bool] = lambda *_: False,
) -> Iterator[tuple[str, PhotoTags]]:
    """Each sidecar of the selected photos that may need a change, with what belongs in it. Opens no photo.

    On a disk, sidecars are read here. In a bucket that is slow, so only a listing is, and `reconcile` does the rest.

    Args:
        is_known: Whether a sidecar is known to hold a photo's finds already.
    """
    named = {file.path for file in sources.named}
    listed = cache(lambda folder: {file.path for file in _sidecars_in(folder)})
    for row in filter(tagging.covers, corrected.rows()):
        root = sources.root_of(row.photo)
        if root is None and row.photo not in named:
            continue
        path, photo_tags = tagging.sidecar_of(row.photo), tags_for(tagging, row, corrected)
        if photo_tags.claims and is_known(path, photo_tags):
            continue
        if not files.is_remote(path):
            if not _is_settled(path, photo_tags):
                yield path, photo_tags
        elif photo_tags.claims or root is None or not listed(root).isdisjoint(_spellings(path)):
            yield path, photo_tags


def reconcile(path: str, photo_tags: PhotoTags, dry_run: bool = False) -> Change | None:
    """Bring a sidecar in line with a photo's findings. One that cannot be read or written is reported, and stays."""
    try:
        path, data = _read(path)
        sidecar = Sidecar(data)
        if sidecar.agrees_with(photo_tags):
            return None
        if other := _other_owner(sidecar, photo_tags):
            return Change(path, Action.SKIPPED, cause=f"it belongs to {other}") if photo_tags.claims else None
        embedded = _hidden_by(path, photo_tags.photo)
        # Reading the photo took a while, in which a photo manager may have saved the sidecar.
        path, data = _read(path)
        sidecar = Sidecar(data)
        before = sidecar.own_parts()
        sidecar.update(photo_tags, embedded)
        return _save(path, sidecar, before, data is not None, dry_run)
    except OddError as error:
        return _skipped(path, error)


def untag(paths: Iterable[str], dry_run: bool = False) -> Iterator[Change]:
    """Take everything that odd wrote out of the sidecars meant by folders, photos, sidecars or results folders."""
    for path in dict.fromkeys(sidecar for given in paths for sidecar in _sidecars_meant(given)):
        try:
            sidecar = Sidecar(files.read(path))
            if sidecar.record.photo:
                before = sidecar.own_parts()
                sidecar.clear()
                yield _save(path, sidecar, before, True, dry_run)
        except OddError as error:
            yield _skipped(path, error)


def sidecar_versions(sources: Sources, tagging: Tagging) -> Iterator[FileInfo]:
    """The sidecars of the selected photos, and perhaps others, from a listing alone."""
    for folder in filter(tagging.reaches, sources.folders):
        yield from _sidecars_in(folder)
    for photo in filter(tagging.reaches, (file.path for file in sources.named)):
        yield from filter(None, map(files.stat, _spellings(tagging.sidecar_of(photo))))


def _spellings(path: str) -> tuple[str, str]:
    return path, path[:-3] + "XMP"


def _read(path: str) -> tuple[str, bytes | None]:
    """The sidecar's path as it is spelled on the disk, and its contents if it exists."""
    for spelling in _spellings(path):
        try:
            return spelling, files.read(spelling)
        except MissingFileError:
            continue
    return path, None


def _is_settled(path: str, photo_tags: PhotoTags) -> bool:
    try:
        data = _read(path)[1]
        return not photo_tags.claims if data is None else Sidecar(data).agrees_with(photo_tags)
    except OddError:
        return not photo_tags.claims


def _hidden_by(path: str, photo: str) -> Embedded:
    """What a sidecar would hide: the photo's own metadata, and photo.xmp, to which immich prefers photo.jpg.xmp."""
    embedded = Embedded() if is_video(photo) else read_embedded(files.read(photo))
    short = Tagging(short_names=True).sidecar_of(photo)
    if path not in _spellings(short):
        with suppress(BrokenXmpError):
            other = Sidecar(_read(short)[1])
            other.clear()
            return embedded.including(other.packet)
    return embedded


def _other_owner(sidecar: Sidecar, photo_tags: PhotoTags) -> str | None:
    """With short names, a.jpg and a.png share a.xmp, and the first to be tagged keeps it."""
    folder, name = posixpath.split(photo_tags.photo)
    owner = sidecar.record.photo
    is_twin = owner != name and posixpath.splitext(owner)[0] == posixpath.splitext(name)[0]
    return owner if is_twin and files.exists(files.join(folder, owner)) else None


def _save(path: str, sidecar: Sidecar, before: set[str], existed: bool, dry_run: bool) -> Change:
    data, after = sidecar.to_bytes(), sidecar.own_parts()
    if not dry_run:
        files.delete(path) if data is None else files.write(path, data)
    action = Action.DELETED if data is None else Action.UPDATED if existed else Action.CREATED
    return Change(path, action, sorted(after - before), sorted(before - after))


def _skipped(path: str, error: OddError) -> Change:
    return Change(path, Action.SKIPPED, cause=str(error).removeprefix(f"{path}: "))


def _sidecars_in(folder: str) -> Iterator[FileInfo]:
    def skip(relative: str) -> bool:
        return relative.startswith(".") or "/." in relative or is_media(relative)

    return (file for file in files.walk(folder, skip, lambda *_: None) if suffix(file.path) == ".xmp")


def _sidecars_meant(given: str) -> list[str]:
    if files.exists(given):
        return [given] if suffix(given) == ".xmp" else _sidecars_of(given)
    if tagging := Tagging.load(given):
        photos = filter(tagging.reaches, (row.photo for row in Results(given).rows(include_missing=True)))
        return [path for photo in photos for path in _sidecars_of(photo)]
    return sorted(file.path for file in _sidecars_in(given))


def _sidecars_of(photo: str) -> list[str]:
    namings = (Tagging(short_names=short).sidecar_of(photo) for short in (False, True))
    return [path for naming in namings for path in _spellings(naming) if files.exists(path)]
