import base64
import struct
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from odd_core.errors import BrokenPhotoError, OddError
from odd_core.imaging import decode as decoding
from odd_core.imaging.decode import decode, from_array
from odd_core.imaging.sequences import decode_all
from tests.pictures import encode, texture

RGB = cv2.GaussianBlur(texture(0, 120, 80), (0, 0), 2)
GRAY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
IMAGE = Image.fromarray(RGB)


def difference(a, b):
    return abs(a.astype(int) - b).mean()


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF")]
    + [
        ("JPEG", "CMYK"),
        ("JPEG", "L"),
        ("TIFF", "CMYK"),
        ("TIFF", "LAB"),
        ("PNG", "P"),
        ("PNG", "RGBA"),
        ("PNG", "LA"),
    ],
)
def test_formats_and_colour_modes_give_the_same_picture(kind, mode):
    picture = decode(encode(IMAGE.quantize() if mode == "P" else IMAGE.convert(mode), kind), 800)
    assert (picture.width, picture.height, picture.alpha) == (120, 80, None)
    assert difference(picture.gray, GRAY) < 3
    assert mode in ("L", "LA") or difference(picture.rgb, RGB) < 5


@pytest.mark.parametrize(
    ("values", "kind"),
    [(GRAY * np.uint16(257), "PNG"), (GRAY * np.uint16(16), "TIFF"), (GRAY / np.float32(255), "TIFF")],
)
def test_deep_pictures_do_not_turn_white(values, kind):
    assert difference(decode(encode(values, kind), 800).gray, GRAY) < 1


def float_tiff(*pages):
    return cv2.imencodemulti(".tif", pages, [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_LZW])[
        1
    ].tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("white", [1, 255])
def test_float_tiffs_are_read_in_colour_and_page_by_page(dtype, white):
    colour, grey = (np.ascontiguousarray(pixels * (white / 255), dtype) for pixels in (RGB[..., ::-1], GRAY))
    first, second = decode_all(float_tiff(colour, grey), max)
    assert difference(first.picture.rgb, RGB) < 1
    assert difference(second.picture.gray, GRAY) < 1


@pytest.mark.parametrize(("gain", "offset"), [(1.2 / 255, 0), (1e-6, 0), (2 / 255, -1), (3, -2000), (1e5, 0)])
def test_floats_of_any_range_keep_their_contrast(gain, offset):
    values = GRAY * np.float32(gain) + offset
    values[0, :3] = np.nan, np.inf, values.max() + 1e6 * gain
    gray = decode(encode(values, "TIFF"), 800).gray
    assert gray.std() > GRAY.std() / 2
    assert np.corrcoef(gray.ravel(), GRAY.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False), ("CMYK", True)])
def test_a_jpeg_may_lack_its_end_mark_but_nothing_more(mode, progressive):
    data = encode(IMAGE.convert(mode), progressive=progressive)
    for missing in (1, 2):
        assert difference(decode(data[:-missing], 60).rgb, decode(data, 60).rgb) < 2
    with pytest.raises(BrokenPhotoError, match="truncated"):
        decode(data[:-40], 60)


def test_a_png_may_hold_megabytes_of_text():
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "history " * 400_000, zip=True)
    assert np.array_equal(decode(encode(RGB, "PNG", pnginfo=text), 800).rgb, RGB)


def svg(body):
    """As Illustrator writes it."""
    return f"""\ufeff<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY ns "http://www.w3.org/2000/svg">]>
    <svg xmlns="&ns;" xmlns:xlink="http://www.w3.org/1999/xlink" width="20mm" height="10mm" viewBox="0 0 20 10">
    {body}</svg>""".encode()


def embedded(kind, data):
    return f'<image xlink:href="data:image/{kind};base64,{base64.b64encode(data).decode()}" width="20" height="10"/>'


def test_an_svg_is_rendered_large_on_a_transparent_ground():
    picture = decode(svg('<rect id="a" width="5" height="10" fill="red"/><use xlink:href="#a" x="5"/>'), 1600)
    assert (picture.width, picture.height) == (1600, 800)
    assert picture.rgb[400, 600].tolist() == [255, 0, 0]
    assert picture.alpha.mean() == pytest.approx(127, abs=2)


