"""Reads the photo, page or video frame behind a row, for pictures that are sharper than its thumbnail."""

import hashlib
import math
from functools import lru_cache

from odd_core.errors import OddError
from odd_core.formats.image_data import picture_hash
from odd_core.geometry.boxes import Box
from odd_core.imaging.decode import Picture
from odd_core.imaging.frames import read_frame
from odd_core.io import files
from odd_core.io.filesystem import FileInfo
from odd_core.storage.results import Row

MAX_DECODED_SIDE = 8192


def read_examined(row: Row, frame: float | None, long_side: int) -> Picture:
    """`read_frame`, if the file still shows what was examined. The outlines would fit no other picture."""
    if not (file := files.stat(row.photo)):
        raise OddError(f"{row.photo}: is gone")
    content_hash, pixels_hash = _hashes(file)
    if content_hash == row.content_hash or pixels_hash == row.picture_hash:
        picture = read_frame(row.photo, frame, long_side)
        if content_hash == row.content_hash or picture.orientation == row.orientation:
            return picture
    raise OddError(f"{row.photo}: has changed since odd examined it")


@lru_cache(maxsize=4096)
def _hashes(file: FileInfo) -> tuple[str, str]:
    data = files.view(file.path)
    return hashlib.sha256(data).hexdigest(), picture_hash(data)


def side_to_decode(row: Row, region: Box, side: int) -> int:
    """The photo's long side at which a region is `side` pixels long. A power of two, so that regions share it."""
    whole = max(row.width or 1, row.height or 1)
    needed = min(whole * side / max(region[2:]), whole, MAX_DECODED_SIDE)
    return 2 ** math.ceil(math.log2(needed))
