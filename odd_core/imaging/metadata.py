"""What EXIF says about a photo. Cameras write broken EXIF around sound pixels, so a bad field reads as absent."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from PIL import ExifTags, Image


@dataclass(frozen=True)
class Metadata:
    orientation: int = 1
    taken: str | None = None
    position: tuple[float, float] | None = None


def read_metadata(image: Image.Image) -> Metadata:
    orientation, taken, position = 1, None, None
    with suppress(Exception):
        orientation = range(1, 9).index(image.getexif()[ExifTags.Base.Orientation]) + 1
    with suppress(Exception):
        taken = _taken(image.getexif().get_ifd(ExifTags.IFD.Exif))
    with suppress(Exception):
        position = _position(image.getexif().get_ifd(ExifTags.IFD.GPSInfo))
    return Metadata(orientation, taken, position)


def applied_orientation(image: Image.Image) -> int | None:
    """The orientation of a TIFF or HEIC that is not loaded yet. Their decoders apply it, and then report none."""
    is_tiff = image.format == "TIFF"
    value = read_metadata(image).orientation if is_tiff else image.info.get("original_orientation")
    return value if value in range(1, 9) else None


def _taken(fields: dict) -> str:
    """The camera's local time, in ISO 8601."""
    seconds = datetime.fromisoformat(fields[ExifTags.Base.DateTimeOriginal][:19].replace(":", "-", 2)).isoformat()
    fraction = str(fields.get(ExifTags.Base.SubsecTimeOriginal, "")).strip("\0 ")
    return f"{seconds}.{fraction[:6]}" if fraction.isdecimal() else seconds


def _position(fields: dict) -> tuple[float, float] | None:
    def degrees(value: int, side: int, negative: str) -> float:
        size = sum(float(part) / 60**place for place, part in enumerate(fields[value]))
        return -size if fields[side].upper().startswith(negative) else size

    latitude = degrees(ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLatitudeRef, "S")
    longitude = degrees(ExifTags.GPS.GPSLongitude, ExifTags.GPS.GPSLongitudeRef, "W")
    return (latitude, longitude) if math.isfinite(latitude + longitude) else None
