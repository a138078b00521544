"""Files on local and mounted disks."""

import mmap
import os
import secrets
import shutil
import stat
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from odd_core.io.filesystem import FileInfo, MissingFileError, StorageError

UNFINISHED_PREFIX = ".odd-unfinished-"
ABANDONED_AFTER_SECONDS = 24 * 3600
MAPPED_FROM_BYTES = 1 << 20  # Each mapping holds a file descriptor, and small files can be thousands.


class Disks:
    def absolute(self, path: str) -> str:
        # A link to a file keeps its own name, as it does when found in a folder.
        given = Path(path)
        with _explained(path):
            if given.is_file():
                return str(Path(os.path.realpath(given.parent), given.name))
            return os.path.realpath(given)

    def stat(self, path: str) -> FileInfo | None:
        with suppress(MissingFileError), _explained(path):
            return _file_info(path, Path(path).stat())
        return None

    def read(self, path: str) -> bytes:
        with _explained(path), open(path, "rb", buffering=0) as file:  # noqa: PTH123 (once a photo)
            return file.readall()

    def view(self, path: str) -> memoryview:
        with _explained(path), Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size < MAPPED_FROM_BYTES:
                return memoryview(file.read())
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    @contextmanager
    def local_copy(self, path: str) -> Iterator[str]:
        with _explained(path):
            Path(path).open("rb").close()
        yield path

    def write(self, path: str, data: bytes, durable: bool) -> None:
        with self.create(path, durable) as file:
            file.write(data)

    def write_new(self, path: str, data: bytes) -> None:
        try:
            with open(path, "xb") as file:  # noqa: PTH123 (once a photo)
                file.write(data)
        except OSError:  # Mostly for want of its folder. Any other cause will be explained.
            self.write(path, data, durable=False)

    @contextmanager
    def create(self, path: str, durable: bool = True) -> Iterator[BinaryIO]:
        with _explained(path):
            target = Path(path)
            replacing = target.exists()
            if replacing and not target.is_file():  # A pipe or a device, such as /dev/stdout, must stay one.
                with target.open("wb") as file:
                    yield file
                return
            if target.is_symlink():
                target = target.resolve()
            unfinished = target.with_name(UNFINISHED_PREFIX + secrets.token_hex(8))
            if not target.parent.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with unfinished.open("xb") as file:
                    if replacing:  # First, so that the new contents are never more readable than the old.
                        _copy_access(target, unfinished)
                    yield file
                    if durable and not file.closed:
                        file.flush()
                        os.fsync(file.fileno())
                unfinished.replace(target)
            except BaseException:
                unfinished.unlink(missing_ok=True)
                raise
            if durable:
                _sync_folder(target.parent)

    def delete(self, path: str) -> None:
        with _explained(path):
            Path(path).unlink()

    def walk(
        self, folder: str, skip: Callable[[str], bool], on_unreadable: Callable[[str, StorageError], None]
    ) -> Iterator[FileInfo]:
        return (file for file, _ in walk_with_targets(folder, skip, on_unreadable))


def walk_with_targets(
    folder: str, skip: Callable[[str], bool], on_unreadable: Callable[[str, StorageError], None]
) -> Iterator[tuple[FileInfo, str | None]]:
    """The files of `files.walk`, each with its real path if a link led to it.

    Each folder is listed once: under its own name if it has one here, else under the first link that reaches it.
    A link back to a folder above itself is not followed.
    """
    top = os.path.realpath(folder)
    entered: set[str] = set()
    waiting = deque([_Folder(folder, "", top, linked=False)])  # Taken from the right; links wait on the left.
    while waiting:
        current = waiting.pop()
        if current.real in entered:
            continue
        entered.add(current.real)
        try:
            with os.scandir(current.path) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            if current.path == folder:
                raise _explain(folder, error) from error
            if not isinstance(error, FileNotFoundError):
                on_unreadable(current.path, _explain(current.path, error))
            continue
        inside = os.path.join(current.real, "")  # noqa: PTH118 (keeps the separator)
        for entry in entries:
            if skip(current.prefix + entry.name):
                continue
            is_link = entry.is_symlink()
            try:
                status = entry.stat()
            except OSError as error:
                # A dangling link may lead to a disk that is not mounted; anything else missing was just deleted.
                if is_link or not isinstance(error, FileNotFoundError):
                    on_unreadable(entry.path, _explain(entry.path, error))
                continue
            real = os.path.realpath(entry.path) if is_link else inside + entry.name
            linked = is_link or current.linked
            if info := _file_info(entry.path, status):
                yield info, real if linked else None
            elif stat.S_ISDIR(status.st_mode):
                below = _Folder(entry.path, f"{current.prefix}{entry.name}/", real, linked)
                if not is_link:
                    waiting.append(below)
                elif not any(Path(start).is_relative_to(real) for start in (top, current.real)):
                    waiting.appendleft(below)


class _Folder(NamedTuple):
    path: str
    prefix: str
    """What the relative paths of its entries start with."""
    real: str
    linked: bool


def change_owner(path: str | Path, user: int = -1, group: int = -1) -> bool:
    """Whether this user, this disk and this system allowed it. -1 leaves the user or the group as it is."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, user, group)
            return True
    return False


def sweep(folder: str) -> None:
    """Delete what writers that were killed left in a local folder."""
    for unfinished in Path(folder).glob(UNFINISHED_PREFIX + "*"):
        with suppress(OSError):
            if time.time() - unfinished.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                unfinished.unlink()


def _file_info(path: str, status: os.stat_result) -> FileInfo | None:
    if not stat.S_ISREG(status.st_mode):
        return None
    # Editors and uploaders put the modification time back, but cannot do that to the change time.
    return FileInfo(path, status.st_size, f"{status.st_size}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}")


def _copy_access(source: Path, target: Path) -> None:
    """Keep a replaced file its owner's, as far as this user and this disk allow."""
    with suppress(OSError):
        shutil.copymode(source, target)
        status = source.stat()
        change_owner(target, group=status.st_gid)  # Any member of the group may; only root can give a file away.
        change_owner(target, user=status.st_uid)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _explain(path: str, error: OSError) -> StorageError:
    if isinstance(error, FileNotFoundError):
        return MissingFileError(f"{path}: no such file or folder")
    return StorageError(f"{path}: {(error.strerror or str(error)).lower()}")


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _explain(path, error) from error
