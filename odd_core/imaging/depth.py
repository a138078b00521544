"""Pictures with more than 8 bits a sample, which rarely say what value is white."""

import io
import math

import cv2
import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from odd_core.errors import BrokenPhotoError

_USUAL_WHITES = (1, 2**8 - 1, 2**12 - 1, 2**16 - 1)
_SAMPLED_VALUES = 100_000
_HIGHLIGHTS = 6  # times the median; what is brighter in a high dynamic range picture is clipped
_SEPARATE_PLANES = 2
_RGB = 2


def to_8_bits(values: np.ndarray, is_float: bool) -> np.ndarray:
    """Integers get the smallest usual range that holds them. Floats that fill no usual range are stretched."""
    values = np.nan_to_num(values, posinf=0, neginf=0)
    black, white = _float_range(values) if is_float else (0.0, _usual_white(float(values.max())))
    gain = 255 / (white - black)
    return cv2.convertScaleAbs(values.clip(black, white, out=values), alpha=gain, beta=-black * gain)


def _usual_white(brightest: float) -> float:
    return next((white for white in _USUAL_WHITES if brightest <= white), brightest)


def _float_range(values: np.ndarray) -> tuple[float, float]:
    step = 1 + math.isqrt(values.size // _SAMPLED_VALUES)
    sample = values[::step, ::step]
    darkest, brightest = np.percentile(sample, (0.1, 99.9)).tolist()
    black, white = min(darkest, 0.0), _usual_white(brightest)
    if brightest <= black or (black == 0 and white / 4 <= brightest < white) or brightest in _USUAL_WHITES:
        return black, white
    median = float(np.median(sample[sample > black]))
    return black, min(brightest, black + _HIGHLIGHTS * (median - black))


class DeepTiff(TiffImagePlugin.TiffImageFile):
    """A TIFF of 32 or 64 bits a sample that Pillow has no mode for. Pillow reads its tags, and OpenCV its pixels."""

    def __init__(self, data: bytes) -> None:
        self._data, self._loaded_page = data, -1
        super().__init__(io.BytesIO(data))

    def _setup(self) -> None:
        try:
            super()._setup()
            self._is_deep = False
        except SyntaxError:
            tags = self.tag_v2
            if tags[ExifTags.Base.BitsPerSample][0] not in (32, 64) or (
                tags.get(ExifTags.Base.PlanarConfiguration) == _SEPARATE_PLANES
                and tags.get(ExifTags.Base.SamplesPerPixel, 1) > 1
            ):
                raise BrokenPhotoError(
                    "a TIFF with half floats, separate planes or other rare samples: save it as 16-bit RGB"
                ) from None
            has_alpha = any(tags.get(ExifTags.Base.ExtraSamples, ()))
            is_rgb = tags.get(ExifTags.Base.PhotometricInterpretation) == _RGB
            self._mode = "L" if not is_rgb else "RGBA" if has_alpha else "RGB"
            self._is_deep, self._loaded_page, self.tile = True, -1, []

    def load(self) -> "Image.core.PixelAccess | None":
        if self._is_deep and self._loaded_page != self.tell():
            self.im, self._loaded_page = Image.fromarray(self._pixels()).im, self.tell()
            self.getexif().pop(ExifTags.Base.Orientation, None)  # Like Pillow, OpenCV turns a TIFF as it loads it.
        return super().load()

    def _pixels(self) -> np.ndarray:
        data, page = np.frombuffer(self._data, np.uint8), self.tell()
        decoded, pages = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
        if not decoded:
            raise OSError("its samples cannot be decoded")
        values = np.atleast_3d(pages[0])
        is_float = values.dtype.kind == "f"
        values = values.astype(np.float32, copy=False)
        if self.mode == "L":
            return to_8_bits(values[..., 0], is_float)
        rgb = cv2.cvtColor(to_8_bits(values[..., :3], is_float), cv2.COLOR_BGR2RGB)
        return np.dstack([rgb, to_8_bits(values[..., 3], is_float=False)]) if self.mode == "RGBA" else rgb
