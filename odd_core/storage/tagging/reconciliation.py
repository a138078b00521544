"""Remembers which sidecars agreed with the results, so that a run reads only those that may no longer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from odd_core.errors import OddError
from odd_core.formats.xmp.sidecar import PhotoTags
from odd_core.io import documents, files
from odd_core.storage.listing import Selection
from odd_core.storage.results.corrected import CorrectedResults, digest
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.sidecars import sidecar_versions, unsettled


@dataclass(frozen=True)
class Reconciliation:
    """One pass over the sidecars of some photos."""

    selection: Selection
    results: str
    tagging: Tagging
    fingerprint: str
    """Of the results, from before the pass reads them: what is added meanwhile must not count as dealt with."""
    _contents: dict[str, str] = field(default_factory=dict)
    """For each sidecar with finds, a hash of what belongs in it."""
    _agreeing: dict[str, str | None] = field(default_factory=dict)
    """The versions of those that needed no change, from before they were read."""

    @classmethod
    def begin(cls, selection: Selection, results: str, tagging: Tagging) -> Self:
        return cls(selection, results, tagging, CorrectedResults.open(results).fingerprint())

    def is_needed(self) -> bool:
        """False if neither the results nor any sidecar has changed since the same pass last ended."""
        note = self._last_note()
        return note.get("results") != self.fingerprint or note.get("sidecars") != self._state(self._versions())

    def unsettled(self) -> Iterator[tuple[str, PhotoTags]]:
        """Each sidecar that may need a change. One is not read if it and its finds are as when a pass last ended."""
        corrected, versions, settled = (
            CorrectedResults.open(self.results),
            self._versions(),
            set(self._last_note().get("settled", ())),
        )
        looked_for = digest(*corrected.objects)

        def is_known(path: str, photo_tags: PhotoTags) -> bool:
            self._contents[path] = digest(looked_for, photo_tags.content_hash, photo_tags.claims)
            self._agreeing[path] = versions.get(path)
            return self._key(path, versions.get(path)) in settled

        for path, photo_tags in unsettled(corrected, self.selection.resolve(self.results), self.tagging, is_known):
            self._agreeing.pop(path, None)
            yield path, photo_tags

    def end(self) -> None:
        """Note that every sidecar is as it should be."""
        now = self._versions()
        settled = [self._key(path, v) for path in self._contents if (v := self._agreeing.get(path, now.get(path)))]
        documents.save(self._path, {"results": self.fingerprint, "sidecars": self._state(now), "settled": settled})

    @property
    def _path(self) -> str:
        return files.join(self.results, "sidecars", "settled.json")

    def _last_note(self) -> dict[str, Any]:
        with suppress(OddError):
            return documents.load(self._path)
        return {}

    def _versions(self) -> dict[str, str]:
        listed = sidecar_versions(self.selection.resolve(self.results), self.tagging)
        return {file.path: file.version for file in listed}

    def _key(self, path: str, version: str | None) -> str:
        return digest(path, version, self._contents[path])[:16]

    def _state(self, versions: dict[str, str]) -> str:
        paths = self.selection.resolve(self.results).paths
        return digest(self.tagging, paths, list(self.selection.exclude), sorted(versions.items()))
