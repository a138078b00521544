"""The default method from references to boxes, on copies planted at known places."""

import cv2
import numpy as np
import pytest

from odd_core import Detector, DetectSettings, Model, OddError
from odd_core.detection.references import DescribedReference, describe_reference
from odd_core.detection.training import train
from odd_core.detection.types import Effort, Reference
from tests.pictures import background, encode, plant, scene, texture


def logo(ink, ground):
    picture = np.full((130, 330, 3), ground, np.uint8)
    cv2.putText(picture, "Kwyx", (112, 88), cv2.FONT_HERSHEY_DUPLEX, 2.4, ink, 5, cv2.LINE_AA)
    cv2.fillPoly(picture, [np.int32([[12, 110], [55, 12], [100, 110], [55, 78]])], ink, cv2.LINE_AA)
    return picture


def described(**named):
    return [
        describe_reference(Reference(name.partition("_")[0], name), encode(pixels, "PNG"))
        for name, pixels in named.items()
    ]


def trained(**named):
    return Detector(train(described(**named), []).model)


def iou(a, b):
    shared = np.prod((np.minimum(np.add(a[:2], a[2:]), np.add(b[:2], b[2:])) - np.maximum(a[:2], b[:2])).clip(0))
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def assert_finds(detections, expected, least=0.85):
    assert sorted(found.object for found in detections) == sorted(name for name, _ in expected)
    for name, box in expected:
        assert max(iou(found.box, box) for found in detections if found.object == name) > least


@pytest.fixture(scope="module")
def detector():
    return trained(mug=texture(0), tin=texture(1), logo=logo((20, 20, 90), (255, 255, 255)))


def test_several_objects_and_copies_in_one_photo(detector, tmp_path):
    photo, boxes = scene(0, texture(0), texture(1), texture(0), texture(9))
    (tmp_path / "a.png").write_bytes(encode(photo, "PNG"))
    assert_finds(detector.detect(photo), [*zip(["mug", "tin", "mug"], boxes, strict=False)], 0.95)
    assert detector.detect(tmp_path / "a.png") == detector.detect(photo)


@pytest.mark.parametrize("seed", range(12))
def test_any_turn_and_size(detector, seed):
    rng, photo = np.random.default_rng(seed), background(seed)
    box = plant(photo, texture(1), (320, 240), rng.uniform(0.3, 1.5), rng.uniform(0, 360))
    assert_finds(detector.detect(encode(photo)), [("tin", box)])


@pytest.mark.parametrize("hidden", [np.s_[:, :320], np.s_[240:], np.s_[220:255]])
def test_a_half_hidden_object_keeps_its_whole_box(detector, hidden):
    photo = background(1)
    box = plant(photo, texture(0), (320, 240))
    photo[hidden] = background(2)[hidden]
    assert_finds(detector.detect(photo), [("mug", box)])


