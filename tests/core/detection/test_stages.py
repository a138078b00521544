"""The graph, the votes and the poses, on matches planted from known transforms."""

import cv2
import numpy as np
import pytest

from odd_core.detection.candidates import fit_candidates
from odd_core.detection.hough import cast_votes, find_peaks
from odd_core.features.extract import Features
from odd_core.geometry.graph import degrees, edges, vote_weights
from odd_core.geometry.homography import solve, stretches, transfer
from odd_core.geometry.matches import pair_up
from odd_core.geometry.polygons import overlap
from odd_core.geometry.pose import align

SIZES = np.float32([[300, 200]])
CORNERS = np.float64([[[0, 0], [300, 0], [300, 200], [0, 200]]])


def planted(seed, *poses, each=40, strays=100):
    """Regions that correspond one to one: `each` under every pose, then `strays` at random."""
    rng, count = np.random.default_rng(seed), each * len(poses) + strays

    def regions(extent):
        angles = rng.uniform(0, 2 * np.pi, count)
        turns = np.moveaxis([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]], -1, 0)
        return Features(rng.uniform(0, extent, (count, 2)), turns * rng.uniform(1.5, 4, (count, 1, 1)), np.empty(count))

    source, target = regions(SIZES[0]), regions(900)
    for i in range(each * len(poses)):
        x, y, *jacobian = transfer(poses[i // each], *source.points[i])
        target.points[i] = rng.normal((x, y), 0.3)
        target.frames[i] = np.reshape(jacobian, (2, 2)) @ source.frames[i] @ rng.normal(np.eye(2), 0.05)
    return source, target


def matches_of(source, target):
    numbers = np.arange(len(source))
    return pair_up(source, target, numbers, numbers, np.ones(len(source)), 0 * numbers)


def pose(x, y, degrees=0, scale=1, perspective=0):
    return np.vstack(
        [cv2.getRotationMatrix2D((0, 0), degrees, scale) + np.array([[0, 0, x], [0, 0, y]]), [perspective, 0, 1]]
    )


def test_the_graph_joins_the_matches_of_one_copy():
    matches = matches_of(*planted(0, pose(100, 300, 50), pose(500, 300, 50)))
    pairs = edges(matches)
    assert (degrees(matches) == np.bincount(pairs.ravel(), minlength=180)).all()
    assert degrees(matches)[:80].min() > 30 and np.percentile(degrees(matches)[80:], 95) < 3
    assert not ((pairs[:, 0] < 40) & (pairs[:, 1] >= 40) & (pairs[:, 1] < 80)).any()


@pytest.mark.parametrize("seed", range(5))
def test_each_copy_raises_a_peak_that_grows_into_its_pose(seed):
    poses = pose(100, 300, 70 * seed, 0.8), pose(600, 500, 20 - 45 * seed, 1.3), pose(450, 80, 0, 0.4)
    matches = matches_of(*planted(seed, *poses))
    votes = cast_votes(matches, vote_weights(matches), SIZES)
    seeds, on_backdrop = find_peaks(votes, matches.views).seeds, np.zeros(len(matches.views), bool)
    found = fit_candidates(matches, votes, seeds, SIZES, np.zeros(1, np.int32), on_backdrop, 5)
    strong = np.flatnonzero(found.weights > 20)
    assert sorted(found.inliers(i)[0] // 40 for i in strong) == [0, 1, 2]
    for i in strong:
        truth = poses[found.inliers(i)[0] // 40]
        assert cv2.perspectiveTransform(CORNERS, found.poses[i]) == pytest.approx(
            cv2.perspectiveTransform(CORNERS, truth), abs=3
        )


def test_align_recovers_perspective():
    truth = pose(200, 300, 25, 1.5, perspective=0.0015)
    alignment = align(*planted(1, truth, each=80, strays=300), np.ones(380))
    assert set(range(80)) <= set(alignment.inliers) and len(alignment.inliers) < 83
    assert cv2.perspectiveTransform(CORNERS, alignment.target_from_source) == pytest.approx(
        cv2.perspectiveTransform(CORNERS, truth), abs=3
    )


@pytest.mark.parametrize("strays", [0, 1, 5])
def test_align_finds_nothing_in_chance(strays):
    assert align(*planted(2, strays=strays), np.ones(strays)) is None


def test_small_algebra_agrees_with_numpy():
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=(12, 8)), rng.normal(size=12)
    normal = np.triu(np.c_[a.T @ a, a.T @ b])
    solve(normal)
    assert normal[:, -1] == pytest.approx(np.linalg.lstsq(a, b)[0])
    assert np.abs(stretches(*a[0, :4])) == pytest.approx(np.linalg.svd(a[0, :4].reshape(2, 2))[1])


def test_overlap_ignores_repeated_corners():
    padded = np.pad(CORNERS[0], ((0, 8), (0, 0)), "edge")
    assert overlap(padded, padded + np.array([150, 0])) == pytest.approx((1 / 2, 1 / 3))
    assert overlap(padded, padded + np.array([400, 0])) == (0, 0)
