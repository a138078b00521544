import cv2
import numpy as np
import pytest

from odd_core.geometry.homography import linearise
from odd_core.geometry.polygons import clip_to_frame, contains, rectangle


@pytest.mark.parametrize("winding", [1, -1])
def test_contains_agrees_with_opencv(winding):
    rng = np.random.default_rng(0)
    hull, points = cv2.convexHull(rng.random((9, 2), np.float32))[::winding, 0], rng.random((200, 2))
    assert contains(hull, points).tolist() == [cv2.pointPolygonTest(hull.copy(), p, False) > 0 for p in points.tolist()]


def test_clipping_keeps_what_is_inside_the_frame():
    def bounds(near, far):
        inside = clip_to_frame(rectangle(near, far), (40, 30))
        return inside if inside is None else [*inside.min(0), *inside.max(0)]

    assert bounds((0, 0), (40, 30)) == [0, 0, 40, 30]
    assert bounds((-9, 10), (20, 99)) == [0, 10, 20, 30]
    assert bounds((40, 0), (50, 30)) is bounds((60, 0), (70, 30)) is None


def test_linearise_agrees_with_finite_differences():
    rng = np.random.default_rng(1)
    homography, points = np.eye(3) + rng.normal(0, 0.1, (3, 3)), rng.random((20, 2))
    moved, jacobians = linearise(homography, points)
    assert moved == pytest.approx(cv2.perspectiveTransform(points[None], homography)[0])
    for axis, step in enumerate(1e-6 * np.eye(2)):
        assert jacobians[..., axis] == pytest.approx((linearise(homography, points + step)[0] - moved) / 1e-6, abs=1e-4)
