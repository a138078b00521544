import numpy as np
import pytest

from odd_core.diagnostics.coverings import cover_sphere, covering_radius, plan_ring, plan_sphere
from odd_core.errors import OddError

# Table 1 of Vajda et al., from 4 cameras on.
TABLE_1 = [70.53, 63.43, 54.74, 51.03, 48.14, 45.88, 42.31, 41.43, 37.38, 37.07, 34.94, 34.04, 32.90]


def widest_gap(covering):
    """By brute force, from the angles that users are told."""
    azimuth, elevation = np.radians([(camera.azimuth, camera.elevation) for camera in covering.cameras]).T
    cameras = [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    directions = np.random.default_rng(0).normal(size=(100_000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return np.degrees(np.arccos((directions @ cameras).max(axis=1).min()))


@pytest.mark.parametrize(("count", "published"), list(enumerate(TABLE_1, 4)))
def test_coverings_match_the_papers_table(count, published):
    covering = cover_sphere(count)
    assert len(covering.cameras) == count
    assert covering.radius == pytest.approx(published, abs=0.05)
    assert published - 1 < widest_gap(covering) < published + 0.1


def test_the_papers_47_degrees_take_4_photos_for_a_ring_and_9_for_a_sphere():
    assert [camera.azimuth for camera in plan_ring(47).cameras] == [0, 90, 180, 270]
    assert len(plan_sphere(47).cameras) == 9


@pytest.mark.parametrize("angle", range(33, 71))
def test_a_plan_has_the_fewest_cameras_that_the_table_allows(angle):
    assert len(plan_sphere(angle).cameras) == 4 + sum(radius > angle for radius in TABLE_1)


@pytest.mark.parametrize(("angle", "count"), [(180, 1), (120, 2), (90, 2), (89, 4), (71, 4)])
def test_wide_angles(angle, count):
    plan = plan_sphere(angle)
    assert len(plan.cameras) == count
    assert widest_gap(plan) <= angle


def test_a_narrow_angle_is_still_covered():
    assert widest_gap(plan_sphere(15)) <= 15


def test_the_radius_of_an_octahedron():
    assert covering_radius(np.vstack([np.eye(3), -np.eye(3)])) == pytest.approx(np.degrees(np.arccos(3**-0.5)))


@pytest.mark.parametrize("angle", [0, 9.9, 181, float("nan")])
def test_an_impossible_angle_is_refused(angle):
    with pytest.raises(OddError, match="between 10 and 180"):
        plan_sphere(angle)
