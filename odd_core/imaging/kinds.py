"""Which files are photos, and how large they may be. Suffixes are in lower case."""

from odd_core.errors import BrokenPhotoError

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif"}
    | {".heic", ".heif", ".hif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".3gp", ".wmv"}
)
_RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf"}
    | {".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
_OTHER_SUFFIXES = frozenset({".psd", ".xcf", ".jxl", ".jp2", ".svg", ".eps", ".exr", ".tga"})
# Every kind of picture and video, whether or not odd can read it.
PICTURE_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES | _RAW_SUFFIXES | _OTHER_SUFFIXES

MAX_PIXELS = 260_000_000  # above a 200 MP phone photo
MAX_BYTES = 512 * 2**20


def suffix(path: str) -> str:
    """In lower case, with its dot."""
    _, dot, extension = path.rpartition(".")
    return dot + extension.lower() if dot and "/" not in extension else ""


def is_media(path: str) -> bool:
    return suffix(path) in PHOTO_SUFFIXES or is_video(path)


def is_video(path: str) -> bool:
    return suffix(path) in VIDEO_SUFFIXES


def check_file_size(size: int) -> None:
    if size > MAX_BYTES:
        raise BrokenPhotoError(f"too large: {size >> 20:,} MiB, over {MAX_BYTES >> 20} MiB")
