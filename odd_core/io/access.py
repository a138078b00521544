"""Keeps what odd derives from photos from the accounts that cannot read those photos.

It goes by the modes and groups of files and of the folders above them. Access is only ever taken away, so a umask or a
stricter mode that the user has set stands. In a bucket, the bucket's own policy decides.
"""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from odd_core.io import disks, files


@dataclass(frozen=True)
class Readers:
    """The accounts beside its owner that may read a file: all, those of one group, or none."""

    everyone: bool = False
    group: int | None = None

    def __and__(self, other: "Readers") -> "Readers":
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return self if self == other else OWNER


EVERYONE, OWNER = Readers(everyone=True), Readers()


class AccessLimits:
    """For one of odd's files or folders. It remembers the modes of folders, so make one for each task."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._folders: dict[str, Readers] = {}

    def readers(self, sources: Iterable[str]) -> Readers:
        """Who may read all of some files, or enter some folders. One that cannot be reached now sets no limit."""
        readers = EVERYONE
        if not files.is_remote(self._folder):
            for source in sources:
                with suppress(OSError):
                    # It took this account's credentials to read what is in a bucket.
                    readers &= OWNER if files.is_remote(source) else self._local_readers(source)
                if readers == OWNER:
                    break
        return readers

    def _local_readers(self, path: str) -> Readers:
        if path in self._folders:
            return self._folders[path]
        status, parent = os.lstat(path), os.path.dirname(path)  # noqa: PTH120 (once a photo)
        if stat.S_ISLNK(status.st_mode):
            return self._local_readers(os.path.realpath(path, strict=True))
        if not stat.S_ISDIR(status.st_mode):
            return _permitted(status, stat.S_IROTH) & self._local_readers(parent)
        # A folder above both guards odd's files as it does the photos.
        shared = parent == path or files.is_within(self._real_folder, path)
        readers = EVERYONE if shared else _permitted(status, stat.S_IXOTH) & self._local_readers(parent)
        return self._folders.setdefault(path, readers)

    @cached_property
    def _real_folder(self) -> str:
        return files.absolute(self._folder)


def write(path: str, data: bytes, readers: Readers, durable: bool = True) -> None:
    """Like `files.write`, for a file that only `readers` may read from its first byte on."""
    if readers.everyone:
        files.write(path, data, durable)
        return
    path = files.absolute(path)
    with disks.Disks().create(path, durable) as file:
        restrict(file.name, readers)
        file.write(data)


def write_showing(path: str, data: bytes, photos: Iterable[str]) -> None:
    """Write a page or a figure that shows some photos, given by absolute paths, for those who may read them all."""
    write(path, data, AccessLimits(path).readers(photos))


def restrict(path: str, readers: Readers) -> None:
    """Close a local file to all but `readers`, as far as this user and this disk allow."""
    if readers.everyone:
        return
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116 (once a photo)
        if not stat.S_ISREG(status.st_mode):  # A device, such as /dev/null, is everyone's.
            return
        in_group = readers.group is not None and (
            status.st_gid == readers.group or disks.change_owner(path, group=readers.group)
        )
        closed = stat.S_IRWXO if in_group else stat.S_IRWXO | stat.S_IRWXG
        if status.st_mode & closed:
            os.chmod(path, stat.S_IMODE(status.st_mode) & ~closed)  # noqa: PTH101 (once a photo)


def _permitted(status: os.stat_result, others_bit: int) -> Readers:
    group_bit = others_bit << 3
    if not status.st_mode & group_bit:
        return OWNER
    return EVERYONE if status.st_mode & others_bit else Readers(group=status.st_gid)
