"""How pages show users' files: pictures, links, and times in clips."""

from pathlib import Path

from odd_core.errors import OddError
from odd_core.io import files

PREVIEWS_AT_ONCE = 4


def preview(path: str, size: int, long_side: int, time: float | None = None) -> bytes | None:
    """A JPEG of a photo, or of a clip at `time`. None if the file has gone, or no longer has `size` bytes."""
    from odd_core.imaging.drawing import thumbnail
    from odd_core.imaging.frames import read_frame

    try:
        if not (info := files.stat(path)) or info.size != size:
            return None
        return thumbnail(read_frame(path, time, long_side).rgb, long_side)
    except OddError:
        return None


def address(path: str) -> str | None:
    """A link to a file. A browser cannot open one in a bucket."""
    return None if files.is_remote(path) else Path(path).absolute().as_uri()


def clock(seconds: float) -> str:
    """For example "1:05"."""
    return "{}:{:02}".format(*divmod(int(seconds), 60))
