"""How photos are tagged. Quick to import."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from odd_core.io import files

if TYPE_CHECKING:
    from odd_core.storage.results import Row


@dataclass(frozen=True)
class Tagging:
    parent: str = "odd"
    """The tag under which all others go."""
    short_names: bool = False
    """photo.xmp rather than photo.jpg.xmp."""
    in_buckets: bool = False
    regions: bool = False
    min_score: float | None = None
    """By default the latest run's."""

    def covers(self, row: "Row") -> bool:
        """Whether the row decides its sidecar. One with an error does not say that nothing is there."""
        return not row.error and not row.missing and self.reaches(row.photo)

    def reaches(self, path: str) -> bool:
        return self.in_buckets or not files.is_remote(path)
