"""What a photo's own metadata says, which a sidecar must neither hide nor replace."""

import contextlib
from dataclasses import dataclass, field, replace
from typing import cast

from PIL import ExifTags, Image, ImageFile, IptcImagePlugin

from odd_core.formats.xmp.keywords import Keyword, keyword, read_keywords
from odd_core.formats.xmp.packet import BrokenXmpError, Packet
from odd_core.formats.xmp.position import has_position
from odd_core.imaging.metadata import applied_orientation, read_metadata

_IPTC_KEYWORDS = (2, 25)


@dataclass(frozen=True)
class Embedded:
    """A photo's metadata. The default is for a file whose metadata odd cannot read, and which may have a position."""

    keywords: tuple[Keyword, ...] = ()
    may_have_position: bool = True
    packet: Packet = field(default_factory=Packet)
    orientation: int = 1

    def including(self, other: Packet) -> "Embedded":
        """With the keywords and position of another sidecar of the photo."""
        keywords = (*self.keywords, *read_keywords(other))
        return replace(self, keywords=keywords, may_have_position=self.may_have_position or has_position(other))


def read_embedded(data: bytes) -> Embedded:
    """Read a photo's keywords (XMP, IPTC and Windows'), its orientation and whether it has a position."""
    from odd_core.imaging.decode import open_image

    with open_image(data) as image:
        orientation = applied_orientation(image) or read_metadata(image).orientation
        # Cameras write broken metadata around sound pixels, and Pillow raises all kinds of things on it.
        flat, in_exif = [], True
        with contextlib.suppress(Exception):
            in_exif = ExifTags.GPS.GPSLatitude in image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
        for read in (_iptc_keywords, _windows_keywords):
            with contextlib.suppress(Exception):
                flat += read(image)
        packet = _packet(image)
    keywords = (*read_keywords(packet), *filter(None, map(keyword, flat)))
    return Embedded(keywords, in_exif or has_position(packet), packet, orientation)


def _packet(image: Image.Image) -> Packet:
    with contextlib.suppress(BrokenXmpError):
        return Packet((image.info.get("xmp") or b"").strip(b"\0 \n"))
    return Packet()


def _iptc_keywords(image: Image.Image) -> list[str]:
    found = (IptcImagePlugin.getiptcinfo(cast(ImageFile.ImageFile, image)) or {}).get(_IPTC_KEYWORDS) or []
    return [_iptc_text(raw) for raw in ([found] if isinstance(found, bytes) else found) if raw]


def _iptc_text(raw: bytes) -> str:
    # The Metadata Working Group's rule for IPTC text: UTF-8 if it is valid as such, else Windows-1252.
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


def _windows_keywords(image: Image.Image) -> list[str]:
    return bytes(image.getexif().get(ExifTags.Base.XPKeywords, b"")).decode("utf-16-le", errors="replace").split(";")
