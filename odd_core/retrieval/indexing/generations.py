"""An index's vocabulary and inverted file as stored: one folder for each generation.

All of it derives from the ledger, and a reader inverts for itself any file that no segment covers. So whatever a
crash or a second run does here costs time, never a photo.
"""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from odd_core.errors import OddError
from odd_core.io import arrays, documents, files
from odd_core.io.filesystem import FileInfo, MissingFileError
from odd_core.retrieval.indexing.inverted import InvertedSegment
from odd_core.retrieval.indexing.postings import Postings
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

    @classmethod
    def create(cls, index: str, tree: VocabularyTree, features: int) -> Self:
        """Store a vocabulary, unpublished. The same words get the same name, so a second attempt resumes the first."""
        data = arrays.pack("vocabulary", documents.FORMAT, {}, tree.to_arrays())
        generation = cls(index, f"{features:012d}-{hashlib.sha256(data).hexdigest()[:16]}")
        files.write(generation._path(_VOCABULARY), data)
        return generation

    @classmethod
    def current(cls, index: str) -> Self | None:
        published = (cls(index, name) for name, file in _contents(index) if file.path.endswith(f"/{_PUBLISHED}"))
        return max(published, default=None)

    @property
    def learnt_for(self) -> int:
        return int(self.name.partition("-")[0])

    def publish(self) -> None:
        """Make this the generation that readers use, unless a later one is, and delete all earlier ones."""
        if files.exists(self._path(_VOCABULARY)) and not files.exists(self._path(_PUBLISHED)):
            documents.save(self._path(_PUBLISHED), {})
        current = self.current(self.index) or self
        earlier = [file.path for name, file in _contents(self.index) if name < current.name]
        for path in sorted(earlier, key=lambda path: not path.endswith(_PUBLISHED)):
            files.delete(path)
        for folder in {Path(path).parent for path in earlier if not files.is_remote(path)}:
            with suppress(OSError):
                folder.rmdir()

    def tree(self) -> VocabularyTree:
        return VocabularyTree.from_arrays(self._unpack(self._path(_VOCABULARY), "vocabulary")[1])

    def add(self, segment: InvertedSegment) -> None:
        meta = {"vocabulary": self.name, "keys": segment.keys}
        stored = {"entry_counts": segment.entry_counts, **vars(segment.postings)}
        path = self._path(secrets.token_hex(8) + _SEGMENT_SUFFIX)
        files.write(path, arrays.pack("inverted file", documents.FORMAT, meta, stored))

    def segments(self) -> dict[str, InvertedSegment]:
        """By path. Follows segments that another run merges meanwhile."""
        while True:
            with suppress(MissingFileError):
                paths = [file.path for file in files.contents(self._path()) if file.path.endswith(_SEGMENT_SUFFIX)]
                return {path: self._segment(path) for path in paths}

    def _segment(self, path: str) -> InvertedSegment:
        meta, stored = self._unpack(path, "inverted file")
        if meta["vocabulary"] != self.name:
            raise self._unusable(path, "made with another vocabulary")
        return InvertedSegment(meta["keys"], stored.pop("entry_counts"), Postings(**stored))

    def _unpack(self, path: str, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        data = files.view(path)
        try:
            return arrays.unpack(data, kind, documents.FORMAT)
        except OddError as error:
            raise self._unusable(path, str(error)) from error

    def _unusable(self, path: str, cause: str) -> OddError:
        return OddError(f"{path}: {cause}; `odd index` rebuilds {self._path()} if you delete it")

    def _path(self, *names: str) -> str:
        return files.join(self.index, "generations", self.name, *names)


def _contents(index: str) -> Iterator[tuple[str, FileInfo]]:
    """The files of all generations, each with its generation's name. Any others are the user's."""
    for file in files.contents(files.join(index, "generations")):
        if _NAME.fullmatch(name := file.path.split("/")[-2]):
            yield name, file
