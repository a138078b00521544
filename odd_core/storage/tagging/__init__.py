"""How photos are tagged, and which sidecar a photo has. Quick to import."""

import posixpath
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from odd_core.io import documents, files
from odd_core.io.filesystem import MissingFileError

if TYPE_CHECKING:
    from odd_core.storage.results import Row

_FILE_NAME = "tagging.json"


@dataclass(frozen=True)
class Tagging:
    parent: str = "odd"
    """The tag under which all others go."""
    short_names: bool = False
    """photo.xmp rather than photo.jpg.xmp."""
    in_buckets: bool = False
    regions: bool = False

    @classmethod
    def load(cls, results: str) -> Self | None:
        """How a results folder's photos were last tagged, if ever."""
        try:
            return cls(**documents.load(files.join(results, _FILE_NAME)))
        except MissingFileError:
            return None

    def save(self, results: str) -> None:
        documents.save(files.join(results, _FILE_NAME), vars(self))

    def covers(self, row: "Row") -> bool:
        """Whether the row decides its sidecar. One with an error does not say that nothing is there."""
        return not row.error and not row.missing and self.reaches(row.photo)

    def reaches(self, path: str) -> bool:
        return self.in_buckets or not files.is_remote(path)

    def sidecar_of(self, photo: str) -> str:
        return (posixpath.splitext(photo)[0] if self.short_names else photo) + ".xmp"
