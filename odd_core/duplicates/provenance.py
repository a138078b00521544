"""What a file's header says of where it came from."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image

from odd_core.errors import BrokenPhotoError
from odd_core.imaging.decode import open_image

_EDITORS = re.compile("adobe|affinity|darktable|gimp|lightroom|magick|paint|photo|picasa|pixelmator|snapseed", re.I)
_SETTINGS = "ExposureTime", "FNumber", "ISOSpeedRatings", "FocalLength"
SAME_SETTING = 0.08  # Converters round these values, and a third of a stop changes an f-number by 11%.


@dataclass(frozen=True)
class Header:
    format: str
    pages: int
    has_palette: bool
    steps: np.ndarray | None
    """A JPEG's quantisation table for brightness, (8, 8)."""
    camera_signs: int
    """How many marks of a camera's own file it has; 0 without a camera's EXIF."""
    settings: dict[str, float]
    """Those of the exposure that the EXIF states."""

    def contradicts(self, other: "Header") -> bool:
        """Whether the two cannot be one picture. A bracket's frames may bear one time, but not one exposure."""
        stated = self.settings.keys() & other.settings.keys()
        agree = (math.isclose(self.settings[name], other.settings[name], rel_tol=SAME_SETTING) for name in stated)
        return self.pages != other.pages or not all(agree)


def read_header(data: bytes) -> Header:
    with open_image(data) as image:
        tables = getattr(image, "quantization", None)
        # The further pictures of a phone's JPEG are previews and gain maps.
        kind = "JPEG" if tables else str(image.format)
        try:
            pages = 1 if tables else getattr(image, "n_frames", 1)
        except Exception as error:  # decoders raise all kinds of things on damaged data
            raise BrokenPhotoError(f"damaged after its first page: {error}") from error
        steps = np.reshape(tables[min(tables)], (8, 8)) if tables else None
        return Header(kind, pages, image.mode in ("P", "1"), steps, _camera_signs(image), _settings(image))


def _settings(image: Image.Image) -> dict[str, float]:
    found = {}
    for name in _SETTINGS:
        with suppress(Exception):  # Absent or broken.
            found[name] = float(image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base[name]])
    return {name: value for name, value in found.items() if value > 0}


def _camera_signs(image: Image.Image) -> int:
    """Editors copy the common EXIF fields, but few leave all of these as they were."""
    tags = ExifTags.Base
    with suppress(Exception):  # Cameras write broken EXIF around sound pixels.
        main = image.getexif()
        shot = main.get_ifd(ExifTags.IFD.Exif)
        if tags.Model in main or tags.DateTimeOriginal in shot:
            stated_size = {shot.get(tags.ExifImageWidth), shot.get(tags.ExifImageHeight)}
            first_segment, _ = next(iter(getattr(image, "applist", ())), (None, None))
            return 1 + sum(
                [
                    tags.MakerNote in shot,
                    bool(main.get_ifd(ExifTags.IFD.IFD1)),  # The camera's thumbnail.
                    first_segment == "APP1",  # Libraries write a JFIF segment before the EXIF.
                    stated_size in ({None}, set(image.size)),
                    main.get(tags.DateTime) in (None, shot.get(tags.DateTimeOriginal)),
                    not _EDITORS.search(str(main.get(tags.Software, ""))),
                ]
            )
    return 0
