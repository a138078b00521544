"""Carries new and undone marks into sidecars at once, without a run."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import replace

from odd_core.errors import OddError
from odd_core.formats.xmp.sidecar import Owner, Sidecar
from odd_core.io import files
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.tagging.changes import Changes
from odd_core.storage.tagging.claims import tags_for
from odd_core.storage.tagging.names import SidecarNames, sidecars_of
from odd_core.storage.tagging.sidecars import read, reconcile
from odd_core.storage.tagging.state import TaggingState
from odd_core.storage.tagging.survey import survey

_WITNESSES = 20


def retag(before: CorrectedResults, after: CorrectedResults) -> Changes | None:
    """Update the sidecars of the pictures whose marks differ between two views. None if odd tags none of them.

    It reads all rows, so call it once for many marks.
    """
    folder = after.results.folder
    state = TaggingState.load(folder)
    if not (tagging := state.tagging):
        return None
    min_score = after.min_score if tagging.min_score is None else tagging.min_score
    before, after = (replace(view, min_score=min_score, chosen=None) for view in (before, after))
    changed = (mark for mark in after.corrections.marks.values() if mark != before.corrections.marks.get(mark.id))
    pictures = {each for mark in changed for each in (mark.content_hash, mark.picture_hash) if each}
    rows, with_finds = [], set()
    for row in filter(tagging.covers, after.results.rows()):
        if row.content_hash in pictures or row.picture_hash in pictures:
            rows.append(row)
        if before.shown(row).detections:
            with_finds.add(row.photo)

    owner = Owner(state.owner, frozenset(after.objects))
    untagged = _untagged([row.photo for row in rows], with_finds, state.untagged, owner)
    if untagged != set(state.untagged):  # Further marks may leave no find to tell it by.
        replace(state, untagged=tuple(sorted(untagged))).save(folder)
    rows = [
        row
        for row in rows
        if files.exists(row.photo) and (untagged.isdisjoint(files.lineage(row.photo)) or _is_tagged(row.photo, owner))
    ]
    if not rows:
        return None
    listed = {file.path: file for row in rows for file in sidecars_of(row.photo)}
    found, names = survey(after, owner, listed.values()), SidecarNames(tagging.short_names, listed.__contains__)
    changes = [
        change
        for row in rows
        for path, photo_tags in names.assign(tags_for(tagging, found.corrected.shown(row), found.corrected, owner))
        if (change := reconcile(path, photo_tags, found.noted.get(path, ())))
    ]
    return Changes.of([*found.changes, *changes])


def _untagged(photos: Iterable[str], with_finds: Set[str], known: Iterable[str], owner: Owner) -> set[str]:
    """Add to the `known` photos and folders that lack odd's tags, as far as `photos` are concerned.

    `odd untag FOLDER` does not know RESULTS, so the sidecars tell: those of a photo, if it has finds, and those of the
    photos with finds in the nearest folder above it that has any.
    """
    untagged, witnesses = set(known), defaultdict[str, list[str]](list)
    for photo in with_finds:
        for folder in files.lineage(posixpath.dirname(photo)):
            witnesses[folder].append(photo)
    for photo in photos:
        if untagged.isdisjoint(files.lineage(photo)) and not _is_tagged(photo, owner):
            nearest = next(filter(witnesses.__contains__, reversed([*files.lineage(photo)])), None)
            if nearest and not any(_is_tagged(other, owner) for other in sorted(witnesses[nearest])[:_WITNESSES]):
                untagged.add(nearest)
            elif photo in with_finds:
                untagged.add(photo)
    return untagged


def _is_tagged(photo: str, owner: Owner) -> bool:
    """A sidecar that cannot be read counts, so that it is reported."""
    with suppress(OddError):
        return any(Sidecar(read(file.path)).summary(owner) for file in sidecars_of(photo))
    return True
