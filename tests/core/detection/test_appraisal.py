from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from odd_core.detection.embedding import selection
from odd_core.detection.embedding.proposals import Region
from odd_core.detection.embedding.scoring import clarity, doubt
from odd_core.detection.references import describe_reference
from odd_core.detection.training import train
from odd_core.detection.training.appraisal import appraise, plain_objects, too_plain
from odd_core.detection.types import Reference
from tests.pictures import texture
from tests.solids import BLUE, DUCK, TOWER, YELLOW, solid, stand


def described(**objects):
    return [
        describe_reference(Reference(name, f"{name}/{number}"), picture)
        for name, pictures in objects.items()
        for number, picture in enumerate(pictures)
    ]


def icon(colour=(200, 30, 30)):
    picture = np.full((160, 150, 3), colour, np.uint8)
    return cv2.fillPoly(picture, [np.array([[40, 30], [125, 80], [40, 130]])], (255, 255, 255), cv2.LINE_AA)


def on_white(rgba):
    picture = np.full((150, 170, 3), 255, np.uint8)
    stand(picture, rgba, 20, 15)
    return picture


def test_a_reference_is_too_plain_if_it_is_not_found_again_whatever_its_number_of_features():
    grain = np.random.default_rng(0).normal(180, 3, (200, 250, 1)).repeat(3, axis=2).astype(np.uint8)
    references = described(blank=[np.full((90, 90, 3), 200, np.uint8)], icon=[icon()], print=[texture(0)], wall=[grain])
    assert len(references[3].views[0].features) > len(references[1].views[0].features)
    warned = too_plain(train(references, []), map(appraise, references))
    assert [reference.name for reference in warned] == ["blank/0", "wall/0"]


@pytest.fixture(scope="module")
def mixed():
    panorama = texture(1, 400, 150)
    sides = [panorama[:, left : left + 240] for left in (0, 80, 160)]
    references = described(
        duck=[solid(DUCK, YELLOW)],
        packshot=[on_white(solid(TOWER, BLUE))],
        icon=[icon()],
        cover=[texture(0)],
        can=[(side * (1, 0.8, 0.3)).astype(np.uint8) for side in sides],
        building=[side[..., 0] for side in sides],
        logo=[texture(2)[..., :1] * np.uint8(tint) for tint in ((1, 0, 0), (1, 1, 0), (0, 1, 1))],
    )
    return train(references, []).reference_views, [*map(appraise, references)]


def test_shaded_solids_are_plain_objects_but_icons_and_print_are_not(mixed):
    assert plain_objects(mixed[1]) == ["duck", "packshot"]


def test_the_network_suits_plain_solids_and_then_printed_ones_that_keep_their_colours(mixed):
    names = [mixed[0].objects[number].id for number, _ in selection.suitable(*mixed)]
    assert (set(names[:2]), names[2:]) == ({"duck", "packshot"}, ["can"])


@pytest.mark.parametrize(
    ("chroma", "detail", "contrast", "side", "expected"),
    [
        (0.7, 0.03, 0.4, 8, 0),
        (0.05, 0.03, 0.4, 8, 1),
        (0.7, 0.4, 0.4, 8, 1),
        (0.05, 0.4, 0.1, 8, 0),
        (0.05, 0.4, 0.1, 32, 1),
    ],
    ids=[
        "a clear yellow duck",
        "a clear white mug",
        "a clear printed can",
        "a half-hidden carton",
        "a shelf of cartons",
    ],
)
def test_the_network_alone_may_name_a_clear_thing_only_by_its_colour(chroma, detail, contrast, side, expected):
    exemplars = SimpleNamespace(chroma=np.float32(chroma), detail=np.float32(detail))
    heat = np.full((48, 64), 0.5)
    heat[4 : 4 + side, 4 : 4 + side] += contrast
    assert doubt(exemplars, clarity(heat, [Region(4, 4, side, side)])) == expected
