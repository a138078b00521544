"""Is it this one? Each object alone in its model, against things that only resemble it."""

import cv2
import numpy as np
import pytest

from odd_core import Detector, train_model
from odd_core.detection.types import LOOK_ALIKE
from tests.pictures import background, encode, pack, page, plant, scene, texture


def alone(picture):
    return Detector(train_model({"it": picture}))


def photo_of(picture, seed=0):
    photo = background(seed)
    plant(photo, picture, (320, 240), 0.9, 7)
    return encode(photo)


def button(colour):
    tile = np.full((200, 200, 3), 255, np.uint8)
    cv2.rectangle(tile, (6, 6), (193, 193), colour, cv2.FILLED)
    cv2.fillPoly(tile, [np.int32([[40, 30], [160, 70], [95, 85], [130, 135], [55, 100]])], (255,) * 3, cv2.LINE_AA)
    return cv2.putText(tile, "Mode", (40, 178), cv2.FONT_HERSHEY_DUPLEX, 1.4, (255,) * 3, 2, cv2.LINE_AA)


BUTTONS = {"red": button((215, 45, 45)), "blue": button((30, 110, 235)), "grey": button((130, 130, 130))}


@pytest.mark.parametrize("seed", range(4))
def test_another_flavour_is_kept_below_the_threshold_as_a_look_alike(seed):
    detector = alone(pack(seed, 10))
    assert [(each.score > 0.9, each.reason) for each in detector.detect(photo_of(pack(seed, 10)))] == [(True, None)]
    (sibling,) = detector.examine(photo_of(pack(seed, 11))).detections
    assert (sibling.score < 0.5, sibling.reason) == (True, LOOK_ALIKE)


def test_the_same_print_in_other_colours_is_another_object():
    assert alone(texture(3)).detect(photo_of(np.roll(texture(3), 1, axis=2))) == []


def test_warm_dim_light_is_no_other_colour():
    photo = (scene(1, texture(3))[0] * (0.75, 0.6, 0.42)).astype(np.uint8)
    assert len(alone(texture(3)).detect(photo)) == 1


@pytest.mark.parametrize("enrolled", BUTTONS)
def test_grey_against_a_colour_is_a_difference(enrolled):
    detector = alone(BUTTONS[enrolled])
    assert [name for name, each in BUTTONS.items() if detector.detect(photo_of(each))] == [enrolled]


def test_a_grey_photo_may_show_a_coloured_object_but_rather_a_grey_one():
    photo = cv2.imdecode(np.frombuffer(photo_of(BUTTONS["grey"]), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert len(alone(BUTTONS["red"]).detect(photo)) == 1
    assert [each.object for each in Detector(train_model(BUTTONS)).detect(photo)] == ["grey"]


def test_one_page_of_print_is_not_the_next():
    detector = alone(page(0))
    assert [seed for seed in range(5) if detector.detect(encode(page(seed)))] == [0]


def test_renaming_objects_changes_no_score():
    pictures, photo = [texture(seed) for seed in range(4)], scene(2, texture(1)[:, :100], pack(3, 9))[0]
    first, second = (Detector(train_model(dict(zip(names, pictures, strict=True)))) for names in ("abcd", "zqay"))
    scores = [[each.score for each in detector.examine(photo).detections] for detector in (first, second)]
    assert scores[0] == scores[1] != []


def test_adding_unrelated_objects_changes_no_score():
    photos = [scene(seed, texture(1)[:side, :side])[0] for seed, side in enumerate((70, 90, 110, 130))]
    detectors = (Detector(train_model({f"{n}": texture(n) for n in range(1, end)})) for end in (2, 12))
    alone, among = (
        [each.score for photo in photos for each in detector.examine(photo).detections if each.object == "1"]
        for detector in detectors
    )
    assert alone == among and min(alone) < 0.99


def test_a_crowded_shelf_is_searched_again_and_a_photo_of_nothing_is_not():
    packs = {f"pack{seed}": texture(seed, 200, 280) for seed in range(8)}
    detector, shelf = Detector(train_model(packs)), background(0, 3600, 1700)
    for place in range(60):
        plant(shelf, packs[f"pack{place * 5 % 8}"], (150 + 235 * (place % 15), 230 + 410 * (place // 15)))
    assert len(detector.detect(encode(shelf))) == 60
    assert max(detector.trace(detector.read(encode(texture(20, 3600, 1700)))).size) < 1024
