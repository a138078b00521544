"""Makes `odd-thumbnails/` show the photos that the report does: no others, and to no other accounts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from odd_core.io import access, files
from odd_core.storage.results import Results, Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.thumbnails import FOLDER, ensure_thumbnail, frame_of, photo_thumbnail, reference_thumbnail

PRESUMED_KILLED_AFTER = timedelta(days=1)
_OWN_FILE = re.compile(rf"/{FOLDER}/([0-9a-f]{{2}})/(\1[0-9a-f]{{14}})(-\w+)?\.jpg$")
_FILES_AT_ONCE = 4


class ThumbnailUpkeep:
    """Read `rows` to the end, then call `apply`. One pass over the rows so serves both the report and this."""

    def __init__(self, corrected: CorrectedResults) -> None:
        self._corrected, self._results = corrected, corrected.results.folder
        self._began = datetime.now(UTC)
        self._stored: defaultdict[str, list[str]] = defaultdict(list)
        """Paths by the name of a photo's or a reference's thumbnail. A video has several."""
        for file in files.contents(files.join(files.absolute(self._results), FOLDER)):
            if own := _OWN_FILE.search(file.path):
                self._stored[own[2]].append(file.path)
        self._photos: defaultdict[str, list[str]] = defaultdict(list)
        self._hidden: set[str] = set()
        self._references: set[tuple[str, str]] = set()
        self._lacking: dict[tuple[str, float | None], Row] = {}

    def rows(self) -> Iterator[Row]:
        """The stored rows of the photos that are not missing."""
        for stored in self._corrected.results.rows(include_missing=True):
            for detection in stored.detections:  # Also hidden ones, whose references only the model could bring back.
                self._references.add((stored.model, detection.reference))
            name = photo_thumbnail(stored.content_hash or "")
            if stored.missing:
                self._hidden.add(name)
                continue
            row = self._corrected.corrections.apply(stored)
            if is_stored := name in self._stored:
                self._photos[name].append(row.photo)
            # A photo that has come back has none, and a copy that the user drew may need a larger one.
            for detection in row.detections if row.content_hash else ():
                if not is_stored or (detection.outline and not detection.reference):
                    self._lacking[name, frame_of(detection)] = row
            yield stored

    def apply(self) -> None:
        needless = self._stored.keys() - self._photos.keys() - {reference_thumbnail(*key) for key in self._references}
        if needless - self._hidden and self._overlaps_a_run():
            needless &= self._hidden  # A run saves a thumbnail before its row.
        with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            list(pool.map(files.delete, (path for name in needless for path in self._stored[name])))
            list(pool.map(lambda key: ensure_thumbnail(self._results, self._lacking[key], key[1]), self._lacking))
        limits = access.AccessLimits(self._results)
        for name, photos in self._photos.items():
            readers = limits.readers(photos)
            for path in self._stored[name]:
                access.restrict(path, readers)

    def _overlaps_a_run(self) -> bool:
        return any(
            run.finished > self._began if run.finished else self._began - run.time < PRESUMED_KILLED_AFTER
            for run in self._corrected.results.runs()
            if not run.error
        )


def closed_folders(results: Results) -> dict[str, access.Readers]:
    """The photos' folders that not everyone may enter. Closing a folder changes no row, but calls for upkeep."""
    if files.is_remote(results.folder):
        return {}
    limits = access.AccessLimits(results.folder)
    readers = {folder: limits.readers([folder]) for folder in results.ledger.photo_folders()}
    return {folder: who for folder, who in readers.items() if not who.everyone}
