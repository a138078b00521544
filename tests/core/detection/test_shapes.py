"""Simple logos, found by their outlines."""

import cv2
import numpy as np
import pytest

from odd_core import Detector, train_model
from odd_core.detection.effort import BUDGETS
from odd_core.detection.merging import merge_views
from odd_core.detection.shapes.drawings import draw
from odd_core.detection.shapes.fourier import align, describe, distinctiveness, least_distances, resample
from odd_core.detection.shapes.level_lines import as_pairs, level_lines
from odd_core.detection.shapes.search import find_by_shape
from odd_core.detection.shapes.tracing import is_simple, trace
from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import LOOK_ALIKE, SCORE_FLOOR, Effort
from odd_core.geometry.polygons import rectangle
from tests.pictures import background, page, texture

BOLT = np.array([[10, -50], [-35, 10], [-5, 10], [-15, 50], [40, -15], [8, -15], [30, -50]])
HALF_EN = np.array([[-40, 50], [-40, -50], [-15, -50], [18, 10], [18, -50]])
EN = np.concatenate([HALF_EN, -HALF_EN])
SQUARE = rectangle((-50, -50), (50, 50))
BLACK, WHITE, RED, GREEN, BLUE = (0, 0, 0), (255, 255, 255), (220, 30, 40), (20, 150, 60), (30, 70, 220)


def paint(picture, polygon, colour, centre, linear=((1, 0), (0, 1))):
    """Returns the bounds of what it painted."""
    corners = polygon @ np.transpose(linear) + centre
    cv2.fillPoly(picture, [np.int32(16 * corners)], colour, cv2.LINE_AA, 4)
    return *corners.min(axis=0), *corners.max(axis=0)


def reference(polygon, ink=BLACK, ground=WHITE):
    picture = np.full((140, 140, 3), ground, np.uint8)
    paint(picture, polygon, ink, (70, 70))
    return picture


def cloth(colour):
    return np.full((300, 400, 3), colour, np.uint8)


def by_shape(detector, photo, by_features=(), ignored=None):
    """What the search by shape finds, at the photo's own size."""
    scene = detector.describe(detector.read(photo), BUDGETS[Effort.FAST])
    found = find_by_shape(detector.model, scene, BUDGETS[Effort.NORMAL], by_features, ignored)
    return [each for each in found if each.score >= 0.5]


def spectrum(polygon):
    return describe(resample((polygon @ (1, 1j))[None], 96)).spectra


@pytest.fixture(scope="module")
def bolt():
    return Detector(train_model({"bolt": reference(BOLT)}))


@pytest.mark.parametrize("seed", range(5))
def test_a_descriptor_ignores_slant_turn_starting_point_and_direction(seed):
    rng = np.random.default_rng(seed)
    linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 2)[:, :2] @ (
        np.eye(2) + rng.uniform(-0.3, 0.3, (2, 2))
    )
    seen = spectrum(np.roll(BOLT, seed, axis=0)[::-1] @ linear.T + 300)
    same, other = (align(seen, spectrum(polygon))[0][0] for polygon in (BOLT, EN))
    assert same < 0.06 and other > 0.25
    assert least_distances(seen, spectrum(EN))[0, 0] <= other


def test_bars_and_triangles_are_not_distinctive():
    plain = spectrum(SQUARE * (3, 1)), spectrum(np.array([[0, 0], [90, 10], [20, 50]]))
    assert distinctiveness(np.concatenate(plain)).max() < 0.05 < 0.2 < distinctiveness(spectrum(BOLT))[0]


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (40, 40)])
def test_a_blank_picture_has_no_lines(size, bolt):
    blank = np.zeros((*size, 3), np.uint8)
    assert level_lines(blank, 24, chroma_pitch=2).points.shape[0] == 0
    assert bolt.detect(blank) == []


