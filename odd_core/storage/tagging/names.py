"""Which files are a photo's sidecars."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from odd_core.formats.xmp.sidecar import PhotoTags
from odd_core.imaging.kinds import PICTURE_SUFFIXES, is_media, suffix
from odd_core.io import files
from odd_core.io.filesystem import FileInfo


class SidecarNames:
    """Chooses between photo.jpg.xmp and photo.xmp. It remembers the folders that it lists, so it serves one pass."""

    def __init__(self, short_names: bool, exists: Callable[[str], bool]) -> None:
        self._short_names, self._exists, self._stems = short_names, exists, cache(_stems)

    def assign(self, photo_tags: PhotoTags) -> Iterator[tuple[str, PhotoTags]]:
        """Each sidecar that a photo has or needs, with what belongs in it."""
        photo, nothing = photo_tags.photo, replace(photo_tags, claims=[]) if photo_tags.claims else photo_tags
        long, short = self.existing(photo)
        if self._short_names:
            targets = [short or both_names(photo)[1]]
        elif short and not self._has_twin(photo):
            # digiKam prefers it. immich stays with it once linked, and until then a new photo.jpg.xmp would hide it.
            targets = [short, *filter(None, [long])]
        else:
            targets = [long or both_names(photo)[0]]
        yield from ((path, photo_tags) for path in targets)
        yield from ((path, nothing) for path in (long, short) if path and path not in targets)

    def existing(self, photo: str) -> tuple[str | None, str | None]:
        """Its photo.jpg.xmp and its photo.xmp, as they are spelled."""
        long, short = (next(filter(self._exists, spellings(name)), None) for name in both_names(photo))
        return long, short

    def _has_twin(self, photo: str) -> bool:
        """Whether photo.xmp may belong to another file, such as the RAW of a JPEG."""
        folder, name = posixpath.split(photo)
        return self._stems(folder)[posixpath.splitext(name)[0]] > 1


def both_names(photo: str) -> tuple[str, str]:
    return f"{photo}.xmp", f"{posixpath.splitext(photo)[0]}.xmp"


def spellings(path: str) -> tuple[str, str]:
    return path, path[:-3] + "XMP"


def sidecars_of(photo: str) -> list[FileInfo]:
    """Those that exist, under either name."""
    found = (next(filter(None, map(files.stat, spellings(name))), None) for name in dict.fromkeys(both_names(photo)))
    return list(filter(None, found))


def sidecars_in(folder: str) -> Iterator[FileInfo]:
    def skip(relative: str) -> bool:
        return relative.startswith(".") or "/." in relative or is_media(relative)

    return (file for file in files.walk(folder, skip, lambda *_: None) if suffix(file.path) == ".xmp")


def _stems(folder: str) -> Counter[str]:
    def skip(relative: str) -> bool:
        return "/" in relative or suffix(relative) not in PICTURE_SUFFIXES

    names = (posixpath.basename(file.path) for file in files.walk(folder, skip, lambda *_: None))
    return Counter(posixpath.splitext(name)[0] for name in names)
