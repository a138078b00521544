"""Which files are photos, and how large they may be. Suffixes are in lower case."""

import re

from odd_core.errors import BrokenPhotoError
from odd_core.io import files
from odd_core.io.filesystem import StorageError

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif"}
    | {".heic", ".heif", ".hif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".3gp", ".wmv"}
    | {".ts", ".flv", ".vob", ".mod", ".ogv"}
)
REFERENCE_SUFFIXES = PHOTO_SUFFIXES | {".svg"}
_RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf"}
    | {".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
_OTHER_SUFFIXES = frozenset({".psd", ".xcf", ".jxl", ".jp2", ".svg", ".eps", ".exr", ".tga"})
# Every kind of picture and video, whether or not odd can read it.
PICTURE_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES | _RAW_SUFFIXES | _OTHER_SUFFIXES

MAX_PIXELS = 260_000_000  # above a 200 MP phone photo
MAX_BYTES = 512 * 2**20

# Suffixes that video shares with TypeScript, Go, Fortran and tracker music, and what only a video has near its start.
_NOT_TEXT, _MPEG_PACK = re.compile(rb"[\0\xff]"), re.compile(rb"\0\0\x01\xba")
_SHARED_SUFFIXES = {".ts": _NOT_TEXT, ".mts": _NOT_TEXT, ".mod": _MPEG_PACK}
_START_BYTES = 4096
_LARGEST_SOURCE_FILE = 16 * 2**20
_TRANSPORT_PACKET = 188
_VIDEO_SIGNATURE = re.compile(
    rb""".{4}ftyp(?!avi[fs]|hei[cxms]|hev[cx]|m[is]f1|crx)  # MP4, MOV and 3GP, but not the photos in such a box
    | \x1a\x45\xdf\xa3 | RIFF.{4}AVI | FLV\x01 | OggS | \x30\x26\xb2\x75  # Matroska, AVI, Flash, Ogg, Windows Media
    | \0\0\x01[\xba\xb3] | (?!GIF8)(G.{187}){4} | (.{4}G.{187}){4}  # MPEG program and transport streams""",
    re.VERBOSE | re.DOTALL,
)


def suffix(path: str) -> str:
    """In lower case, with its dot."""
    _, dot, extension = path.rpartition(".")
    return dot + extension.lower() if dot and "/" not in extension else ""


def is_media(path: str) -> bool:
    return suffix(path) in PHOTO_SUFFIXES or is_video(path)


def is_video(path: str) -> bool:
    return suffix(path) in VIDEO_SUFFIXES


def kind_of(path: str, size: int) -> str:
    """A file's suffix; but ".ts (no video)" and the like for a file that only shares its suffix with videos."""
    kind = suffix(path)
    if kind not in _SHARED_SUFFIXES or size > _LARGEST_SOURCE_FILE:
        return kind
    if size % _TRANSPORT_PACKET == 0 and size > 1000 * _TRANSPORT_PACKET:  # Spares downloading a stream's segments.
        return kind
    try:
        return kind if _SHARED_SUFFIXES[kind].search(files.view(path)[:_START_BYTES]) else f"{kind} (no video)"
    except StorageError:  # Reading it as a video will report this.
        return kind


def holds_video(data: bytes) -> bool:
    """Whether the bytes of a file without a name begin as a video's do."""
    return _VIDEO_SIGNATURE.match(data) is not None


def check_file_size(size: int) -> None:
    if size > MAX_BYTES:
        raise BrokenPhotoError(f"too large: {size >> 20:,} MiB, over {MAX_BYTES >> 20} MiB")
