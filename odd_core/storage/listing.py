"""Which files a run is about: what the user named, less hidden, system and excluded ones."""

import fnmatch
import itertools
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from odd_core.imaging.kinds import PHOTO_SUFFIXES, VIDEO_SUFFIXES, is_media, kind_of
from odd_core.io import disks, files
from odd_core.io.filesystem import FileInfo, MissingFileError, StorageError
from odd_core.storage.ledger.runs import Run, recorded_runs
from odd_core.storage.ledger.summary import RunSummary

SYSTEM_NAMES = frozenset(
    {
        *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@__thumb"),  # Synology and QNAP
        *("$recycle.bin", "system volume information", "thumbs.db", "desktop.ini", "__macosx", "lost+found"),
        *("odd-thumbnails", "odd-views.png", "odd-explain.png"),
    }
)
_MEDIA = PHOTO_SUFFIXES | VIDEO_SUFFIXES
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

    def resolve(self, output: str | None = None) -> "Sources":
        """Find out what each path is. `output` is the run's own folder, which is passed over.

        Raises:
            StorageError: A path does not exist or cannot be reached.
        """
        rules = _Rules(self.exclude, None if output is None else files.absolute(output))
        folders: set[str] = set()
        emptied: set[str] = set()
        named, excluded = [], set()
        for path in sorted({files.absolute(path) for path in self.paths}):  # A parent comes before its children.
            name = path.rpartition("/")[2]
            if name.lower() in SYSTEM_NAMES or name.startswith("._"):
                continue
            if rules.excludes(path, name):
                excluded.add(path)
            elif info := files.stat(path):
                named.append(info)
            elif not (rules.root_of(path, folders) or rules.root_of(path, emptied)):
                (emptied if _is_emptied(path, rules) else folders).add(path)
            elif not files.is_remote(path):
                files.require_folder(path)
        parents = {file.path.rpartition("/")[0] for file in named if not files.is_remote(file.path)}
        return Sources(
            frozenset(folders), tuple(named), self.videos, rules, *map(frozenset, (excluded, emptied, parents))
        )


def _is_emptied(folder: str, rules: "_Rules") -> bool:
    """Whether a folder has no photo, although the output may have rows for it.

    Raises:
        StorageError: The folder cannot be listed, as when its name is mistyped.
    """
    try:
        listed = files.walk(folder, rules.skipper(folder), lambda *_: None)
        if any(kind_of(file.path, file.size) in _MEDIA for file in listed):
            return False
    except MissingFileError:
        # A prefix vanishes with its last object.
        if not (files.is_remote(folder) and any(folder in run.roots for run in rules.runs())):
            raise
    return any(rules.runs())


class _Rules:
    def __init__(self, exclude: Sequence[str], output: str | None) -> None:
        self.output, self.has_patterns = output, bool(exclude)
        patterns = [pattern.rstrip("/") for pattern in exclude]
        patterns += [files.absolute(pattern) for pattern in patterns if "/" in pattern]
        # "[2020] trip" is more likely a name than a pattern, so each counts as both.
        forms = [form(_normal(pattern)) for pattern in patterns for form in (fnmatch.translate, re.escape)]
        self._excluded = re.compile("|".join(forms), re.IGNORECASE) if forms else None

    def runs(self) -> Iterable[Run]:
        return () if self.output is None else recorded_runs(self.output)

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
            if not any(self.skips(folder, step) for step in _steps(folder, path)):
                return folder
        return None

    def excludes_below(self, folder: str, path: str) -> bool:
        """Whether a pattern matches a path in a folder, or a subfolder that it lies in."""
        return any(
            self.excludes(step.rpartition("/")[2], step, files.join(folder, step)) for step in _steps(folder, path)
        )


def _steps(folder: str, path: str) -> Iterator[str]:
    return files.lineage(path.removeprefix(files.join(folder, "")))


