"""RESULTS/tagging.json: how its photos were last tagged. Quick to import."""

import hashlib
import os
from dataclasses import dataclass, fields
from typing import Self

from odd_core.errors import OddError
from odd_core.io import documents, files
from odd_core.io.filesystem import MissingFileError, StorageError
from odd_core.storage.tagging import Tagging

FILE_NAME = "tagging.json"


@dataclass(frozen=True)
class TaggingState:
    owner: str
    """What sidecars call this RESULTS. It comes from its first path, so one made anew there takes over the tags."""
    tagging: Tagging | None = None
    """None before the first `odd tag`, and after `odd untag RESULTS`."""
    untagged: tuple[str, ...] = ()
    """Photos and folders that were found to have lost odd's tags since."""

    @classmethod
    def load(cls, results: str) -> Self:
        """A damaged file counts as none: the next `odd tag` writes it again."""
        try:
            stored = documents.load(files.join(results, FILE_NAME))
        except OddError as error:
            if isinstance(error, StorageError) and not isinstance(error, MissingFileError):
                raise
            stored = {}
        options = {field.name: stored[field.name] for field in fields(Tagging) if field.name in stored}
        owner = stored.get("owner") or hashlib.sha256(os.fsencode(files.absolute(results))).hexdigest()[:12]
        return cls(owner, Tagging(**options) if options else None, tuple(stored.get("untagged", ())))

    def save(self, results: str) -> None:
        options = vars(self.tagging) if self.tagging else {}
        documents.save(files.join(results, FILE_NAME), {"owner": self.owner, **options, "untagged": self.untagged})