@pytest.mark.parametrize(
    ("ink", "ground"), [(BLACK, WHITE), (WHITE, BLUE), (RED, GREEN), ((200, 60, 60), (60, 130, 70))]
)
@pytest.mark.parametrize("linear", [((0.8, 0), (0, 0.8)), ((0.6, 0.3), (-0.1, 1)), ((0, -1.5), (1.3, 0.2))])
def test_a_shape_is_found_in_any_colours_and_at_a_slant(bolt, ink, ground, linear):
    photo = cloth(ground)
    bounds = paint(photo, BOLT, ink, (170, 140), linear)
    (found,) = by_shape(bolt, photo)
    assert found.bounds == pytest.approx(bounds, abs=6)


def test_detection_gives_every_copy_once(bolt):
    photo = background(1)
    for number in range(6):
        centre = 110 + 200 * (number % 3), 130 + 220 * (number // 3)
        paint(photo, SQUARE, BLUE, centre, 1.3 * np.eye(2))
        paint(photo, BOLT, RED, centre, ((0.7, 0.1 * number - 0.2), (0, 0.8)))
    assert len(bolt.detect(photo)) == 6


@pytest.mark.parametrize("other", [EN, SQUARE, BOLT * (-1, 1), np.delete(BOLT, [4, 5], axis=0)])
def test_other_shapes_and_the_mirror_image_are_not_found(bolt, other):
    photo = cloth(WHITE)
    paint(photo, other, BLACK, (170, 140))
    assert by_shape(bolt, photo) == []


def test_every_part_of_a_logo_must_be_there():
    def both(picture, second):
        paint(picture, BOLT, BLACK, (70, 70))
        paint(picture, second, BLACK, (180, 70))
        return picture

    detector = Detector(train_model({"logo": both(np.full((140, 250, 3), 255, np.uint8), EN)}))
    assert [len(by_shape(detector, both(cloth(GREEN), second))) for second in (EN, SQUARE * 0.8)] == [1, 0]


def test_a_letter_counts_alone_but_not_in_a_word():
    detector, photo = Detector(train_model({"n": reference(EN)})), cloth(WHITE)
    paint(photo, EN, BLACK, (200, 150), 0.55 * np.eye(2))
    assert len(by_shape(detector, photo)) == 1
    for x in (150, 250):
        paint(photo, SQUARE * (0.8, 1), BLACK, (x, 150), 0.55 * np.eye(2))
    assert by_shape(detector, photo) == []


def test_features_do_not_find_a_letter_in_a_word_either_but_do_in_a_row_of_its_copies():
    def between(neighbour, gap):
        photo = cloth(WHITE)
        for x, polygon in (200 - gap, neighbour), (200, EN), (200 + gap, neighbour):
            paint(photo, polygon, BLACK, (x, 150), ((0.9, -0.2), (0, 0.9)))
        return photo

    detector = Detector(train_model({"n": reference(EN)}))
    [in_word] = detector.detect(between(SQUARE * (0.5, 1), 72), SCORE_FLOOR)
    assert (in_word.score, in_word.reason) == (SCORE_FLOOR, LOOK_ALIKE)
    assert len(detector.detect(between(EN, 86))) == 3


def test_a_building_against_the_sky_is_no_simple_shape():
    skyline = reference(SQUARE * (1.4, 1))[..., :1] < 128
    facade = cv2.resize(texture(2, 420, 420), (140, 140), interpolation=cv2.INTER_NEAREST) // 2
    assert [is_simple(np.where(skyline, each, np.uint8(200))) for each in (facade, 0 * facade)] == [False, True]


def test_a_coloured_ground_belongs_to_the_design():
    detector, counts = Detector(train_model({"button": reference(BOLT, WHITE, RED)})), []
    for ground in (RED, BLUE):
        photo = cloth(ground)
        paint(photo, BOLT, WHITE, (170, 140))
        counts.append(len(by_shape(detector, photo)))
    assert counts == [1, 0]


def test_a_solid_shape_on_white_is_the_same_in_another_colour():
    arrow = np.array([[-50, -35], [10, -35], [10, -55], [55, 0], [10, 55], [10, 35], [-50, 35], [-25, 0]])
    photo = cloth(BLUE)
    paint(photo, arrow, WHITE, (170, 140))
    assert len(by_shape(Detector(train_model({"arrow": reference(arrow, RED)})), photo)) == 1


def test_a_silhouette_with_a_picture_in_it_is_no_drawing():
    inside = reference(BOLT)[..., :1] < 128
    traced = trace(reference(BOLT))[1][0]
    pictures = reference(BOLT), np.where(inside, texture(2, 140, 140), 255).astype(np.uint8)
    assert [draw(0, cv2.resize(picture, (128, 128)), traced) is None for picture in pictures] == [False, True]


def test_what_features_have_settled_stands_and_ignored_views_are_not_sought(bolt):
    photo = cloth(WHITE)
    left, top, right, bottom = paint(photo, BOLT, BLACK, (170, 140))

    def count(score, reason=None):
        there = Hypothesis(0, 0, rectangle((left, top), (right, bottom)), score, np.arange(9), reason=reason)
        return len(by_shape(bolt, photo, [there]))

    assert [count(0.3), count(0.9), count(SCORE_FLOOR, LOOK_ALIKE)] == [1, 0, 0]
    assert by_shape(bolt, photo, ignored=np.ones(len(bolt.model.views.objects), bool)) == []


def test_a_find_by_shape_keeps_its_outline_when_merged(bolt):
    fitted = Hypothesis(0, 0, rectangle((10, 10), (60, 60)), 0.9, np.empty(0, int))
    doubtful = Hypothesis(0, 0, rectangle((0, 0), (90, 90)), 0.3, np.arange(4))
    (merged,) = merge_views([doubtful, fitted, doubtful], np.full((4, 2), 30.0), bolt.model.views)
    assert merged is fitted


@pytest.mark.parametrize("step", [16, 24])
def test_level_lines_are_the_contours_of_each_threshold(step):
    gray = cv2.cvtColor(texture(3, 200, 150), cv2.COLOR_RGB2GRAY)
    lines, smooth = level_lines(np.dstack([gray] * 3), step), cv2.GaussianBlur(gray, (3, 3), 0)
    thresholds = [each for each in range(step // 2, 256, step) if each >= smooth.min()]
    for threshold in thresholds:
        contours = cv2.findContours(np.uint8(smooth > threshold), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        own = lines.select(lines.levels == threshold)
        assert sorted(own.lengths) == sorted(len(each) for each in contours if len(each) >= 36)
        for points, length in zip(as_pairs(own.points).tolist(), own.lengths, strict=True):
            (twin,) = (each for each in contours if len(each) == length and points[0] in each[:, 0].tolist())
            assert all(point in twin[:, 0].tolist() for point in points[::8])
            assert cv2.contourArea(np.float32(points), True) * cv2.contourArea(twin, True) >= 0
    assert len(lines.levels) > 50
    assert set(lines.levels) <= set(thresholds)
    strong = level_lines(np.dstack([gray] * 3), step, 30)
    assert len(strong.levels) == pytest.approx((lines.contrasts >= 30).sum(), rel=0.05)


def test_a_model_without_simple_logos_has_no_shapes_to_seek():
    model = train_model({"pack": texture(1), "page": page(1, 450, 600), "square": reference(SQUARE)})
    assert model.views.artwork.any() and model.shapes is None


def test_a_shaded_thing_is_no_logo():
    flat = np.full((140, 140, 3), 255, np.uint8)
    paint(flat, BOLT, BLACK, (70, 70))
    shaded = np.maximum(flat, np.uint8(np.arange(140) * 6 % 140)[:, None, None])
    assert train_model({"bolt": flat}).shapes and train_model({"bolt": shaded}).shapes is None


def test_a_look_alike_beside_a_copy_has_no_say_in_its_box(bolt):
    copy = Hypothesis(0, 0, rectangle((0, 0), (100, 100)), 0.9, np.arange(4))
    beside = Hypothesis(0, 0, rectangle((70, 0), (170, 100)), 0.3, np.arange(4, 400), reason=LOOK_ALIKE)
    assert merge_views([copy, beside], np.full((400, 2), 80.0), bolt.model.views) == [copy]
