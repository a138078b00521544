import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from odd_core.formats.image_data import picture_hash
from tests.handmade import exiftool
from tests.pictures import background, encode

PIXELS = background(0, 96, 64)
KINDS = {"jpg": "JPEG", "png": "PNG", "webp": "WEBP", "gif": "GIF", "tif": "TIFF", "avif": "AVIF", "heic": "HEIF"}


def encoded(pixels, suffix):
    if suffix == "heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    return encode(pixels, KINDS[suffix])


@pytest.mark.parametrize("suffix", KINDS)
def test_it_changes_with_the_pixels_and_not_with_the_metadata(suffix, tmp_path):
    (path := tmp_path / f"a.{suffix}").write_bytes(data := encoded(PIXELS, suffix))
    exiftool(path, "-XMP:Rating=5", "-EXIF:Artist=Ana", "-Comment=new")
    assert path.read_bytes() != data
    assert picture_hash(path.read_bytes()) == picture_hash(data)
    retouched = PIXELS.copy()
    retouched[-8:, -8:] = 0
    assert picture_hash(encoded(retouched, suffix)) != picture_hash(data)


def test_a_video_keeps_it_too(tmp_path):
    hashes = []
    for seed in range(2):
        writer = cv2.VideoWriter(str(path := tmp_path / f"{seed}.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 5, (96, 64))
        writer.write(background(seed, 96, 64))
        writer.release()
        hashes.append(picture_hash(path.read_bytes()))
    exiftool(path, "-XMP:Rating=5", "-Title=new")
    assert hashes[0] != hashes[1] == picture_hash(path.read_bytes())


def test_a_large_jpeg_is_told_from_a_retouched_one_and_its_trailer_does_not_count():
    noise = np.random.default_rng(0).integers(0, 256, (700, 900, 3), np.uint8)
    data = encode(noise)
    assert picture_hash(data + encode(PIXELS)) == picture_hash(data)
    noise[300:308, 400:408] = 0
    assert picture_hash(encode(noise)) != picture_hash(data)


def test_stored_hashes_stay_valid():
    jpeg = b"\xff\xd8\xff\xc0\x00\x03a\xff\xda" + bytes(range(200)) * 1000 + b"\xff\xd9"
    assert picture_hash(jpeg) == "5e3f0d98164a54fd78a3214c6f7526b8"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", KINDS)
def test_a_damaged_file_has_one_too(suffix):
    data = encoded(PIXELS, suffix)

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, 450), st.binary(max_size=4), st.booleans())
    def check(at, junk, is_cut):
        assert len(picture_hash(data[:at] + junk + (b"" if is_cut else data[at + len(junk) :]))) == 32

    check()
