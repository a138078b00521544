from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from odd_core import Index, find_duplicates
from odd_core.duplicates import links
from tests.core.duplicates.making import lettered, names, photo
from tests.pictures import background, encode, plant, texture


def turned(picture, degrees):
    return np.asarray(Image.fromarray(picture).rotate(degrees, Image.Resampling.BICUBIC, expand=True))


def page(*seeds):
    """White paper with one paragraph of made-up words for each seed."""
    paper = np.full((800, 600, 3), 255, np.uint8)
    for number, seed in enumerate(seeds):
        rng = np.random.default_rng(seed)
        for line in range(6):
            words = "".join(rng.choice(list("etaoinshrdlcumwfgyp    "), 44))
            paper = lettered(paper, words, 70 + 170 * number + 26 * line, 20, (0, 0, 0))
    return paper


def dated(picture, time):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2024:05:01 {time}"
    return encode(picture, exif=exif)


EDITS = {
    "resized": lambda picture: cv2.resize(picture, (200, 150), interpolation=cv2.INTER_AREA),
    "resaved": lambda picture: encode(picture, quality=15),
    "cropped": lambda picture: picture[40:290, 100:430],
    "turned": np.rot90,
    "mirrored": np.fliplr,
    "recoloured": lambda picture: cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY),
    "overlaid": lambda picture: lettered(picture, "SO MUCH CAPTION", 250),
    "extended": lambda picture: np.pad(picture, ((60, 60), (0, 0), (0, 0))),
}


def test_edits_are_copies_that_say_how_they_differ_from_the_original(groups_of):
    [group] = groups_of(original=photo(0), other=photo(1), **{name: edit(photo(0)) for name, edit in EDITS.items()})
    assert {Path(path).name for path in group.spare} == EDITS.keys() - {"overlaid"}
    assert group.kind == "copy"
    assert Path(group.keep).name == "original"
    assert {Path(member.photo).name: member.differences[0] for member in group.members[1:]} == {
        name: name for name in EDITS
    }


