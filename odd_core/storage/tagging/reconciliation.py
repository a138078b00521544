"""One pass over the sidecars of some photos. It notes what each holds, so that the next reads only changed ones."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from odd_core.errors import OddError
from odd_core.formats.xmp.sidecar import STALE, Owner, PhotoTags, Sidecar
from odd_core.io import documents, files
from odd_core.io.filesystem import FileInfo
from odd_core.storage.listing import Selection, Sources
from odd_core.storage.results.corrected import CorrectedResults, digest
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.changes import Action, Change
from odd_core.storage.tagging.claims import tags_for
from odd_core.storage.tagging.names import SidecarNames, sidecars_in, sidecars_of
from odd_core.storage.tagging.shards import hash_rows, hash_shards, shard_of
from odd_core.storage.tagging.sidecars import read, reconcile
from odd_core.storage.tagging.state import TaggingState
from odd_core.storage.tagging.survey import survey


class Written(NamedTuple):
    """What became of a sidecar."""

    path: str
    change: Change | None
    file: FileInfo | None = None
    """As it is now, if it was written."""
    summary: str = STALE


class Task(NamedTuple):
    """A sidecar that differs from a photo's findings."""

    path: str
    photo_tags: PhotoTags
    noted: Sequence[str]

    def perform(self, dry_run: bool) -> Written:
        change = reconcile(self.path, self.photo_tags, self.noted, dry_run)
        if change and not change.cause and not dry_run:
            with suppress(OddError):
                return Written(self.path, change, files.stat(self.path), self.photo_tags.summary())
        return Written(self.path, change)


@dataclass
class Reconciliation:
    results: str
    selection: Selection
    sources: Sources
    tagging: Tagging
    owner: str
    dry_run: bool
    fingerprint: str
    """Of the results, from before the pass reads them: what is added meanwhile must not count as dealt with."""
    listed: dict[str, FileInfo]
    """The sidecars of the selected photos, and perhaps others."""
    observations: list[Change] = field(default_factory=list)
    """What `tasks` met on its way: removed tags, and sidecars that are shadowed or left behind."""
    _summaries: dict[str, str] = field(default_factory=dict)
    _row_hashes: dict[int, str] = field(default_factory=dict)

    @classmethod
    def begin(cls, selection: Selection, results: str, tagging: Tagging, dry_run: bool = False) -> Self:
        corrected, sources = CorrectedResults.open(results, tagging.min_score), selection.resolve(results)
        tagging, last = replace(tagging, min_score=corrected.min_score), TaggingState.load(results)
        if not dry_run and (state := TaggingState(last.owner, tagging)) != last:
            state.save(results)
        listed = [file for folder in filter(tagging.reaches, sources.folders) for file in sidecars_in(folder)]
        listed += [file for photo in sources.named if tagging.reaches(photo.path) for file in sidecars_of(photo.path)]
        by_path = {file.path: file for file in listed}
        return cls(results, selection, sources, tagging, last.owner, dry_run, corrected.fingerprint(), by_path)

    def is_needed(self) -> bool:
        """False if neither the results nor any sidecar has changed since the same pass last left all in order."""
        return self._last_note().get("in_order") != self._state(self.listed)

    def tasks(self) -> Iterator[Task]:
        """Opens no photo, and only the sidecars and shards of rows that have changed since a pass last saw them."""
        corrected, note = CorrectedResults.open(self.results, self.tagging.min_score), self._last_note()
        owner, known = Owner(self.owner, frozenset(corrected.objects)), note.get("held", {})
        self._summaries = {path: known[key] for path, file in self.listed.items() if (key := _key(file)) in known}
        changed = (file for path, file in self.listed.items() if path not in self._summaries)
        found = survey(corrected, owner, changed, self.dry_run)
        self._summaries |= found.summaries
        self.observations = list(found.changes)

        self._row_hashes, settled = hash_rows(found.corrected, self._options), set(note.get("shards", ()))
        hashes = hash_shards(self._row_hashes, self.listed.values())
        due = {shard for shard, own in hashes.items() if own not in settled}
        rows = found.corrected.results.rows(where=lambda photo: shard_of(photo) in due)
        strays = {path for path, held in self._summaries.items() if held and shard_of(path) in due}

        names = SidecarNames(self.tagging.short_names, self.listed.__contains__)
        named = {file.path for file in self.sources.named}
        for row in map(found.corrected.shown, filter(self.tagging.covers, rows)):
            is_concerned = row.detections or any(names.existing(row.photo))
            if is_concerned and (row.photo in named or self.sources.root_of(row.photo) is not None):
                for path, photo_tags in names.assign(tags_for(self.tagging, row, found.corrected, owner)):
                    strays.discard(path)
                    if self._summaries.get(path, "") != photo_tags.summary():
                        yield Task(path, photo_tags, found.noted.get(path, ()))
                        if path not in self.listed and (short := names.existing(row.photo)[1]):
                            cause = f"{posixpath.basename(short)} is there, and may be another file's"
                            self.observations.append(Change(path, Action.SHADOWED, cause=cause))
        self.observations += _left_behind(sorted(strays), found.corrected, owner)

    def end(self, written: Sequence[Written]) -> None:
        """Note what the sidecars hold, given what became of every task."""
        listed, summaries = dict(self.listed), dict(self._summaries)
        for path, change, file, summary in written:
            if change:
                summaries[path] = summary
                listed.pop(path, None)
            if file:
                listed[path] = file
        held = {_key(file): summaries[path] for path, file in listed.items() if summaries[path] != STALE}
        failed = {shard_of(each.path) for each in written if each.change and each.change.cause}
        shards = [own for shard, own in hash_shards(self._row_hashes, listed.values()).items() if shard not in failed]
        in_order = None if failed else self._state(listed)
        documents.save(self._path, {"in_order": in_order, "shards": shards, "held": held})

    @property
    def _options(self) -> tuple:
        named = [file.path for file in self.sources.named]
        return self.owner, self.tagging, sorted(self.sources.folders), named, list(self.selection.exclude)

    @property
    def _path(self) -> str:
        return files.join(self.results, "sidecars", "settled.json")

    def _last_note(self) -> dict[str, Any]:
        with suppress(OddError):
            return documents.load(self._path)
        return {}

    def _state(self, listed: Mapping[str, FileInfo]) -> str:
        return digest(self.fingerprint, self._options, sorted(map(tuple, listed.values())))


def _key(file: FileInfo) -> str:
    return digest(file.path, file.version)[:16]


def _left_behind(paths: Sequence[str], corrected: CorrectedResults, owner: Owner) -> list[Change]:
    """Of sidecars with the owner's tags that no row accounts for, those whose photo is not beside them."""
    orphans = {}
    for path in paths:
        with suppress(OddError):
            record = Sidecar(read(path)).record
            if not any(map(files.exists, (path[:-4], files.join(posixpath.dirname(path), record.photo)))):
                hashes = record.hashes.get(owner.id) or record.hashes.get("")
                orphans[path] = hashes and (hashes.picture or hashes.content)
    wanted, rows = set(filter(None, orphans.values())), corrected.results.rows() if orphans else ()
    moved = {each: row.photo for row in rows for each in (row.content_hash, row.picture_hash) if each in wanted}
    causes = {path: f"is now {moved[each]}" if each in moved else "is gone" for path, each in orphans.items()}
    return [Change(path, Action.LEFT_BEHIND, cause=f"its photo {cause}") for path, cause in causes.items()]
