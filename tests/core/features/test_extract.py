import cv2
import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from odd_core.features import sift
from odd_core.features.extract import extract, inverted, mirrored
from odd_core.features.hessian import detect_keypoints
from odd_core.features.patches import polar_gradients
from odd_core.features.pyramid import build_pyramid, levels_of
from tests import pictures

GRAY = cv2.cvtColor(pictures.texture(3, 257, 257), cv2.COLOR_RGB2GRAY)


def blob(centre, covariance):
    offsets = np.moveaxis(np.mgrid[:160, :160][::-1], 0, -1) - centre
    return (40 + 180 * np.exp(-0.5 * ((offsets @ np.linalg.inv(covariance)) * offsets).sum(-1))).astype(np.uint8)


def nearest(a, b):
    return (a.descriptors.astype(np.float32) @ b.descriptors.T.astype(np.float32)).argmax(1)


@pytest.mark.parametrize("sigma", [2.0, 3.3, 6.0, 11.0])
def test_a_blob_is_found_at_its_place_and_size(sigma):
    peaks = detect_keypoints(build_pyramid(blob((80.4, 71.7), sigma**2 * np.eye(2))))
    x, y, size, _ = peaks[peaks[:, 3].argmax()]
    assert (x, y) == pytest.approx((80.4, 71.7), abs=0.1 * sigma)
    assert size == pytest.approx(sigma, rel=0.12)


def test_each_level_is_the_picture_under_its_gaussian():
    pyramid = build_pyramid(GRAY)
    for octave, level in [(0, 0), (0, 4), (1, 0), (2, 3)]:
        sigma = np.sqrt(4 ** (octave + level / 3) - 0.5**2)
        expected = cv2.GaussianBlur(GRAY.astype(np.float32), (0, 0), sigma)[:: 2**octave, :: 2**octave]
        assert abs(levels_of(pyramid, octave)[level, :, : expected.shape[1]] - expected)[6:-6, 6:-6].max() < 1.5


@pytest.mark.parametrize(("width", "height"), [(160, 100), (145, 67), (47, 133)])
def test_the_peaks_are_the_maxima_of_the_hessian_up_to_every_border(width, height):
    pyramid = build_pyramid(GRAY[:height, :width])
    levels = levels_of(pyramid, 0)[:, :, :width].astype(float)
    xx, yy = (np.roll(levels, 1, axis) + np.roll(levels, -1, axis) - 2 * levels for axis in (2, 1))
    xy = np.gradient(np.gradient(levels, axis=1), axis=2)
    response = abs(xx * yy - xy**2) * 2 ** (4 * np.arange(5) / 3)[:, None, None]
    neighbours = np.ones((3, 3, 3), bool)
    neighbours[::2, ::2, ::2] = False
    is_maximum = (response == maximum_filter(response, footprint=neighbours)) & (response > 1)
    expected = np.argwhere(is_maximum[1:4, 2:-2, 2:-2])[:, :0:-1] + 2
    found = detect_keypoints(pyramid._replace(octaves=pyramid.octaves[:1]))[:, :2]
    assert len(expected) > 30
    assert sorted(found.round().tolist()) == sorted(expected.tolist())


def test_a_frame_takes_the_shape_of_its_blob():
    turn = cv2.getRotationMatrix2D((0, 0), 30, 1)[:, :2]
    features = extract(blob((80, 80), turn @ np.diag([8.0**2, 4.0**2]) @ turn.T), 1)
    axes, lengths, _ = np.linalg.svd(features.frames[0])
    assert lengths[0] / lengths[1] == pytest.approx(2, rel=0.2)
    assert abs(axes[:, 0] @ turn[:, 0]) > 0.99


def test_polar_gradients_agree_with_numpy():
    patch = np.random.default_rng(0).normal(0, 30, (12, 12)).astype(np.float32)
    magnitudes, turns = np.empty((2, 10, 12), np.float32)
    polar_gradients(patch.ravel(), 12, magnitudes.ravel(), turns.ravel())
    gradients = (patch[1:-1, 2:] - patch[1:-1, :-2]) + 1j * (patch[2:, 1:-1] - patch[:-2, 1:-1])
    np.testing.assert_allclose((magnitudes * np.exp(2j * np.pi * turns))[:, 1:-1], gradients, rtol=1e-3)


@pytest.mark.parametrize(("degrees", "squeeze"), [(0, 0.5), (37, 0.6), (180, 1), (260, 0.7)])
def test_features_survive_a_turn_and_a_slant(degrees, squeeze):
    linear = cv2.getRotationMatrix2D((0, 0), degrees, 1.1)[:, :2] @ np.diag([squeeze, 1])
    warp = np.c_[linear, 200 - linear @ (128, 128)]
    a, b = extract(GRAY, 200), extract(cv2.warpAffine(GRAY, warp, (400, 400)), 600)
    b = b[nearest(a, b)]
    right = np.linalg.norm(a.points @ linear.T + warp[:, 2] - b.points, axis=1) < 3
    assert right.mean() > 0.3
    assert np.median(b.frames[right] @ np.linalg.inv(a.frames[right]), axis=0) == pytest.approx(linear, abs=0.15)
    assert np.linalg.norm(a.descriptors, axis=1) == pytest.approx(sift.LENGTH, rel=0.01)


@pytest.mark.parametrize(("derive", "gray"), [(lambda f: mirrored(f, 257), GRAY[:, ::-1]), (inverted, 255 - GRAY)])
def test_permuted_features_are_those_of_the_changed_picture(derive, gray):
    derived, extracted = derive(extract(GRAY, 200)), extract(gray, 200)
    extracted = extracted[nearest(derived, extracted)]
    for field in ("points", "frames", "descriptors"):
        assert np.percentile(abs(getattr(derived, field).astype(float) - getattr(extracted, field)), 80) < 0.01


def test_a_mask_confines_features():
    mask = np.zeros_like(GRAY)
    mask[50:120, 100:] = 1
    points = extract(GRAY, 50, mask).points
    assert len(points) == 50
    assert (points.min(0) > (99, 49)).all() and points[:, 1].max() < 120


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (10, 10), (200, 300)])
def test_a_blank_picture_has_no_features(shape):
    features = extract(np.full(shape, 90, np.uint8), 100)
    assert (features.points.shape, features.frames.shape, features.descriptors.shape) == ((0, 2), (0, 2, 2), (0, 128))
