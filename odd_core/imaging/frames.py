"""One picture of any file, and parts of it as JPEG files, which any browser shows."""

from collections.abc import Sequence

import numpy as np

from odd_core.errors import OddError
from odd_core.imaging.decode import Picture
from odd_core.imaging.drawing import thumbnail
from odd_core.imaging.kinds import is_video
from odd_core.imaging.sources import read_all
from odd_core.imaging.video import Video
from odd_core.io import files


def read_frame(path: str, frame: float | None, long_side: int) -> Picture:
    """A photo; or the page with the number `frame`; or what a video or an animation shows at that second."""
    if is_video(path):
        with files.local_copy(path) as local_path, Video(local_path) as video:
            return video.frame_at(frame or 0, long_side)
    for subimage in read_all(path, lambda *_: long_side):
        if frame is None or subimage.page == frame or (subimage.times and frame < subimage.times[1]):
            return subimage.picture
    raise OddError(f"{path}: has no page or moment {frame:g}")


def cut(picture: Picture, region: Sequence[float], long_side: int) -> bytes:
    """A JPEG of x, y, width and height in full-size pixels. What reaches past the picture, a small page, is white."""
    scale = max(picture.gray.shape) / max(picture.width, picture.height)
    left, top, width, height = (round(value * scale) for value in region)
    canvas = np.full((max(height, 1), max(width, 1), 3), 255, np.uint8)
    inside = picture.rgb[top : top + len(canvas), left : left + canvas.shape[1]]
    canvas[: inside.shape[0], : inside.shape[1]] = inside
    return thumbnail(canvas, long_side)
