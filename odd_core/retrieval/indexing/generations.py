"""An index's vocabulary and inverted file as stored: one folder for each generation.

All of it derives from the ledger, and a reader inverts for itself any file that no segment covers. So whatever a
crash, a second run or a failing disk does here costs time, never a photo.
"""

import hashlib
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from odd_core.errors import OddError
from odd_core.io import access, arrays, documents, files
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.retrieval.indexing.inverted import InvertedSegment
from odd_core.retrieval.indexing.postings import Postings
from odd_core.retrieval.indexing.rows import ledger_of
from odd_core.vocabulary.tree import VocabularyTree

_NAME = re.compile(r"\d{12}-[0-9a-f]{16}")
_PUBLISHED = "published.json"
_VOCABULARY = "vocabulary.odd"
_SEGMENT_SUFFIX = ".inverted"


@dataclass(frozen=True, order=True)
class Generation:
    """`name` starts with the number of features that its words were learnt for, so that the latest sorts last."""

    index: str
    name: str
    view: files.View = field(default=files.view, compare=False)

    @classmethod
    def create(cls, index: str, tree: VocabularyTree, features: int) -> Self:
        """Store a vocabulary, unpublished. The same words get the same name, so a second attempt resumes the first."""
        data = arrays.pack("vocabulary", documents.FORMAT, {}, tree.to_arrays())
        generation = cls(index, f"{features:012d}-{hashlib.sha256(data).hexdigest()[:16]}")
        generation._write(_VOCABULARY, data)
        return generation

    @classmethod
    def current(cls, index: str, view: files.View = files.view) -> Self | None:
        published = [name for name, file in _contents(index) if file.path.endswith(f"/{_PUBLISHED}")]
        return cls(index, max(published), view) if published else None

    @property
    def learnt_for(self) -> int:
        return int(self.name.partition("-")[0])

    def publish(self) -> None:
        """Make this the generation that readers use, unless a later one is, and delete all earlier ones."""
        if files.exists(self._path(_VOCABULARY)) and not files.exists(self._path(_PUBLISHED)):
            documents.save(self._path(_PUBLISHED), {})
        current = self.current(self.index) or self
        _delete([file.path for name, file in _contents(self.index) if name < current.name])

    def discard_if_damaged(self) -> bool:
        """Delete this generation if its vocabulary cannot be read, and say whether it did."""
        try:
            self.tree()
        except (MissingFileError, documents.DamagedFileError):
            _delete([file.path for name, file in _contents(self.index) if name == self.name])
            return True
        return False

    def tree(self) -> VocabularyTree:
        return VocabularyTree.from_arrays(self._unpack(self._path(_VOCABULARY), "vocabulary")[1])

    def add(self, segment: InvertedSegment) -> None:
        meta = {"vocabulary": self.name, "keys": segment.keys}
        stored = {"entry_counts": segment.entry_counts, **vars(segment.postings)}
        self._write(
            secrets.token_hex(8) + _SEGMENT_SUFFIX, arrays.pack("inverted file", documents.FORMAT, meta, stored)
        )

    def segments(self, on_damage: Callable[[str], None] = lambda path: None) -> dict[str, InvertedSegment]:
        """By path, without the damaged ones. Follows segments that another run merges meanwhile."""
        while True:
            with suppress(MissingFileError):
                found = {}
                for path in (file.path for file in files.contents(self._path()) if file.path.endswith(_SEGMENT_SUFFIX)):
                    try:
                        found[path] = self._segment(path)
                    except documents.DamagedFileError:
                        on_damage(path)
                return found

    def _segment(self, path: str) -> InvertedSegment:
        meta, stored = self._unpack(path, "inverted file")
        if meta["vocabulary"] != self.name:
            raise documents.DamagedFileError(f"{path}: made with another vocabulary")
        return InvertedSegment(meta["keys"], stored.pop("entry_counts"), Postings(**stored))

    def _unpack(self, path: str, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        data = self.view(path)
        try:
            return arrays.unpack(data, kind, documents.FORMAT)
        except OddError as error:
            raise documents.DamagedFileError(f"{path}: {error}") from error

    def _write(self, name: str, data: bytes) -> None:
        ledger = ledger_of(self.index)
        segments = [] if files.is_remote(self.index) else ledger.list_segments()
        access.write(self._path(name), data, ledger.readers(file.path for file in segments))

    def _path(self, *names: str) -> str:
        return files.join(self.index, "generations", self.name, *names)


def stored_files(index: str) -> list[FileInfo]:
    """The ledger's segments, and the files of all generations."""
    return [*ledger_of(index).list_segments(), *(file for _, file in _contents(index))]


def restrict(index: str) -> None:
    """Close an index to the accounts that cannot read all of its photos, whose modes may have changed since."""
    if not files.is_remote(index):
        ledger = ledger_of(index)
        indexed = (table["photo"].filter(table["checksum"].is_valid()) for table in ledger.winners(["checksum"]))
        readers = ledger.readers(os.fsdecode(photo) for photos in indexed for photo in photos.to_pylist())
        for file in stored_files(index):
            access.restrict(file.path, readers)


def _delete(paths: list[str]) -> None:
    for path in sorted(paths, key=lambda path: not path.endswith(_PUBLISHED)):
        files.delete(path)
    for folder in {Path(path).parent for path in paths if not files.is_remote(path)}:
        with suppress(OSError):
            folder.rmdir()


def _contents(index: str) -> Iterator[tuple[str, FileInfo]]:
    """The files of all generations, each with its generation's name. Any others are the user's."""
    for file in files.contents(files.join(index, "generations")):
        if _NAME.fullmatch(name := file.path.split("/")[-2]):
            yield name, file
