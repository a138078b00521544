"""From a file's bytes, in any format, orientation and colour mode, to upright 8-bit pixels."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial

import cv2
import numpy as np
import simplejpeg
from PIL import Image, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from odd_core.errors import BrokenPhotoError, OddError
from odd_core.imaging.depth import DeepTiff, to_8_bits
from odd_core.imaging.kinds import MAX_PIXELS
from odd_core.imaging.metadata import Metadata, applied_orientation, read_metadata
from odd_core.imaging.resizing import shrink
from odd_core.imaging.svg import is_svg, render_svg

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_LARGE_PIXELS = 24_000_000
_large_decode = threading.Lock()
_BAND_PIXELS = 4_000_000  # a large picture is converted in bands of this size, and never copied whole
_PNG_TEXT_BYTES = 128 * 2**20
_JPEG_END = b"\xff\xd9"
_JPEG_SLACK = 0.95  # a JPEG may come out this much smaller than asked, if that lets it decode at half the size
# For each EXIF orientation: whether to transpose, then OpenCV's flip code.
_UPRIGHT = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}

# Pillow's own limit, which is a global, would refuse a 200 MP photo. `decode` applies MAX_PIXELS instead.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Its limit on a PNG's text, of 1 MB, would refuse the edit histories that Photoshop leaves in XMP.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, _PNG_TEXT_BYTES)
PngImagePlugin.MAX_TEXT_MEMORY = max(PngImagePlugin.MAX_TEXT_MEMORY, _PNG_TEXT_BYTES)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module=r"PIL\.(TiffImagePlugin|JpegImagePlugin)")  # about EXIF, not pixels


@dataclass(frozen=True)
class Picture:
    """An upright picture at a working size. `width` and `height` are its full size as displayed."""

    rgb: np.ndarray  # uint8 (h, w, 3), on a plain background where the file is transparent
    gray: np.ndarray  # uint8 (h, w)
    alpha: np.ndarray | None  # uint8 (h, w), if anything is transparent
    width: int
    height: int
    orientation: int = 1
    taken: str | None = None
    position: tuple[float, float] | None = None  # latitude, longitude
    at_size: "Callable[[int], Picture] | None" = field(default=None, repr=False)  # decodes it anew, to a long side


def decode(data: bytes, long_side: int) -> Picture:
    """Decode a photo, or a file's first page or frame, to `long_side` pixels at most. Raises BrokenPhotoError."""
    with damage_explained(), open_image(data) as image:
        return decode_opened(data, image, long_side)


def decode_opened(data: bytes, image: Image.Image, long_side: int) -> Picture:
    """`decode`, given what `open_image` made of `data`. Closes the image."""
    with damage_explained():
        width, height = _checked_size(image)
        applied = applied_orientation(image)
        scale = _JPEG_SLACK * long_side / max(width, height)
        is_jpeg = image.draft(None, (max(1, int(width * scale)), max(1, int(height * scale)))) is not None
        # A progressive JPEG is held whole, however small it comes out.
        held = image.width * image.height if is_jpeg and not image.info.get("progressive") else width * height
        with decoding_lock(held):
            own = _jpeg_pixels if is_jpeg else _webp_pixels if image.format == "WEBP" else None
            pixels = own(data, image, long_side) if own else _pixels(image, long_side)
            metadata = read_metadata(image)
            if not is_jpeg:
                width, height = image.size  # Pillow turns a TIFF upright as it loads it
            image.close()
    picture = _picture(pixels, width, height, metadata)
    return replace(picture, orientation=applied or metadata.orientation, at_size=partial(decode, data))


def decoding_lock(pixels: int) -> AbstractContextManager[object]:
    """Large pictures are decoded one at a time, so that memory does not grow with the workers."""
    return _large_decode if pixels > _LARGE_PIXELS else nullcontext()


def from_image(image: Image.Image, long_side: int) -> Picture:
    """Take a Pillow image in any mode, turned as its EXIF says. The image stays as it is."""
    with damage_explained():
        _checked_size(image)
        pixels = _pixels(image, long_side)
    return _picture(pixels, *image.size, read_metadata(image))


def from_array(pixels: np.ndarray, long_side: int) -> Picture:
    """Take a uint8 array of shape (h, w), (h, w, 3) in RGB order, or (h, w, 4)."""
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
        raise OddError(
            f"a picture must be uint8 of shape (h, w), (h, w, 3) or (h, w, 4), not {pixels.dtype} {pixels.shape}"
        )
    height, width = pixels.shape[:2]
    premultiplied = np.ascontiguousarray(pixels)
    if pixels.shape[2:] == (4,):
        premultiplied = cv2.cvtColor(premultiplied, cv2.COLOR_RGBA2mRGBA)
    return replace(
        _picture(shrink(premultiplied, long_side), width, height, Metadata()), at_size=partial(from_array, pixels)
    )


