"""Local copies of files in a bucket, so that each version is downloaded once."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from odd_core.io import files
from odd_core.io.filesystem import FileInfo, StorageError
from odd_core.io.parallel import parallel_map

UNUSED_SECONDS = 30 * 86_400
_DOWNLOADS_AT_ONCE = 8


def cached_view(name: str, listed: Iterable[FileInfo]) -> files.View:
    """Keep copies of some files in the user's cache folder, and return a `files.view` that reads those.

    They replace the copies that were last kept under `name`. Whatever cannot be kept is read from its source.
    """
    root = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "odd", "downloads")  # noqa: PTH111
    folder = root / _digest(name)
    copies = {file.path: str(folder / _digest(file)) for file in listed}

    def download(path: str) -> None:
        if not files.exists(copies[path]):
            files.write(copies[path], files.read(path))

    def view(path: str) -> memoryview:
        with suppress(KeyError, StorageError):
            return files.view(copies[path])
        return files.view(path)

    with suppress(OSError, StorageError):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)  # The bucket may be closed to other accounts.
        folder.mkdir(exist_ok=True)
        os.utime(folder)
        for other in root.iterdir():
            if other.stat().st_mtime < time.time() - UNUSED_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
        for outdated in {file.path for file in files.contents(str(folder))} - set(copies.values()):
            files.delete(outdated)
        list(parallel_map(download, copies, _DOWNLOADS_AT_ONCE))
    return view


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
