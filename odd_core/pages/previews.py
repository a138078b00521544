"""Pictures of users' files for pages, and times in clips."""

from odd_core.errors import OddError
from odd_core.io import files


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


def clock(seconds: float) -> str:
    """For example "1:05"."""
    return "{}:{:02}".format(*divmod(round(seconds), 60))
