"""Which files a run is about: what the user named, less hidden, system and excluded ones."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from odd_core.imaging.kinds import PHOTO_SUFFIXES, VIDEO_SUFFIXES, kind_of
from odd_core.io import files
from odd_core.io.filesystem import FileInfo, StorageError
from odd_core.storage.ledger.summary import RunSummary

SYSTEM_NAMES = frozenset(
    {
        *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@__thumb"),  # Synology and QNAP
        *("$recycle.bin", "system volume information", "thumbs.db", "desktop.ini", "__macosx", "lost+found"),
        *("odd-thumbnails", "odd-views.png", "odd-explain.png"),
    }
)
_OWN_SUFFIXES = (".xmp", ".odd", ".json", ".jsonl", ".parquet", ".html")  # odd writes these, so they go uncounted.


class ListedFile(NamedTuple):
    root: str
    path: str
    size: int
    version: str
    wanted: bool = True
    """False for a video that is only noted as still there."""


@dataclass(frozen=True)
class Selection:
    """Files and folders as the user gave them.

    Attributes:
        exclude: Names, paths or glob patterns, in any letter case, for files or folders to pass over.
        videos: Whether videos in folders are read too.
    """

    paths: Sequence[str]
    exclude: Sequence[str] = ()
    videos: bool = False

    def resolve(self, output: str) -> "Sources":
        """Find out what each path is. `output` is the run's own folder, which is passed over.

        Raises:
            StorageError: A path does not exist or cannot be reached.
        """
        rules = _Rules(self.exclude, files.absolute(output))
        folders: set[str] = set()
        named = []
        for path in sorted({files.absolute(path) for path in self.paths}):  # A parent comes before its children.
            name = path.rpartition("/")[2]
            if name.lower() in SYSTEM_NAMES or name.startswith("._") or rules.excludes(path, name):
                continue
            if info := files.stat(path):
                named.append(info)
            else:
                files.require_folder(path)
                if rules.root_of(path, folders) is None:
                    folders.add(path)
        return Sources(frozenset(folders), tuple(named), self.videos, rules)


class _Rules:
    def __init__(self, exclude: Sequence[str], output: str) -> None:
        self.output = output
        patterns = [pattern.rstrip("/") for pattern in exclude]
        patterns += [files.absolute(pattern) for pattern in patterns if "/" in pattern]
        # "[2020] trip" is more likely a name than a pattern, so each counts as both.
        forms = [form(_normal(pattern)) for pattern in patterns for form in (fnmatch.translate, re.escape)]
        self._excluded = re.compile("|".join(forms), re.IGNORECASE) if forms else None

    def excludes(self, *spellings: str) -> bool:
        return self._excluded is not None and any(self._excluded.fullmatch(_normal(text)) for text in spellings)

    def skips(self, root: str, relative: str) -> bool:
        name, path = relative.rpartition("/")[2], f"{root.rstrip('/')}/{relative}"
        hidden = name.startswith(".") or name.lower() in SYSTEM_NAMES
        return hidden or path == self.output or self.excludes(name, relative, path)

    def skipper(self, root: str) -> Callable[[str], bool]:
        return partial(self.skips, root)

    def root_of(self, path: str, folders: Set[str]) -> str | None:
        for folder in filter(folders.__contains__, files.lineage(path)):
            if not any(self.skips(folder, step) for step in files.lineage(path.removeprefix(files.join(folder, "")))):
                return folder
        return None


@dataclass(frozen=True)
class Sources:
    """A selection resolved into absolute folders, none of which covers another, and files named one by one."""

    folders: frozenset[str]
    named: tuple[FileInfo, ...]
    videos: bool
    rules: _Rules

    @property
    def paths(self) -> tuple[str, ...]:
        return (*sorted(self.folders), *(file.path for file in self.named))

    def root_of(self, path: str) -> str | None:
        """The folder whose listing reaches `path`, if any."""
        return self.rules.root_of(path, self.folders)

    def list_folder(self, folder: str, summary: RunSummary, unreadable: list[str]) -> Iterator[ListedFile]:
        """The photos and videos in one of `folders`. Other files go into `summary`, unlistable paths into both."""

        def note(path: str, error: StorageError) -> None:
            unreadable.append(path)
            summary.add_problem("unlistable", path, str(error))

        root = folder.rstrip("/")
        for path, size, version in files.walk(folder, self.rules.skipper(folder), note):
            kind = kind_of(path, size)
            wanted = kind in PHOTO_SUFFIXES or (self.videos and kind in VIDEO_SUFFIXES)
            if wanted or kind in VIDEO_SUFFIXES:
                yield ListedFile(root, path[len(root) + 1 :], size, version, wanted)
            if not wanted and kind not in _OWN_SUFFIXES:
                summary.passed_over[kind] += 1

    def list_named(self, summary: RunSummary) -> Iterable[ListedFile]:
        """The files named one by one. Those without a suffix are taken for photos."""
        for path, size, version in self.named:
            kind = kind_of(path, size)
            if not kind or kind in PHOTO_SUFFIXES or kind in VIDEO_SUFFIXES:
                root, _, name = path.rpartition("/")
                yield ListedFile(root, name, size, version)
            elif kind not in _OWN_SUFFIXES and self.root_of(path) is None:
                summary.passed_over[kind] += 1


def _normal(text: str) -> str:
    """macOS stores accents decomposed, and keyboards type them composed."""
    return unicodedata.normalize("NFC", text)
