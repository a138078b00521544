"""What a file's header says of where it came from."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image

from odd_core.errors import BrokenPhotoError
from odd_core.imaging.decode import open_image

_EDITORS = re.compile("adobe|affinity|darktable|gimp|lightroom|magick|paint|photo|picasa|pixelmator|snapseed", re.I)


@dataclass(frozen=True)
class Header:
    format: str
    pages: int
    has_palette: bool
    steps: np.ndarray | None
    """A JPEG's quantisation table for brightness, (8, 8)."""
    camera_signs: int
    """How many marks of a camera's own file it has; 0 without a camera's EXIF."""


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
        return Header(kind, pages, image.mode in ("P", "1"), steps, _camera_signs(image))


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