@pytest.mark.parametrize("pitch", [(310, 240), (241, 181)], ids=["apart", "touching"])
def test_twenty_copies_on_a_shelf_are_twenty_boxes(detector, pitch):
    photo = background(3, 1600, 1000)
    boxes = [plant(photo, texture(0), (170 + pitch[0] * (n % 5), 140 + pitch[1] * (n // 5))) for n in range(20)]
    assert_finds(detector.detect(encode(photo)), [("mug", box) for box in boxes])


def test_a_logo_is_found_light_on_dark(detector):
    photo = background(4)
    box = plant(photo, logo((250, 240, 200), (60, 10, 10)), (300, 220), 0.8, 10)
    assert_finds(detector.detect(photo), [("logo", box)], 0.6)


def test_a_black_and_white_photo_matches_a_colour_reference(detector):
    photo, boxes = scene(5, texture(1))
    assert_finds(detector.detect(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)), [("tin", boxes[0])])


@pytest.mark.parametrize(("effort", "width"), [(Effort.NORMAL, 300), (Effort.THOROUGH, 120)])
def test_a_small_object_in_a_12_megapixel_photo(detector, effort, width):
    photo = cv2.resize(texture(7, 1008, 756), (4032, 3024))
    box = plant(photo, texture(0), (2900, 1100), width / 240, 12)
    assert_finds(Detector(detector.model, DetectSettings(effort=effort)).detect(encode(photo)), [("mug", box)], 0.7)


def test_look_alikes_are_told_apart_by_colour():
    red = texture(0)
    blue = cv2.cvtColor(cv2.cvtColor(red, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    photo, boxes = scene(6, blue, red)
    assert_finds(trained(red=red, blue=blue).detect(photo), [("blue", boxes[0]), ("red", boxes[1])])


def test_a_logo_on_an_enrolled_product_is_found_too():
    mark, pack, photo = logo((20, 20, 90), (255, 255, 255)), texture(2, 400, 360), background(7)
    x, y, width, height = plant(pack, mark, (200, 100), 0.6)
    box = plant(photo, pack, (320, 240))
    assert_finds(
        trained(pack=pack, logo=mark).detect(photo), [("pack", box), ("logo", (x + 120, y + 60, width, height))], 0.6
    )


def test_a_transparent_ground_is_no_part_of_the_box():
    alpha = np.zeros((300, 400), np.uint8)
    alpha[60:240, 80:320] = 255
    photo, boxes = scene(8, texture(4, 400, 300)[60:240, 80:320])
    assert_finds(trained(mug=np.dstack([texture(4, 400, 300), alpha])).detect(photo), [("mug", boxes[0])], 0.9)


def test_the_table_that_uncropped_references_stand_on_is_no_object():
    def on_table(*things):
        table = (texture(8, 640, 480) * (0.3, 0.5, 0.2)).astype(np.uint8)
        return table, [
            plant(table, (thing * (0.3, 0.7, 0.7) + (170, 0, 50)).astype(np.uint8), (320, 240)) for thing in things
        ]

    detector = trained(mug=on_table(texture(0))[0], tin=on_table(texture(1))[0])
    assert detector.detect(on_table()[0]) == []
    assert [found.object for found in detector.detect(on_table(texture(1))[0])] == ["tin"]
    photo = background(9)
    box = plant(photo, on_table(texture(0))[0][150:330, 200:440], (250, 200))
    assert_finds(detector.detect(photo), [("mug", box)], 0.7)


def test_a_reference_given_many_times_is_still_found():
    photo, boxes = scene(11, texture(0))
    assert_finds(trained(**{f"mug_{n}": texture(0) for n in range(12)}).detect(photo), [("mug", boxes[0])])


def test_nothing_is_found_in_nothing(detector):
    stripes = np.tile(np.uint8([0] * 9 + [255] * 9), (400, 30))
    blanks = [np.zeros(shape, np.uint8) for shape in ((1, 1), (4, 900), (12, 12), (300, 400, 3))]
    for photo in (*blanks, stripes, *(texture(seed, 640, 480) for seed in range(20, 26)), *map(background, range(8))):
        assert detector.detect(photo) == []


def test_training_is_independent_of_order_and_names_shared_pictures():
    references = described(mug=texture(0), tin=texture(1), box=texture(0)[1:], wall=np.full((90, 90, 3), 200, np.uint8))
    training = train(references, [])
    assert (
        train([DescribedReference.from_bytes(d.to_bytes()) for d in references[::-1]], []).model.id == training.model.id
    )
    assert [(a.name, b.name) for a, b in training.shared] == [("box", "mug")]


def test_a_saved_model_detects_alike_and_a_damaged_one_is_named(detector, tmp_path):
    path, photo = tmp_path / "m.odd", scene(10, texture(0))[0]
    detector.model.save(path)
    assert Detector.load(path).detect(photo) == detector.detect(photo) != []
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(OddError, match=r"m\.odd: the model is damaged"):
        Model.load(path)