@dataclass(frozen=True)
class Sources:
    """A selection resolved into absolute folders, none of which covers another, and files named one by one."""

    folders: frozenset[str]
    named: tuple[FileInfo, ...]
    videos: bool
    rules: _Rules
    excluded: frozenset[str] = frozenset()
    """Paths that were both passed and excluded, as with a shell's glob."""
    emptied: frozenset[str] = frozenset()
    """Folders without any photo, which are not among `folders`. Their rows and sidecars are left as they are, since
    a disk that is not mounted looks the same."""
    named_in: frozenset[str] = frozenset()
    """The local folders of the named files."""

    @property
    def paths(self) -> tuple[str, ...]:
        return (*sorted(self.folders | self.emptied), *(file.path for file in self.named))

    def root_of(self, path: str) -> str | None:
        """The folder whose listing reaches `path`, if any."""
        return self.rules.root_of(path, self.folders)

    def excludes(self, path: str) -> bool:
        """Whether the user passed a path, or a folder above it, but excluded it."""
        return self.rules.has_patterns and any(
            step in self.excluded
            or ((step in self.folders or step in self.emptied) and self.rules.excludes_below(step, path))
            for step in files.lineage(path)
        )

    def list_folder(
        self, folder: str, summary: RunSummary, unreadable: list[str], seen: set[str] | None = None
    ) -> Iterator[ListedFile]:
        """The photos and videos in a folder. Other files go into `summary`, unlistable paths into both.

        Args:
            seen: The real paths of the files that were named, or reached through links. Listings that share it give
                each file once.
        """

        def note(path: str, error: StorageError) -> None:
            unreadable.append(path)
            summary.add_problem("unlistable", path, str(error))

        root, skip, seen = folder.rstrip("/"), self.rules.skipper(folder), set() if seen is None else seen
        found: Iterable[tuple[FileInfo, str | None]]
        if files.is_remote(folder):
            found = zip(files.walk(folder, skip, note), itertools.repeat(None))
        else:
            found = disks.walk_with_targets(folder, skip, note)
        for (path, size, version), target in found:
            kind = kind_of(path, size)
            wanted = kind in PHOTO_SUFFIXES or (self.videos and kind in VIDEO_SUFFIXES)
            if (wanted or kind in VIDEO_SUFFIXES) and (target is None or self._admits(target, seen, summary)):
                yield ListedFile(root, path[len(root) + 1 :], size, version, wanted)
            if not wanted and kind not in _OWN_SUFFIXES:
                summary.passed_over[kind] += 1

    def list_named(self, summary: RunSummary, seen: set[str] | None = None) -> Iterator[ListedFile]:
        """The files named one by one. Those without a suffix are taken for photos."""
        seen = set() if seen is None else seen
        kinds = {path: kind_of(path, size) for path, size, _ in self.named}
        targets = {path: _target(path) for path, kind in kinds.items() if not kind or kind in _MEDIA}
        seen.update(path for path, target in targets.items() if target is None)
        for path, size, version in self.named:
            if path in targets:
                if (target := targets[path]) is None or self._admits(target, seen, summary):
                    root, _, name = path.rpartition("/")
                    yield ListedFile(root, name, size, version)
            elif kinds[path] not in _OWN_SUFFIXES and self.root_of(path) is None:
                summary.passed_over[kinds[path]] += 1

    def list_all(self, summary: RunSummary) -> list[ListedFile]:
        """The files to read, each once. What is passed over or cannot be listed goes into `summary`."""
        seen: set[str] = set()
        listed = list(self.list_named(summary, seen))
        for folder in sorted(self.folders):
            listed += self.list_folder(folder, summary, [], seen)
        return list({files.join(file.root, file.path): file for file in listed if file.wanted}.values())

    def _admits(self, target: str, seen: set[str], summary: RunSummary) -> bool:
        """Whether to list a file under a link's name: not if it has another name in this run, or is excluded."""
        if target in seen or (is_media(target) and self.root_of(target)) or self.excludes(target):
            summary.counts["linked"] += 1
            return False
        seen.add(target)
        return True


def _target(path: str) -> str | None:
    return os.path.realpath(path) if not files.is_remote(path) and Path(path).is_symlink() else None


def _normal(text: str) -> str:
    """macOS stores accents decomposed, and keyboards type them composed."""
    return unicodedata.normalize("NFC", text)
