"""Files on local and mounted disks."""

import mmap
import os
import secrets
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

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
                    yield file
                    if durable and not file.closed:
                        file.flush()
                        os.fsync(file.fileno())
                if replacing:
                    _copy_access(target, unfinished)
                unfinished.replace(target)
            except BaseException:
                unfinished.unlink(missing_ok=True)
                raise
            if durable:
                _sync_folder(target.parent)

    def append(self, path: str, data: bytes) -> None:
        with _explained(path):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with Path(path).open("ab") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())

    def delete(self, path: str) -> None:
        with _explained(path):
            Path(path).unlink()

    def walk(
        self, folder: str, skip: Callable[[str], bool], on_unreadable: Callable[[str, StorageError], None]
    ) -> Iterator[FileInfo]:
        followed = [Path(os.path.realpath(folder))]
        waiting = [(folder, "")]
        while waiting:
            current, prefix = waiting.pop()
            try:
                with os.scandir(current) as scan:
                    entries = sorted(scan, key=lambda entry: entry.name)
            except OSError as error:
                if current == folder:
                    raise _explain(folder, error) from error
                if not isinstance(error, FileNotFoundError):
                    on_unreadable(current, _explain(current, error))
                continue
            for entry in entries:
                if skip(prefix + entry.name):
                    continue
                try:
                    status = entry.stat()
                except OSError as error:
                    # A dangling link may lead to a disk that is not mounted; anything else missing was just deleted.
                    if entry.is_symlink() or not isinstance(error, FileNotFoundError):
                        on_unreadable(entry.path, _explain(entry.path, error))
                    continue
                if info := _file_info(entry.path, status):
                    yield info
                elif stat.S_ISDIR(status.st_mode) and (not entry.is_symlink() or _follow(entry.path, followed)):
                    waiting.append((entry.path, f"{prefix}{entry.name}/"))


def sweep(folder: str) -> None:
    """Delete what writers that were killed left in a local folder."""
    for unfinished in Path(folder).glob(UNFINISHED_PREFIX + "*"):
        with suppress(OSError):
            if time.time() - unfinished.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                unfinished.unlink()


def _follow(link: str, followed: list[Path]) -> bool:
    """Follow a link to a folder unless that would loop or list files twice."""
    target = Path(link).resolve()
    if any(target.is_relative_to(seen) or seen.is_relative_to(target) for seen in followed):
        return False
    followed.append(target)
    return True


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
        os.chown(target, -1, status.st_gid)  # Any member of the group may; only root can give a file away.
        os.chown(target, status.st_uid, -1)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Not every file system can.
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
