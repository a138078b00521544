"""The forms in which the Python API takes a picture."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

import numpy as np
from PIL import Image

from odd_core.errors import OddError
from odd_core.imaging.decode import Picture, damage_explained, decode, from_array, from_image
from odd_core.imaging.kinds import check_file_size
from odd_core.imaging.sequences import LongSide, Subimage, decode_all
from odd_core.io import files

PictureSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray
"""A path or URL, a file's bytes, a file open for binary reading, a Pillow image, or a uint8 grey, RGB or RGBA array."""


def read_picture(source: PictureSource, long_side: int) -> Picture:
    """The picture, upright and `long_side` pixels long at most. Errors name the file."""
    return picture_loader(source)(long_side)


def read_all(source: PictureSource, long_side: LongSide) -> Iterator[Subimage]:
    """Every page or frame of a file, one at a time. A Pillow image gives its current one. Errors name the file."""
    if isinstance(source, np.ndarray):
        height, width = (*source.shape, 1, 1)[:2]  # `from_array` refuses a bad shape
        yield Subimage(from_array(source, long_side(width, height)))
    elif isinstance(source, Image.Image):
        yield Subimage(from_image(source, long_side(*source.size)))
    else:
        data, where = _read(source)
        with damage_explained(where):
            yield from decode_all(data, long_side)


def picture_loader(source: PictureSource) -> Callable[[int], Picture]:
    """Read a source once, and return a function that decodes it to a given long side."""
    if isinstance(source, np.ndarray):
        return partial(from_array, source)
    if isinstance(source, Image.Image):
        return partial(from_image, source)
    data, where = _read(source)
    return damage_explained(where)(partial(decode, data))


def _read(source: str | os.PathLike[str] | bytes | IO[bytes]) -> tuple[bytes, str]:
    """A file's bytes, and what errors about them begin with."""
    if isinstance(source, bytes):
        return source, ""
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        if info := files.stat(path):
            with damage_explained(f"{path}: "):
                check_file_size(info.size)
        return files.read(path), f"{path}: "
    if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
        raise OddError(f"a picture is a path, bytes, a binary file, a Pillow image or an array, not {source!r:.60}")
    return source.read(), f"{getattr(source, 'name', 'the open file')}: "
