import io
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageEnhance, ImageFilter, ImageOps

from odd_core import Index, find_duplicates
from odd_core.duplicates import copies, reading
from odd_core.duplicates.confirmation import confirm
from odd_core.errors import OddError
from odd_core.imaging.decode import decode
from odd_core.io import files
from tests.core.duplicates.making import lettered, photo
from tests.pictures import background, encode


def shot():
    """Soft and a little noisy, as a lens and a sensor leave it."""
    scene = cv2.GaussianBlur(photo(0, 484, 362), (0, 0), 0.8) * 0.8 + 25
    return Image.fromarray(np.random.default_rng(0).normal(scene, 3).clip(0, 255).astype(np.uint8))


def camera_exif(**fields):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in {"Model": "X100", **fields}.items()})
    return exif


def in_a_frame(image):
    frame = Image.fromarray(lettered(background(0, 580, 470) // 3, "Summer 2019", 455, 36))
    frame.paste(image, (48, 40))
    return frame


EXPORTS = {
    "brightened": (lambda image: encode(ImageEnhance.Brightness(image).enhance(1.4), quality=97), "fullest tones"),
    "enlarged": (lambda image: encode(ImageOps.scale(image, 2), quality=85), "not enlarged"),
    "shrunk a little": (lambda image: encode(ImageOps.scale(image, 0.79), quality=98), "most detail"),
    "framed": (lambda image: encode(in_a_frame(image)), "no frame"),
    "saved more finely": (lambda image: encode(image, quality=98), "saved first"),
    "saved as PNG": (lambda image: encode(image, "PNG"), "saved first"),
    "saved as WebP": (lambda image: encode(image, "WEBP", quality=75), "least compressed"),
    "saved more coarsely": (lambda image: encode(image, quality=60), "least compressed"),
    "mirrored": (lambda image: encode(ImageOps.mirror(image)), "saved first"),
    "sharpened": (lambda image: encode(image.filter(ImageFilter.SHARPEN)), "saved first"),
    "blurred": (lambda image: encode(image.filter(ImageFilter.GaussianBlur(2)), quality=98), "sharpest"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_original_is_kept_without_any_exif(groups_of, name):
    export, reason = EXPORTS[name]
    original = encode(shot(), quality=85)
    [group] = groups_of(original=original, a=export(Image.open(io.BytesIO(original))))
    assert (group.kind, Path(group.keep).name, group.reason) == ("copy", "original", reason)
    assert ("sharpened" in group.members[1].differences) == (name == "sharpened")
    assert bool(group.spare) == (name != "framed")


def test_the_cameras_file_is_kept_over_an_export_with_its_exif(groups_of):
    export = encode(shot(), quality=98, exif=camera_exif(Software="GIMP 2.10"))
    [group] = groups_of(camera=encode(shot(), exif=camera_exif()), a=export)
    assert (Path(group.keep).name, group.reason) == ("camera", "camera's own file")


def test_a_heic_is_kept_over_the_jpeg_made_from_it(groups_of):
    pytest.importorskip("pillow_heif").register_heif_opener()
    heic = encode(shot(), "HEIF", quality=60, exif=camera_exif().tobytes())
    [group] = groups_of(heic=heic, a=encode(Image.open(io.BytesIO(heic)), quality=95, exif=camera_exif()))
    assert (Path(group.keep).name, group.reason) == ("heic", "camera's format")


def test_twins_go_by_sidecar_then_by_preferred_folder_which_beats_no_better_picture(tmp_path):
    paths = [str(tmp_path / name) for name in ("a.jpg", "album/a.jpg", "backup/old/a.jpg", "sent/a.jpg")]
    for path in paths:
        files.write(path, encode(shot().reduce(2) if "sent" in path else shot()))
    index = Index.of(paths)

    def kept(*prefer):
        [group] = find_duplicates(index, [tmp_path / folder for folder in prefer])
        return paths.index(group.keep), group.reason

    assert kept() == (0, "most detail, shortest path")
    assert kept("sent", "backup", "album") == (2, "most detail, preferred folder")
    (tmp_path / "album/a.xmp").write_text("<x/>")
    assert kept("backup") == (1, "most detail, has a sidecar")
    with pytest.raises(OddError, match="bakcup"):
        kept("bakcup")


@pytest.mark.parametrize("mishap", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[::-1])])
@pytest.mark.parametrize("copy", [shot(), shot().reduce(2)], ids=["twin", "resized"])
def test_the_last_copy_of_a_file_that_has_gone_or_changed_is_not_spare(tmp_path, mishap, copy):
    (tmp_path / "a.jpg").write_bytes(encode(shot()))
    (tmp_path / "copy.jpg").write_bytes(encode(copy))
    index = Index.of(sorted(tmp_path.iterdir()))
    mishap(tmp_path / "a.jpg")
    assert find_duplicates(index) == []


def test_no_shot_of_a_scene_is_spare(groups_of):
    wall = photo(0, 640, 480)
    a, b = wall[:360, :480], wall[8:378, 12:512]
    *copies, scene = groups_of(a=a, a_small=a[::2, ::2], b=b, b_small=b[::2, ::2])
    assert {group.keep for group in copies} == set(scene.photos)
    assert [scene.advice(member) for member in scene.members] == ["keep", "keep"]
    assert scene.spare == []


def test_a_large_group_is_confirmed_about_once_and_on_all_cores(groups_of, monkeypatch):
    confirmed = []
    monkeypatch.setattr(copies, "SAMPLE", 3)
    monkeypatch.setattr(copies, "confirm", lambda *pair: confirmed.append(threading.get_ident()) or confirm(*pair))
    monkeypatch.setattr("odd_core.duplicates.groups.cores", lambda: 2)
    [group] = groups_of(**{str(n): encode(ImageOps.scale(shot(), 0.96**n)) for n in range(16)})
    assert (Path(group.keep).name, len(group.spare)) == ("0", 15)
    assert len(confirmed) <= 22
    assert len(set(confirmed)) == 2


def test_a_small_group_is_confirmed_against_its_original_alone_which_is_held_decoded(groups_of, monkeypatch):
    confirmed, sides = [], []
    monkeypatch.setattr(reading, "WORKING_PIXELS", 50_000)
    monkeypatch.setattr(reading, "decode", lambda data, side: sides.append(side) or decode(data, side))
    monkeypatch.setattr(copies, "confirm", lambda *pair: confirmed.append(1) or confirm(*pair))
    [group] = groups_of(**{str(n): encode(ImageOps.scale(shot(), 0.9**n)) for n in range(6)})
    assert (Path(group.keep).name, len(group.spare)) == ("0", 5)
    assert len(confirmed) == 5
    assert sides.count(shot().width) == 2  # As a challenger to the first centre, and as the centre.