@pytest.mark.parametrize(
    "body",
    ['<text y="9" font-family="Absent">odd</text>', embedded("png", encode(RGB, "PNG"))],
    ids=["text", "picture"],
)
def test_an_svgs_text_and_embedded_pictures_are_drawn(body):
    assert decode(svg(body), 100).alpha.any()


def test_an_svg_reads_no_other_file(tmp_path):
    IMAGE.save(other := tmp_path / "other.png")
    linking = f'<image xlink:href="{other}" width="20" height="10"/>'
    with pytest.raises(BrokenPhotoError, match=r"links to .*embed it"):
        decode(svg(linking), 100)
    assert not decode(svg(embedded("svg+xml", svg(linking))), 100).alpha.any()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(kind, orientation):
    image = IMAGE.copy()
    image.getexif()[ExifTags.Base.Orientation] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image))
    picture = decode(encode(image, kind, exif=image.getexif()), 800)
    assert (picture.height, picture.width) == upright.shape[:2]
    assert difference(picture.rgb, upright) < 5


@pytest.mark.parametrize("ink", [0, 255])
def test_art_on_a_transparent_ground_stays_visible(ink):
    art = np.dstack([np.full_like(RGB, ink), np.where(np.median(GRAY) < GRAY, np.uint8(255), np.uint8(0))])
    for picture in (decode(encode(art, "PNG"), 800), from_array(art, 800)):
        assert (picture.alpha == art[..., 3]).all()
        assert (picture.gray == np.where(art[..., 3], ink, 255 - ink)).all()


@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
def test_a_large_photo_is_reduced_but_reports_its_size(kind):
    picture = decode(encode(cv2.resize(RGB, (3000, 2000)), kind), 120)
    assert (picture.width, picture.height) == (3000, 2000)
    assert difference(picture.rgb, RGB) < 3


def test_a_transparent_webp_equals_its_png_without_pillows_four_copies(monkeypatch):
    art = Image.fromarray(texture(0)).convert("RGBA")
    art.putalpha(art.convert("L"))
    png = decode(encode(art, "PNG"), 800)
    monkeypatch.delattr(decoding, "_pixels")
    webp = decode(encode(art, "WEBP", lossless=True), 800)
    assert difference(webp.rgb, png.rgb) < 1
    assert np.array_equal(webp.alpha, png.alpha)


def test_time_and_position_are_read():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: "2024:05:06 07:08:09",
        ExifTags.Base.SubsecTimeOriginal: "12",
    }
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (151.0, 15.0, 0.0)}
    picture = decode(encode(RGB, exif=exif), 800)
    assert (picture.taken, picture.position) == ("2024-05-06T07:08:09.12", (-33.5, 151.25))


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    data = encode(RGB, "PNG")
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not a JPEG"),
        (b"<html><svg/></html>", "not a JPEG"),
        (b"<svg><path", "damaged"),
        (b"II*\0 and nothing more", "damaged"),
        (encode(RGB)[:1500], "truncated"),
        (encode(RGB, "PNG")[:3000], "truncated"),
        (png_claiming(17_000, 17_000), "260 megapixels"),
        (png_claiming(90_000, 90_000), "260 megapixels"),
        (png_claiming(16_320, 12_240), "truncated"),  # 200 MP is within the limit
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_gives_its_cause(data, cause):
    with pytest.raises(BrokenPhotoError, match=cause):
        decode(data, 800)


def test_heic_without_its_extra_gives_the_install_command(monkeypatch):
    decoding._register_heic.cache_clear()
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(OddError, match="pip install") as caught:
        decode(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", 800)
    assert not isinstance(caught.value, BrokenPhotoError)


def test_files_from_cameras_and_editors(shared_photos):
    def read(pattern):
        return [decode(path.read_bytes(), 64) for path in sorted((shared_photos / "files").glob(pattern))]

    for first, *others in (read("orientation/*"), read("modes/[!I]*")):
        assert all(
            np.corrcoef(*(cv2.resize(p.gray, (32, 20)).ravel() for p in (first, other)))[0, 1] > 0.9 for other in others
        )
    assert all(picture.gray.std() > 4 for picture in read("odd-metadata/*") + read("camera/*"))
    assert all(picture.position and picture.taken for picture in read("gps/*"))
