from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from odd_core import Index, OddError, Searcher, SearchSettings
from odd_core.retrieval.searching import feedback
from tests import pictures

LOGO, OTHER = pictures.texture(0), pictures.texture(1)
INDEX_ALONE = SearchSettings(detection=False)


def index_of(folder, **photos):
    for name, pixels in photos.items():
        (folder / f"{name}.jpg").write_bytes(pictures.encode(pixels))
    return Index.of(sorted(folder.iterdir()))


def verified(hits):
    return {hit.photo.rpartition("/")[2].removesuffix(".jpg"): hit for hit in hits if hit.verified}


@pytest.fixture(scope="module")
def scenes():
    large = pictures.background(3, 1920, 1440)
    large_box = pictures.plant(large, LOGO, (1200, 600), 2.5, 130)
    shuffled = np.vstack([np.hstack(np.hsplit(row, 12)[::-1]) for row in np.vsplit(LOGO, 9)[::-1]])
    return {
        "both": pictures.scene(1, LOGO, OTHER),
        "other": pictures.scene(2, OTHER),
        "large": (large, [large_box]),
        "shuffled": pictures.scene(4, shuffled),
        "red": (np.full((90, 120, 3), (200, 20, 20), np.uint8), []),
        "blue": (np.full((90, 120, 3), (20, 20, 200), np.uint8), []),
        **{f"else{seed}": pictures.scene(seed, pictures.texture(seed)) for seed in range(10, 14)},
    }


@pytest.fixture(scope="module")
def searcher(scenes, tmp_path_factory):
    return Searcher(index_of(tmp_path_factory.mktemp("scenes"), **{name: scene[0] for name, scene in scenes.items()}))


def test_finds_a_picture_with_its_box_in_full_size_pixels(searcher, scenes):
    hits = searcher.search(LOGO)
    found = verified(hits)
    assert set(found) == {"both", "large"}
    for name, hit in found.items():
        assert hit.box == pytest.approx(scenes[name][1][0], abs=hit.width / 100)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert all(hit.verified == (hit.score >= 0.5) == (hit.box is not None) for hit in hits)


def test_a_box_searches_for_its_part_only(searcher, scenes):
    photo, (logo_box, other_box) = scenes["both"]
    assert set(verified(searcher.search(photo))) == {"both", "large", "other"}
    assert set(verified(searcher.search(photo, logo_box))) == {"both", "large"}
    found = verified(searcher.search(photo, other_box))
    assert set(found) == {"both", "other"}
    assert found["both"].box == pytest.approx(other_box, abs=3)


def test_a_box_is_in_the_picture_as_displayed(searcher, scenes):
    photo, (_, other_box) = scenes["both"]
    exif = Image.Exif()
    exif[0x0112] = 6
    assert set(verified(searcher.search(pictures.encode(np.rot90(photo), exif=exif), other_box))) == {"both", "other"}


def test_a_transparent_part_of_the_query_is_not_sought(searcher):
    alpha = np.hstack([np.full(LOGO.shape[:2], shade, np.uint8) for shade in (255, 0)])
    assert set(verified(searcher.search(np.dstack([np.hstack([LOGO, OTHER]), alpha])))) == {"both", "large"}


def test_a_featureless_query_is_ranked_by_colour_and_verifies_nothing(searcher):
    hits = searcher.search(np.full((50, 50, 3), (205, 22, 22), np.uint8))
    assert hits[0].photo.endswith("red.jpg")
    assert not verified(hits)


@pytest.mark.parametrize("box", [(700, 0, 50, 50), (10, 10, 0, 50), (10, 10, -5, 5), (0, 0, float("nan"), 5)])
def test_a_box_without_pixels_is_refused(searcher, box):
    with pytest.raises(OddError, match="holds no pixel of the picture, which is 240 x 180"):
        searcher.search(LOGO, box)


@pytest.mark.parametrize("box", [(5, 5, 1, 1), (-50, -50, 5000, 5000), (0, 90, 240, 1)])
def test_odd_boxes_are_searched(searcher, box):
    assert bool(verified(searcher.search(LOGO, box))) == (box[2] == 5000)


def test_threads_share_a_searcher(searcher):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(searcher.search, [LOGO, OTHER] * 3)) == [searcher.search(LOGO), searcher.search(OTHER)] * 3


def test_expansion_reaches_what_only_a_verified_hit_shows_and_does_not_drift(tmp_path):
    poster = pictures.texture(5, 480, 360)
    hidden, middle = poster.copy(), poster[100:260, 130:350]
    hidden[90:270, 120:360] = 128
    beside = pictures.background(6, 760, 400)
    pictures.plant(beside, poster, (250, 200))
    pictures.plant(beside, OTHER, (630, 200))
    index = index_of(tmp_path, whole=beside, middle=pictures.scene(7, middle)[0], other=pictures.scene(8, OTHER)[0])
    narrow = SearchSettings(expansion=False, detection=False)
    assert set(verified(Searcher(index, narrow).search(hidden))) == {"whole"}
    assert set(verified(Searcher(index, INDEX_ALONE).search(hidden))) == {"whole", "middle"}


