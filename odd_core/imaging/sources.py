"""The forms in which the Python API takes a picture."""

import os
from collections.abc import Callable
from functools import partial
from typing import IO, TypeVar

import numpy as np
from PIL import Image

from odd_core.errors import BrokenPhotoError, OddError
from odd_core.imaging.decode import Picture, decode, from_array, from_image
from odd_core.imaging.kinds import check_file_size
from odd_core.io import files

T = TypeVar("T")

PictureSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray
"""A path or URL, a file's bytes, a file open for binary reading, a Pillow image, or a uint8 grey, RGB or RGBA array."""


def read_picture(source: PictureSource, long_side: int) -> Picture:
    """The picture, upright and `long_side` pixels long at most. Errors name the file."""
    return picture_loader(source)(long_side)


def picture_loader(source: PictureSource) -> Callable[[int], Picture]:
    """Read a source once, and return a function that decodes it to a given long side."""
    if isinstance(source, np.ndarray):
        return partial(from_array, source)
    if isinstance(source, Image.Image):
        return partial(from_image, source)
    if isinstance(source, bytes):
        return partial(decode, source)
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        if info := files.stat(path):
            _named(path, check_file_size, info.size)
        return partial(_named, path, decode, files.read(path))
    if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
        raise OddError(f"a picture is a path, bytes, a binary file, a Pillow image or an array, not {source!r:.60}")
    return partial(_named, getattr(source, "name", "the open file"), decode, source.read())


def _named(name: str, function: Callable[..., T], *arguments: object) -> T:
    try:
        return function(*arguments)
    except BrokenPhotoError as error:
        raise BrokenPhotoError(f"{name}: {error}") from error
