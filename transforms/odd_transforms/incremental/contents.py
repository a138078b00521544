"""Where the bytes of a file to be processed come from."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

from odd_core.imaging.kinds import holds_video, is_video
from odd_core.io import files


@dataclass(frozen=True)
class Contents:
    """A photo is `read` whole, and a video is given to its decoder as a `local_copy`."""

    is_video: bool
    is_remote: bool
    read: Callable[[], bytes]
    local_copy: Callable[[], AbstractContextManager[str]]

    @classmethod
    def at(cls, path: str) -> Self:
        return cls(is_video(path), files.is_remote(path), partial(files.read, path), partial(files.local_copy, path))

    @classmethod
    def in_memory(cls, data: bytes) -> Self:
        return cls(holds_video(data), False, lambda: data, partial(_saved, partial(io.BytesIO, data)))

    @classmethod
    def streamed(cls, path: str, open_file: Callable[[], IO[bytes]]) -> Self:
        """A remote file that is opened by other means than odd's own."""
        return cls(is_video(path), True, partial(_read, open_file), partial(_saved, open_file))


def _read(open_file: Callable[[], IO[bytes]]) -> bytes:
    with open_file() as file:
        return file.read()


@contextmanager
def _saved(open_file: Callable[[], IO[bytes]]) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="odd-") as folder:
        path = Path(folder, "video")
        with open_file() as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        yield str(path)
