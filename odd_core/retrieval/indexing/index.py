"""An index in memory, ready for queries from any number of threads."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np
import pyarrow as pa

from odd_core.errors import BrokenPhotoError, OddError
from odd_core.imaging.kinds import is_video
from odd_core.io import files
from odd_core.io.documents import DamagedFileError
from odd_core.io.downloads import cached_view
from odd_core.io.filesystem import MissingFileError
from odd_core.io.parallel import parallel_map
from odd_core.retrieval.indexing.collection import COLUMNS, Collection
from odd_core.retrieval.indexing.entry import IndexEntry
from odd_core.retrieval.indexing.generations import Generation, stored_files
from odd_core.retrieval.indexing.inverted import InvertedSegment
from odd_core.retrieval.indexing.postings import check_size
from odd_core.retrieval.indexing.rows import FIELDS, KIND, describe_photo, describe_video, ledger_of
from odd_core.retrieval.indexing.scoring import Scorer, Scoring
from odd_core.retrieval.indexing.words import learn_words, look_up, words_for
from odd_core.storage.ledger.runs import Runs
from odd_core.vocabulary.tree import VocabularyTree

_DEFAULT_SCORING = Scoring()


class Index(Collection):
    """A collection with its vocabulary and inverted file. What `tree` and `segments` lack is worked out here."""

    def __init__(
        self,
        tables: Iterable[pa.Table],
        tree: VocabularyTree | None = None,
        segments: Sequence[InvertedSegment] = (),
        stored_bytes: int = 0,
    ) -> None:
        super().__init__(tables, stored_bytes)
        check_size(len(self))
        self.tree = tree or learn_words(self.signatures, words_for(len(self.signatures)))
        if uncovered := set(self.keys).difference(*(segment.keys for segment in segments)):
            segments = [*segments, InvertedSegment.of(self, self.tree, uncovered)]
        entry_counts = dict(zip(self.keys, self.entry_counts.tolist(), strict=True))
        postings = InvertedSegment.merge(segments, entry_counts, self.tree.words).postings
        self._scorer = Scorer(postings, self.signatures, self.first_features)

    @classmethod
    def open(cls, folder: str | os.PathLike[str], cache: bool = False) -> Self:
        """Read what `odd index` has stored so far, on a disk or in a bucket.

        Args:
            cache: Keep a bucket's index in the user's cache folder, and download only what that lacks.
        """
        folder = files.absolute(os.fspath(folder))
        if Runs(folder, KIND).latest() is None:
            raise OddError(f"{folder}: no index here; make one with `odd index`")
        stored = stored_files(folder)
        view = cached_view(folder, stored) if cache and files.is_remote(folder) else files.view
        tables = _read_ahead(ledger_of(folder, view).winners(COLUMNS))
        return cls(tables, *_current_generation(folder, view), stored_bytes=sum(file.size for file in stored))

    @classmethod
    def of(cls, paths: Iterable[str | os.PathLike[str]]) -> Self:
        """Index photos and videos in memory, on all cores, without Beam. A bad file is an error here."""
        return cls(parallel_map(rows_of, (os.fspath(path) for path in paths)))

    def scores(self, query: IndexEntry, scoring: Scoring = _DEFAULT_SCORING) -> np.ndarray:
        """How similar each entry's words are to the query's, float32 (len(self),)."""
        return self._scorer.scores(look_up(self.tree, query.signatures, scoring.probes), query.signatures, scoring)


def rows_of(path: str) -> pa.Table:
    """Describe a file as the one row that a ledger would hold of it."""
    data = files.view(path)
    try:
        if is_video(path):
            with files.local_copy(path) as local_path:
                values = describe_video(local_path)
        else:
            values = describe_photo(bytes(data))
    except BrokenPhotoError as error:
        raise BrokenPhotoError(f"{path}: {error}") from error
    known = {"photo": os.fsencode(path), "content_hash": hashlib.sha256(data).hexdigest(), "size": len(data)}
    return pa.Table.from_pylist(
        [known | {field.name: pa.scalar(values.get(field.name), field.type) for field in FIELDS}]
    )


def _read_ahead(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Unpack the next table in a thread while the caller copies this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, tables, None)
        while (table := coming.result()) is not None:
            coming = pool.submit(next, tables, None)
            yield table


def _current_generation(folder: str, view: files.View) -> tuple[VocabularyTree | None, list[InvertedSegment]]:
    while generation := Generation.current(folder, view):
        try:
            segments = generation.segments()
            return generation.tree(), list(segments.values())
        except (MissingFileError, DamagedFileError):
            if Generation.current(folder) == generation:
                break
    return None, []
