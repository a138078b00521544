"""Every picture in a file: the pages of a TIFF, the frames of an animation, or just the one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from odd_core.errors import BrokenPhotoError
from odd_core.imaging.decode import Picture, damage_explained, decode_opened, decoding_lock, from_image, open_image

MAX_PICTURES = 10_000
MAX_TOTAL_PIXELS = 50 * 10**9  # 1,400 pages of A4 at 600 dpi

# The further pictures of a JPEG or a HEIC are previews, gain maps and the other eye's view.
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_PREVIEW_OR_MASK = 0b101  # in a TIFF's NewSubfileType
_SHORTEST_MS, _DEFAULT_MS = 10, 100  # As in browsers, a frame's delay of 10 ms or less counts as 100 ms.

LongSide = Callable[[int, int], int]
"""The long side to decode a picture to, given its width and height in either order."""


@dataclass(frozen=True)
class Subimage:
    picture: Picture
    page: int | None = None  # from 1, in a file of several
    times: tuple[float, float] | None = None  # in an animation: from and to, in seconds


def decode_all(data: bytes, long_side: LongSide) -> Iterator[Subimage]:
    """Decode one picture at a time, or raise BrokenPhotoError with the cause."""
    with damage_explained(), open_image(data) as image:
        if image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False):
            yield from _frames(image, long_side)
        elif isinstance(image, TiffImageFile) and len(pages := _page_positions(image)) > 1:
            for page, position in enumerate(pages, 1):
                yield Subimage(_decode_at(image, position, long_side, f"page {page}"), page=page)
        else:
            yield Subimage(decode_opened(data, image, long_side(*image.size)))


def _frames(image: Image.Image, long_side: LongSide) -> Iterator[Subimage]:
    count = getattr(image, "n_frames", 1)
    _check_amount(count, count * image.width * image.height)
    start = 0.0
    for position in range(count):
        picture = _decode_at(image, position, long_side, f"frame {position + 1}")
        stated = image.info.get("duration") or 0
        end = start + (stated if stated > _SHORTEST_MS else _DEFAULT_MS)
        yield Subimage(picture, times=(round(start / 1000, 3), round(end / 1000, 3)))
        start = end


def _page_positions(image: TiffImageFile) -> list[int]:
    """Which of a TIFF's images are pages. Leaves the file at the first."""
    pages, pixels = [0], image.width * image.height
    for position in range(1, MAX_PICTURES + 1):
        with damage_explained(f"page {len(pages) + 1}: "):
            try:
                image.seek(position)
            except EOFError:
                break
            except (SyntaxError, BrokenPhotoError):  # Pillow has no mode for a mask, but has read its tags.
                if _is_page(image):
                    raise
        if _is_page(image):
            pages.append(position)
            pixels += image.width * image.height
        _check_amount(position + 1, pixels)
    image.seek(0)
    return pages


def _is_page(image: TiffImageFile) -> bool:
    return not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK


def _check_amount(pictures: int, pixels: int) -> None:
    if pictures > MAX_PICTURES or pixels > MAX_TOTAL_PIXELS:
        raise BrokenPhotoError(
            f"more than the limit of {MAX_PICTURES:,} pages or frames, or {MAX_TOTAL_PIXELS // 10**9} gigapixels in all"
        )


def _decode_at(image: Image.Image, position: int, long_side: LongSide, name: str) -> Picture:
    with damage_explained(f"{name}: "):
        image.seek(position)
        with decoding_lock(image.width * image.height):
            return from_image(image, long_side(*image.size))