def open_image(data: bytes) -> Image.Image:
    """Read the header alone. An SVG is rendered."""
    if not data:
        raise BrokenPhotoError("the file is empty")
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if data[4:8] == b"ftyp" and data[8:12] in _HEIC_BRANDS:
            _register_heic()
            return Image.open(io.BytesIO(data), formats=["HEIF"])
        if data.startswith(tuple(TiffImagePlugin.PREFIXES)):
            with damage_explained():
                return DeepTiff(data)
        if is_svg(data):
            with damage_explained():
                return open_image(render_svg(data))
        raise BrokenPhotoError("not a JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or HEIC picture") from None


def _checked_size(image: Image.Image) -> tuple[int, int]:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image.size


@contextmanager
def damage_explained(where: str = "") -> Iterator[None]:
    """Turn what decoders raise into a BrokenPhotoError, whose message begins with `where`."""
    try:
        yield
    except Image.DecompressionBombError:
        raise BrokenPhotoError(f"{where}larger than the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except BrokenPhotoError as error:
        raise BrokenPhotoError(f"{where}{error}") from error.__cause__
    except (OddError, MemoryError, ImportError):
        raise
    except Exception as error:  # decoders raise all kinds of things on damaged data
        raise BrokenPhotoError(f"{where}damaged or truncated: {' '.join(str(error).split())}") from error


@cache
def _register_heic() -> None:
    try:
        import pillow_heif
    except ImportError:
        # Not a BrokenPhotoError: the file is worth another try once the decoder is there.
        raise OddError("HEIC needs the `heic` extra: pip install pillow-heif") from None
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _jpeg_pixels(data: bytes, image: Image.Image, long_side: int) -> np.ndarray:
    """simplejpeg is several times quicker than Pillow and leaves the GIL alone; what it rejects goes to Pillow."""
    if image.mode != "CMYK":
        with suppress(ValueError):
            pixels = simplejpeg.decode_jpeg(data, fastupsample=True, min_width=image.width, min_height=image.height)
            return shrink(pixels, long_side)
    try:
        return _pixels(image, long_side)
    except OSError:
        if not _lacks_only_end_marker(data, image):
            raise
    with open_image(data + _JPEG_END) as mended:
        mended.draft(None, image.size)
        return _pixels(mended, long_side)


def _lacks_only_end_marker(data: bytes, image: Image.Image) -> bool:
    """Once an EOI marker is added, Pillow fills a truncated scan with grey, whereas simplejpeg raises an error."""
    try:
        simplejpeg.decode_jpeg(data + _JPEG_END, "CMYK" if image.mode == "CMYK" else "GRAY", min_width=1, min_height=1)
    except ValueError:
        return False
    return True


def _webp_pixels(data: bytes, image: Image.Image, long_side: int) -> np.ndarray:
    """Pillow holds four copies of a WebP, and OpenCV one. What OpenCV rejects goes to Pillow."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        return _pixels(image, long_side)
    if pixels.shape[2] == 3:
        return cv2.cvtColor(shrink(pixels, long_side), cv2.COLOR_BGR2RGB)
    return cv2.cvtColor(shrink(cv2.cvtColor(pixels, cv2.COLOR_RGBA2mRGBA, pixels), long_side), cv2.COLOR_BGRA2RGBA)


def _pixels(image: Image.Image, long_side: int) -> np.ndarray:
    """Grey, RGB or premultiplied RGBA pixels, `long_side` at most."""
    image.load()
    width, height = image.size
    factor = max(1, max(width, height) // long_side)
    rows = max(1, _BAND_PIXELS // width // factor) * factor
    deep = image.mode.startswith(("I", "F"))
    mode = "F" if deep else "RGBa" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"

    def band(top: int) -> np.ndarray:
        part = image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        for step in ("RGBA", mode) if mode == "RGBa" else (mode,):
            part = part if part.mode == step else part.convert(step)
        return np.asarray(part.reduce(factor) if factor > 1 else part)

    pixels = shrink(np.concatenate([band(top) for top in range(0, height, rows)]), long_side)
    return to_8_bits(pixels, is_float=image.mode == "F") if deep else pixels


def _picture(pixels: np.ndarray, width: int, height: int, metadata: Metadata) -> Picture:
    transpose, flip = _UPRIGHT.get(metadata.orientation, (False, None))
    if transpose:
        pixels, width, height = cv2.transpose(pixels), height, width
    if flip is not None:
        pixels = cv2.flip(pixels, flip)
    if pixels.ndim == 2:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    rgb, alpha = _flatten(pixels) if pixels.shape[2] == 4 else (pixels, None)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return Picture(rgb, gray, alpha, width, height, metadata.orientation, metadata.taken, metadata.position)


def _flatten(premultiplied: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Lay the picture on white, or on black if it is itself nearly white."""
    rgb, alpha = np.ascontiguousarray(premultiplied[..., :3]), np.ascontiguousarray(premultiplied[..., 3])
    if alpha.min() == 255:
        return rgb, None
    if rgb.mean() < 0.8 * alpha.mean():
        rgb = cv2.add(rgb, cv2.cvtColor(255 - alpha, cv2.COLOR_GRAY2RGB))
    return rgb, alpha
