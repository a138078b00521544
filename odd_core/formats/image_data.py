"""A hash of a file's coded pixels, which stays the same when a program rewrites only the metadata around them.

Nothing is decoded, so it depends on no library's version and on no working size. Marks store it: it must never change.
"""

import hashlib
import io
import struct
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import ExifTags, TiffImagePlugin

_SCAN_SAMPLES = 1 << 16
_SEARCHED_AT_ONCE = 1 << 18
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"fdAT")
_WEBP_CHUNKS = (b"VP8 ", b"VP8L", b"ALPH", b"ANMF")
_METADATA_ITEMS = (b"Exif", b"mime", b"uri ")
_TIFF_PARTS = (
    (ExifTags.Base.StripOffsets, ExifTags.Base.StripByteCounts),
    (ExifTags.Base.TileOffsets, ExifTags.Base.TileByteCounts),
)


def picture_hash(data: bytes | memoryview) -> str:
    """Of a photo or a video. A file of another kind, or one whose structure is damaged, is hashed whole."""
    view = memoryview(data)
    try:
        parts = list(_image_data(view))
    except (struct.error, LookupError, ValueError, TypeError, SyntaxError, OSError):
        parts = []
    digest = hashlib.sha256()
    for part in parts if any(parts) else [view]:
        digest.update(part)
    return digest.hexdigest()[:32]


def _image_data(data: memoryview) -> Iterable[bytes | memoryview]:
    if data[:2] == b"\xff\xd8":
        return _jpeg(data)
    if data[:4] == b"\x89PNG":
        return _png(data)
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return _webp(data)
    if data[:4] == b"GIF8":
        return _gif(data)
    if data[:2] in (b"II", b"MM"):
        return _tiff(data)
    if data[4:8] == b"ftyp":
        boxes = dict(_boxes(data))
        is_movie = b"moov" in boxes
        return (body for kind, body in _boxes(data) if kind == b"mdat") if is_movie else _heif(data, boxes[b"meta"])
    return ()


def _jpeg(data: memoryview) -> Iterator[bytes | memoryview]:
    """The frame header and a sample of the scans, without what follows them, such as a motion photo's video."""
    at = 2
    while (marker := data[at + 1]) != 0xDA:
        if data[at] != 0xFF or marker == 0xFF:  # Padding, which decoders pass over too.
            at += 1
            continue
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if 0xC0 <= marker <= 0xC2:
            yield data[at:end]
        at = end
    scans = np.frombuffer(data, np.uint8)[at:]
    scans = scans[: _end_of_image(scans)]
    # A change to entropy-coded data shifts all that follows it, so its length and an even sample tell as much as all.
    yield len(scans).to_bytes(8)
    yield np.ascontiguousarray(scans[:: 1 + len(scans) // _SCAN_SAMPLES]).data  # `tobytes` would hold the GIL


def _end_of_image(scans: np.ndarray) -> int:
    """Where FFD9 is. Several times as quick as `bytes.find`, which also holds the GIL."""
    for start in range(0, len(scans), _SEARCHED_AT_ONCE):
        part = scans[start : start + _SEARCHED_AT_ONCE + 1]
        if (is_end := (part[:-1] == 0xFF) & (part[1:] == 0xD9)).any():
            return start + int(is_end.argmax())
    return len(scans)


def _png(data: memoryview) -> Iterator[memoryview]:
    at, kind = 8, b""
    while kind != b"IEND":
        size, kind = struct.unpack_from(">I4s", data, at)
        if kind in _PNG_CHUNKS:
            yield data[at + 8 : at + 8 + size]
        at += 12 + size


def _webp(data: memoryview) -> Iterator[memoryview]:
    at = 12
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, at)
        if kind in _WEBP_CHUNKS:
            yield data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def _gif(data: memoryview) -> Iterator[memoryview]:
    """The palette and the frames, without the extension blocks."""

    def palette_size(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = 13 + palette_size(data[10])
    yield data[6:at]
    while data[at] != 0x3B:
        start, is_frame = at, data[at] == 0x2C
        at += 11 + palette_size(data[at + 9]) if is_frame else 2
        while data[at]:
            at += 1 + data[at]
        at += 1
        if is_frame:
            yield data[start:at]


def _tiff(data: memoryview) -> Iterator[memoryview]:
    with TiffImagePlugin.TiffImageFile(io.BytesIO(data)) as image:
        for page in range(image.n_frames):
            image.seek(page)
            for starts, sizes in _TIFF_PARTS:
                for start, size in zip(image.tag_v2.get(starts, ()), image.tag_v2.get(sizes, ()), strict=True):
                    yield data[start : start + size]


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The type and body of each box of the ISO base media format, which MP4, MOV, HEIC and AVIF share."""
    at = 0
    while at + 8 <= len(data):
        (size, kind), header = struct.unpack_from(">I4s", data, at), 8
        if size == 1:
            size, header = int.from_bytes(data[at + 8 : at + 16]), 16
        end = at + size if size >= header else len(data)
        yield kind, data[at + header : end]
        at = end


def _heif(data: memoryview, meta: memoryview) -> Iterator[memoryview]:
    """The items that are not metadata. EXIF and XMP are items too, and lie among the pixels."""
    boxes = dict(_boxes(meta[4:]))
    entries = (entry for _, entry in _boxes(boxes[b"iinf"][8 if boxes[b"iinf"][0] else 6 :]))
    kinds = dict(struct.unpack_from(">H2x4s" if entry[0] == 2 else ">I2x4s", entry, 4) for entry in entries)
    locations = io.BytesIO(boxes[b"iloc"])

    def number(size: int) -> int:
        if len(field := locations.read(size)) < size:
            raise ValueError("the iloc box is cut short")
        return int.from_bytes(field)

    version = number(4) >> 24
    (offset_size, length_size), (base_size, index_size) = divmod(number(1), 16), divmod(number(1), 16)
    id_size = 4 if version == 2 else 2
    for _ in range(number(id_size)):
        item, is_in_file = number(id_size), not (version and number(2))
        number(2)
        base = number(base_size)
        for _ in range(number(2)):
            number(index_size if version else 0)
            start, size = base + number(offset_size), number(length_size)
            if not size:
                raise ValueError("an extent has no length")
            if is_in_file and kinds[item] not in _METADATA_ITEMS:
                yield data[start : start + size]