def test_colour_decides_between_look_alikes(tmp_path):
    grey = cv2.cvtColor(LOGO, cv2.COLOR_RGB2GRAY)[..., None]
    tints = {"red": (40, -20, -2), "green": (-40, 20, 2)}
    tinted = {name: (grey * 0.6 + 50 + tint).astype(np.uint8) for name, tint in tints.items()}
    searcher = Searcher(index_of(tmp_path, **tinted), SearchSettings(verification=False))
    for name, pixels in tinted.items():
        assert searcher.search(cv2.GaussianBlur(pixels, None, 3)[20:, 20:])[0].photo.endswith(f"{name}.jpg")


def test_identical_files_are_all_hits(tmp_path):
    searcher = Searcher(index_of(tmp_path, a=LOGO, b=LOGO, c=OTHER))
    assert len(searcher.index) == 2
    assert list(verified(searcher.search(LOGO))) == ["a", "b"]
    assert len(searcher.search(LOGO, top=1)) == 1


def test_the_index_finds_a_mirror_image_with_its_box(tmp_path):
    photo, (box,) = pictures.scene(1, LOGO[:, ::-1].copy())
    index = index_of(tmp_path, mirrored=photo, other=pictures.scene(2, OTHER)[0])
    query = np.hstack([OTHER[::-1], LOGO])
    found = verified(Searcher(index, INDEX_ALONE).search(query, (240, 0, 240, 180)))
    assert set(found) == {"mirrored"}
    assert found["mirrored"].box == pytest.approx(box, abs=6)


def test_without_a_top_every_verified_hit_is_given_however_short_the_short_list(tmp_path):
    index = index_of(tmp_path, **{str(shift): np.roll(LOGO, shift, axis=1) for shift in range(45)})
    searcher = Searcher(index, SearchSettings(shortlist=10, expansion=False, detection=False))
    assert len(verified(searcher.search(LOGO, top=None))) == 45
    assert len(searcher.search(LOGO)) == 20


def with_small_copy(seed, picture):
    """A photo so busy that the index keeps next to nothing of the copy."""
    photo = pictures.background(seed, 800, 600)
    photo[:, 440:] = np.kron(np.random.default_rng(seed).integers(0, 256, (75, 45, 3)), np.ones((8, 8, 1)))
    return photo, pictures.plant(photo, picture, (220, 130), 0.25, 20)


def test_the_detector_finds_what_the_index_cannot_while_the_photos_are_there(tmp_path):
    scenes = {"small": with_small_copy(1, LOGO), "mirrored": with_small_copy(2, LOGO[:, ::-1])}
    photos = {name: photo for name, (photo, _) in scenes.items()}
    index = index_of(tmp_path, **photos, other=with_small_copy(3, OTHER)[0], clear=pictures.scene(1, LOGO)[0])
    assert set(verified(Searcher(index, INDEX_ALONE).search(LOGO))) == {"clear"}
    found = verified(Searcher(index).search(LOGO))
    assert set(found) == {"clear", "small", "mirrored"}
    for name, (_, box) in scenes.items():
        assert found[name].box == pytest.approx(box, abs=6)

    (tmp_path / "clear.jpg").unlink()
    (tmp_path / "small.jpg").write_bytes(b"no photo")
    (tmp_path / "other.jpg").write_bytes(pictures.encode(LOGO))
    assert set(verified(Searcher(index).search(LOGO))) == {"clear", "mirrored"}


def test_a_find_leads_to_photos_of_the_same_surroundings(tmp_path, monkeypatch):
    photos = {f"else{seed}": pictures.scene(seed, pictures.texture(seed))[0] for seed in range(10, 22)}
    faint, _ = with_small_copy(1, LOGO)
    clear = faint.copy()
    pictures.plant(clear, LOGO, (220, 430))
    index = index_of(tmp_path, **photos, faint=faint, clear=clear)
    # The query alone would have this photo read last.
    last = [file.paths[0].endswith("faint.jpg") for file in index.files]
    monkeypatch.setattr(feedback, "_resemblance", lambda *_: -np.array(last, float))
    monkeypatch.setattr(feedback, "QUERY_WORTH", 1)
    monkeypatch.setattr(feedback, "AHEAD", 2)
    monkeypatch.setattr(feedback, "PATIENCE", 6)
    assert set(verified(Searcher(index).search(LOGO))) == {"clear", "faint"}


def test_an_empty_index_has_no_hits():
    assert Searcher(Index.of([])).search(LOGO) == []


def test_finds_a_picture_in_a_clip_once_with_its_time(tmp_path):
    path = str(tmp_path / "clip.mp4")
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), 2, (640, 480))
    for second in np.arange(0, 8, 0.5):
        frame, (box,) = pictures.scene(1, LOGO if 4 <= second < 7 else OTHER)
        writer.write(frame[..., ::-1].copy())
    writer.release()
    (hit,) = Searcher(Index.of([path])).search(LOGO)
    assert 4 <= hit.time < 7
    assert hit.box == pytest.approx(box, abs=6)


def test_ukbench(shared_photos):
    photos = sorted((shared_photos / "ukbench/photos").iterdir())[:60]
    searcher = Searcher(Index.of(photos), SearchSettings(shortlist=10))
    right = [sum(int(hit.photo[-9:-4]) // 4 == int(p.stem) // 4 for hit in searcher.search(p, top=4)) for p in photos]
    assert np.mean(right) >= 3.9
