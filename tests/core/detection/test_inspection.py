"""The kernels of inspection against plain statements of them, and its alignment on a known bend."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import minimum_filter

from odd_core import Detector, train_model
from odd_core.detection.inspection import colour_comparison, guided_matching, print_comparison
from odd_core.geometry.homography import invert
from odd_core.geometry.matches import Regions
from odd_core.vocabulary.blocks import pack_blocks
from tests.pictures import background, plant, texture


def test_invert():
    h = np.array([[1.2, 0.1, 30], [-0.2, 0.9, 4], [1e-3, 2e-4, 1]])
    assert invert(h) == pytest.approx(np.linalg.inv(h))


@pytest.mark.parametrize("radius", [1, 6])
def test_distance_to_nearby(radius):
    a, b = np.random.default_rng(radius).random((2, 3, 5, 9), np.float32)
    every = np.linalg.norm(a[:, :, :, None, None] - b[:, None, None], axis=0)
    least = minimum_filter(every, (1, 1, 2 * radius + 1, 2 * radius + 1), mode="nearest")
    assert colour_comparison._distance_to_nearby(a, b, radius) == pytest.approx(np.einsum("yxyx->yx", least), abs=1e-5)


def test_guided_matches_are_the_nearest_codes_among_nodes_in_place():
    rng = np.random.default_rng(0)
    nodes = Regions(
        rng.uniform(1, 99, (60, 2)).astype(np.float32), np.tile(np.eye(2, dtype=np.float32) * 3, (60, 1, 1))
    )
    codes = rng.integers(-30, 30, (60, 64)).astype(np.int8)
    seen = Regions(2 * nodes.points + np.float32(50), 2 * nodes.frames)
    seen.points[:10] = np.roll(seen.points[:10] - 50 + 100, 1) % 198 + 51  # in the wrong place
    seen.frames[10:20] *= -1  # turned
    photo = guided_matching.Described(seen, codes + rng.integers(-3, 4, codes.shape).astype(np.int8))
    view_from_photo = invert(np.array([[2.0, 0, 50], [0, 2, 50], [0, 0, 1]]))
    view, sample = guided_matching.Described(nodes, codes), pack_blocks(photo.codes, np.arange(256) * 59 // 255)
    (_, weights, _, sources, targets), inside = guided_matching._nearest_within_reach(
        view, (100.0, 100.0), photo, sample, view_from_photo
    )
    assert (sources.tolist(), targets.tolist(), inside) == ([*range(20, 60)], [*range(20, 60)], 60)
    assert weights.min() > 0.9


@pytest.mark.parametrize("axis", [0, 1])
def test_between_is_the_lesser_of_the_running_maxima_from_both_ends(axis):
    values = np.random.default_rng(0).random((7, 11), np.float32)
    after = np.flip(np.maximum.accumulate(np.flip(values, axis), axis), axis)
    expected = np.minimum(np.maximum.accumulate(values, axis), after)
    assert print_comparison._between(values, axis == 1).tolist() == expected.tolist()


def test_a_bent_copy_agrees_and_a_patch_on_it_is_located():
    picture, (y, x) = texture(0, 300, 300), np.mgrid[:300, :300].astype(np.float32)
    bent = cv2.remap(picture, x, y + 9 * np.sin(x / 95), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    bent[90:170, 150:230] = texture(1, 80, 80)
    photo, detector = background(0), Detector(train_model({"it": picture}))
    plant(photo, bent, (320, 240))
    whole = (each.inspection for each in detector.trace(detector.read(photo)).candidates if each.view == 0)
    differs = cv2.resize(next(filter(None, whole)).other_print, (30, 30), interpolation=cv2.INTER_AREA)
    assert differs[11:16, 16:22].mean() > 0.5 > 0.05 > differs[20:].mean()