@pytest.mark.parametrize(
    "edit",
    [
        lambda picture: turned(picture, 25),
        lambda picture: cv2.resize(picture, (300, 300), interpolation=cv2.INTER_AREA),
        lambda picture: np.flipud(picture[30:300, 50:400] // 2),
    ],
    ids=["tilted", "squeezed", "all at once"],
)
def test_harder_edits_are_copies(groups_of, edit):
    assert names(groups_of(a=photo(0), b=edit(photo(0)))) == [("copy", "a", "b")]


def test_another_viewpoint_is_the_same_scene_and_copies_are_named_there_once(groups_of):
    wall = photo(0, 640, 480)
    aside = cv2.warpPerspective(wall, np.array([[1.1, 0.05, -90], [0.06, 1.05, -70], [4e-4, 0, 1]]), (460, 340))
    groups = groups_of(a=wall[60:420, 80:560], a_small=wall[60:420:2, 80:560:2], b=aside)
    assert names(groups) == [("copy", "a", "a_small"), ("same-scene", "a", "b")]


def test_crops_that_each_show_what_the_other_lacks_are_no_copies(groups_of):
    assert names(groups_of(a=photo(0)[:, :380], b=photo(0)[:280, 120:])) == [("same-scene", "a", "b")]


@pytest.mark.parametrize(("x", "y"), [(9, 6), (1, 1), (2, 0)])
def test_a_hand_that_shook_made_another_shot(groups_of, x, y):
    wall = photo(0, 640, 480)
    assert names(groups_of(a=wall[:360, :480], b=wall[y : y + 360, x : x + 480])) == [("same-scene", "a", "b")]


def test_a_thing_that_moved_made_another_shot(groups_of):
    first, second = photo(0), photo(0)
    plant(first, photo(1, 110, 110), (110, 250))
    plant(second, photo(1, 110, 110), (150, 240))
    assert names(groups_of(a=first, b=second)) == [("same-scene", "a", "b")]


def test_two_exposures_are_never_copies_even_through_an_undated_one(groups_of):
    groups = groups_of(a=dated(photo(0), "10:00:01"), b=dated(photo(0), "10:00:02"), c=encode(photo(0), quality=60))
    assert names(groups) in ([("copy", copied, "c"), ("same-scene", "a", "b")] for copied in "ab")


def framed(picture):
    frame = photo(99)
    frame[60:300, 70:410] = picture[:240, :340]
    return frame


@pytest.mark.parametrize(
    "overlay",
    [
        lambda picture: lettered(lettered(picture, "(c) STOCK 24/7", 150, 56), "all rights reserved", 220),
        framed,
        lambda picture: np.vstack([picture[:200], page(7)[50:210, :480]]),
    ],
    ids=["watermark", "border", "print"],
)
def test_a_shared_overlay_makes_no_duplicates_and_hides_none(groups_of, overlay):
    pictures = {f"p{seed}": overlay(photo(seed)) for seed in range(5)}
    assert names(groups_of(**pictures, again=encode(pictures["p3"], quality=40))) == [("copy", "again", "p3")]


def test_pages_that_differ_in_a_paragraph_are_different_pages(groups_of):
    groups = groups_of(
        a=page(0, 1, 2, 3), b=page(0, 1, 4, 3), c=page(0, 5, 6, 7), d=encode(page(0, 1, 2, 3), quality=40)
    )
    assert names(groups) == [("copy", "a", "d")]


def test_resized_pages_are_found_among_others_in_the_same_type(groups_of):
    def printed(seed):
        paper, rng = np.full((900, 700, 3), 255, np.uint8), np.random.default_rng(seed)
        for y in range(50, 880, 21):
            paper = lettered(paper, "".join(rng.choice(list("etaoinshrdlcumwfgyp    "), 80)), y, 16, (0, 0, 0))
        return paper

    pages = {str(seed): printed(seed) for seed in range(6)}
    sent = {f"{name}s": cv2.resize(each, (350, 450), interpolation=cv2.INTER_AREA) for name, each in pages.items()}
    assert names(groups_of(**pages, **sent)) == [("copy", name, f"{name}s") for name in pages]


def test_one_object_in_two_places_is_no_duplicate(groups_of):
    rooms = background(0), background(1)
    plant(rooms[0], texture(0), (200, 200), 1, 10)
    plant(rooms[1], texture(0), (400, 260), 1.1, -20)
    assert groups_of(a=rooms[0], b=rooms[1]) == []


def test_featureless_pictures_group_only_when_identical(groups_of):
    plain = {f"shade{shade}": np.full((200, 300, 3), shade, np.uint8) for shade in (0, 4, 128, 255)}
    [group] = groups_of(**plain, shade0_copy=plain["shade0"], dot=np.zeros((1, 1, 3), np.uint8))
    assert [(Path(member.photo).name, member.differences) for member in group.members] == [
        ("shade0", ()),
        ("shade0_copy", ("identical",)),
    ]


def test_a_chain_of_overlapping_crops_does_not_join_its_ends(groups_of):
    strip = photo(0, 1600, 300)
    groups = groups_of(**{str(left): strip[:, left : left + 400] for left in range(0, 1201, 100)})
    spreads = [np.ptp([int(Path(path).name) for path in group.photos]) for group in groups]
    assert spreads
    assert max(spreads) < 400


def test_a_collage_does_not_join_its_parts(groups_of):
    groups = names(groups_of(left=photo(0), right=photo(1), both=np.hstack([photo(0), photo(1)])))
    assert groups
    assert not any("left" in group and "right" in group for group in groups)


def test_collages_that_share_a_tile_are_no_copies(groups_of):
    groups = groups_of(a=np.hstack([photo(0), photo(1)]), b=np.hstack([photo(1), photo(2)]))
    assert "copy" not in [group.kind for group in groups]


def test_many_copies_form_one_group_without_comparing_all_pairs(groups_of, monkeypatch):
    compared, compare = [], links.classify_pair
    monkeypatch.setattr(links, "classify_pair", lambda *pair: compared.append(1) or compare(*pair))
    [group] = groups_of(**{f"q{quality}": encode(photo(0, 240, 180), quality=quality) for quality in range(30, 90)})
    assert len(group.members) == 60
    assert len(compared) < 60 * 59 / 4


def test_a_copy_in_a_crowd_of_look_alikes_is_found_by_an_unverified_link(tmp_path, monkeypatch):
    monkeypatch.setattr(links, "CROWD_PLACE", 4)
    for number in range(12):
        shot = dated(photo(0, 240, 180), f"10:00:{number // 3:02}")
        (tmp_path / f"{number}").write_bytes(shot + bytes(number))
    index = Index.of(sorted(tmp_path.iterdir()))
    linker = links.Linker(index)
    assert any(link.relation is None for file in index.files for link in linker.links(file))
    found = [
        {int(Path(path).name) for path in group.photos} for group in find_duplicates(index) if group.kind == "copy"
    ]
    assert sorted(found, key=min) == [{first, first + 1, first + 2} for first in range(0, 12, 3)]


def test_an_empty_index_has_no_duplicates():
    assert find_duplicates(Index.of([])) == []


def test_real_photos(shared_photos):
    edits, turns = (sorted((shared_photos / "files" / name).iterdir()) for name in ("edits", "orientation"))
    unrelated = sorted((shared_photos / "unrelated" / "photos").iterdir())
    groups = find_duplicates(Index.of([*edits, *turns, *unrelated]))
    # Each of the turned files bears its own number.
    assert names(groups) == [("copy", *(p.name for p in edits)), ("same-scene", *(p.name for p in turns))]
    assert Path(groups[0].keep).name == "aaa-orig.jpg"
