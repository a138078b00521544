"""What only the files themselves can tell apart."""

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.core.duplicates.making import lettered, names, photo
from tests.pictures import background, encode, plant


def copies(groups):
    return [files for kind, *files in names(groups) if kind == "copy"]


def smaller(picture, factor):
    return cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def receipt(reference):
    screen = np.full((1500, 740, 3), 255, np.uint8)
    screen[:150] = 30, 70, 160
    for number, line in enumerate(["Payment sent", "To: Ada Byron", "From: Current account", "Status: Completed"]):
        screen = lettered(screen, line, 300 + 150 * number, 56, (0, 0, 0))
    return lettered(screen, f"Reference {reference}", 1000, 22, (110, 110, 110))


def test_screens_that_differ_in_one_digit_are_no_copies_and_each_keeps_its_own(groups_of):
    groups = groups_of(
        a=encode(receipt(50381), "PNG"),
        b=encode(receipt(50881), "PNG"),
        blank=encode(receipt(""), "PNG"),
        b_sent=encode(smaller(receipt(50881), 0.7), quality=70),
    )
    assert copies(groups) == [["b", "b_sent"]]


def test_a_small_and_faint_digit_tells_two_pages_apart(groups_of):
    def page(total):
        return lettered(receipt(1)[200:1100], f"Total {total}", 860, 14, (180, 180, 180))

    sent = {name: encode(smaller(page(total), 0.55), quality=80) for name, total in [("same", 1264), ("other", 1284)]}
    assert copies(groups_of(page=encode(page(1264), "PNG"), **sent)) == [["page", "same"]]


def test_a_thing_in_another_colour_is_not_spare(groups_of):
    def product(channel):
        picture = cv2.cvtColor(cv2.cvtColor(photo(0), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) // 2 + 40
        picture[80:280, 120:360, channel] += 80
        return picture

    assert [group.spare for group in groups_of(red=product(0), blue=product(2))] == [[]]


def test_a_screen_in_other_colours_is_not_spare(groups_of):
    [group] = groups_of(active=receipt(1), inactive=cv2.cvtColor(receipt(1), cv2.COLOR_RGB2GRAY))
    assert [group.advice(member) for member in group.members] == ["keep", "check"]


@pytest.mark.parametrize("factor", [0.5, 0.73, 0.87])
def test_a_resized_page_of_small_print_is_a_copy(groups_of, factor):
    page, rng = np.full((1400, 1000, 3), 250, np.uint8), np.random.default_rng(0)
    for y in range(60, 1360, 24):
        page = lettered(page, "".join(rng.choice(list("etaoinshrdlcumwfgyp    "), 110)), y, 16, (20, 20, 20))
    assert copies(groups_of(page=page, small=smaller(page, factor))) == [["page", "small"]]


@pytest.mark.parametrize("places", [[(200, 200), (206, 200)], [(100, 90), (380, 250)], [(200, 200), (-99, -99)]])
def test_a_small_subject_that_moved_or_left_made_another_shot(groups_of, places):
    frames = [photo(0), photo(0)]
    for frame, place in zip(frames, places, strict=True):
        plant(frame, background(1, 24, 24) // 2, place)
    assert names(groups_of(a=frames[0], b=frames[1])) == [("same-scene", "a", "b")]


@pytest.mark.parametrize("gain", [1, 0.6])
def test_two_exposures_from_a_tripod_differ_in_their_noise(groups_of, gain):
    scene, rng = cv2.GaussianBlur(photo(0), (0, 0), 1), np.random.default_rng(0)
    a, b = (rng.normal(scene * light, 4).clip(0, 255).astype(np.uint8) for light in (1, gain))
    assert names(groups_of(a=a, b=b)) == [("same-scene", "a", "b")]


def test_the_frames_of_a_bracket_differ_in_their_exif_and_an_export_that_rounds_it_does_not(groups_of):
    def exposed(seconds, gain):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ExposureTime] = seconds
        return encode((photo(0) * gain).astype(np.uint8), exif=exif)

    groups = groups_of(shot=exposed(1 / 120, 1), export=exposed(0.008, 0.8), darker=exposed(1 / 240, 0.7))
    assert copies(groups) == [["export", "shot"]]


def test_one_photo_under_two_captions_is_no_copy(groups_of):
    assert copies(groups_of(a=lettered(photo(0), "ROOM 12", 300), b=lettered(photo(0), "ROOM 47", 300))) == []


def test_a_translucent_watermark_is_an_overlay_and_not_spare(groups_of):
    marked = cv2.addWeighted(photo(0), 0.5, lettered(photo(0), "(c) STUDIO 24", 200), 0.5, 0)
    [group] = groups_of(marked=marked, plain=photo(0))
    assert (group.reason, group.members[1].differences, group.spare) == ("no caption or logo", ("overlaid",), [])


def test_a_small_view_of_all_and_a_sharp_view_of_a_part_are_no_copies(groups_of):
    whole = photo(0, 960, 720)
    assert copies(groups_of(whole=smaller(whole, 0.5), part=whole[100:600, 100:800])) == []


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "WEBP"])
def test_every_page_must_agree(groups_of, kind):
    def pages(*seeds, **options):
        first, *rest = (Image.fromarray(photo(seed, 240, 180)) for seed in seeds)
        return encode(first, kind, save_all=True, append_images=rest, **options)

    again = {"TIFF": {"compression": "tiff_lzw"}, "GIF": {"duration": 70}, "WEBP": {"quality": 60}}[kind]
    groups = groups_of(a=pages(0, 1, 2), again=pages(0, 1, 2, **again), b=pages(0, 1, 3), c=pages(0, 1), d=pages(0))
    assert copies(groups) == [["a", "again"]]
