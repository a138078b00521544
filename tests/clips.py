"""Seeded video files for tests."""

import struct

import cv2
import numpy as np

from tests.pictures import texture

FPS = 10


def pan(seed, seconds, width=240, height=180):
    """The RGB frames of a camera that moves along a textured wall."""
    wall = texture(seed, width + 60 * seconds, height)
    return [wall[:, left : left + width] for left in range(0, 60 * seconds, 60 // FPS)]


def black(seconds, width=240, height=180):
    return [np.zeros((height, width, 3), np.uint8)] * (seconds * FPS)


def write_clip(path, frames, fps=FPS, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return str(path)


def hold_frame(path, number, frames):
    """Make one frame of an MP4 file last as long as `frames` do, as a screen recorder does while nothing moves."""
    data = bytearray(path.read_bytes())
    table = data.rindex(b"stts") - 4
    count, ticks = struct.unpack_from(">2I", data, table + 16)
    runs = struct.pack(">7I", 3, number, ticks, 1, frames * ticks, count - number - 1, ticks)
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        start = data.rindex(name) - 4
        struct.pack_into(">I", data, start, int.from_bytes(data[start : start + 4]) + 16)
    data[table + 12 : table + 24] = runs
    path.write_bytes(data.replace(b"edts", b"free"))  # The edit list would cut it to its former length.


def turn_clockwise(path):
    """Mark an MP4 file as a phone held upright does: by its track's matrix, leaving the frames as they are."""
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    path.write_bytes(data)
