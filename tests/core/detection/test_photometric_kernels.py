"""The kernels of verification, refinement and colour placement against plain statements of them."""

import cv2
import numpy as np
import pytest

from odd_core.detection import palette, refinement, verification
from odd_core.detection.references import describe_reference
from odd_core.detection.scene import describe_scene
from odd_core.detection.templates import COLOUR, FINE, warp_colours
from odd_core.detection.types import Reference
from odd_core.geometry.homography import project
from odd_core.geometry.polygons import rectangle
from tests.pictures import background, plant, texture

PICTURE = texture(0, 420, 300)
SUPPORT = np.array([150.0, 120, 140])


@pytest.fixture(scope="module")
def template():
    return describe_reference(Reference("mug", "mug"), PICTURE).views[0].template


@pytest.fixture
def planted(template):
    """A scene with the picture in it, and the true pose."""
    photo = background(0)
    x, y, width, _ = plant(photo, PICTURE, (300, 250), 0.5)
    scale = width / template.size[0]
    pose = np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]], np.float64)
    return describe_scene(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), photo, 10), pose


def moved(pose, x, y):
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]]) @ pose


def corner_error(template, pose, truth):
    corners = rectangle((0, 0), template.size)
    return abs(project(pose, corners) - project(truth, corners)).max()


def slopes(flat, width):
    """Central differences as (2, rows, width), zero on the border."""
    return np.pad(2 * np.array(np.gradient(flat.reshape(-1, width))[::-1])[:, 1:-1, 1:-1], ((0, 0), (1, 1), (1, 1)))


@pytest.mark.parametrize("shift", [0, 3, 40])
def test_gradient_agreement(template, planted, shift):
    scene, pose = planted[0], moved(planted[1], shift, 0)
    window, (across, down) = refinement.centred_grid(template, FINE, SUPPORT)[2], template.grid
    *pair, _ = refinement.paired_grays(scene.pyramid, template, pose, FINE, window)
    a, b = (g / np.sqrt((g**2).sum(0) + verification._NOISE) for g in (slopes(each, across * FINE) for each in pair))

    def tensors(first, second):
        products = np.einsum("iyx,jyx->yxij", first, second).reshape(down, FINE, across, FINE, 2, 2).sum((1, 3))
        return np.linalg.eigvalsh(products + products.swapaxes(2, 3)) / 2

    shared, own, other = tensors(a, b), tensors(a, a).sum(2), tensors(b, b).sum(2)
    norms = np.sqrt(own * other) + verification._BLANK
    corners = (2 * shared[..., 0].clip(0) * shared.sum(2).clip(0) / norms**2).sum()
    edges = shared.sum() / (np.sqrt(own.sum() * other.sum()) + verification._BLANK)
    measured = verification._compare_gradients(scene.pyramid, template, pose, window)
    assert measured == pytest.approx((corners, edges, 1), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("shift", [0, 40])
def test_colour_agreement(template, planted, shift):
    scene, pose = planted[0], moved(planted[1], shift, 0)
    seen = warp_colours(scene.colours, template, pose, 0)[1:3]
    expected = template.colours[1:3, : seen.shape[1]] / 127
    window = refinement.centred_grid(template, COLOUR, SUPPORT)[2]
    covariances = np.cov(np.vstack([expected, seen]), aweights=window, bias=True)
    variances = np.trace(covariances[:2, :2]) + verification._EVEN, np.trace(covariances[2:, 2:]) + verification._EVEN
    pattern = np.trace(covariances[:2, 2:]) / np.sqrt(np.prod(variances))
    posed = warp_colours(scene.colours, template, pose, 0)
    hue = np.mean(2 * (expected * seen).sum(0) / ((expected**2 + seen**2).sum(0) + verification._DULL))
    assert verification._compare_colours(posed, template, SUPPORT) == pytest.approx((pattern, hue), abs=1e-3)


def test_a_refinement_step_is_damped_robust_least_squares(template, planted):
    (scene, pose), width = planted, template.grid[0] * FINE
    centred = refinement.centred_grid(template, FINE, SUPPORT)
    expected, seen, usable = refinement.paired_grays(scene.pyramid, template, moved(pose, 2, -1), FINE, centred[2])
    dx, dy = slopes(expected + seen, width).reshape(2, -1) * [[9 / 4], [7 / 4]]
    jacobian = np.stack([slope * term for slope in (dx, dy) for term in (centred[0], centred[1], 1)], axis=1)
    weighted = jacobian.T * usable / (1 + ((expected - seen) / refinement._OUTLIER) ** 2)
    normal = weighted @ jacobian
    normal += refinement._DAMPING * (normal[2, 2] + normal[5, 5]) / 2 * np.eye(6)
    update = np.linalg.solve(normal, weighted @ (expected - seen)).reshape(2, 3)
    step = refinement._step(expected, seen, usable, centred, width, 9.0, 7.0)
    assert step[:2] - np.eye(3)[:2] == pytest.approx(update, abs=1e-4)


def test_refinement_recovers_a_planted_pose(template, planted):
    scene, pose = planted
    assert (
        corner_error(template, refinement.refine_pose(scene.pyramid, template, moved(pose, 6, -5), SUPPORT), pose) < 2
    )


def test_the_palette_is_a_smoothed_histogram():
    rng = np.random.default_rng(0)
    colours, weights = np.float32([rng.random(500), *rng.normal(0, 0.3, (2, 500))]), rng.random(500, np.float32)
    chroma = colours[1:] / (np.hypot(*colours[1:]) + palette._DULL)
    expected = np.histogramdd(
        [colours[0] * 3.99 / 4, *chroma], (4, 12, 12), [(0, 1), (-1, 1), (-1, 1)], weights=weights
    )
    counts = expected[0].ravel()
    for step in (1, 12, 144):
        flow = palette._SMOOTHING * (counts[step:] - counts[:-step])
        counts = counts + np.pad(flow, (0, step)) - np.pad(flow, (step, 0))
    assert palette.histogram(colours, weights) == pytest.approx(counts / counts.sum(), abs=1e-6)


def test_colours_bring_a_displaced_outline_back(template, planted):
    scene, pose = planted

    def place(start):
        posed = warp_colours(scene.colours, template, start, 0)
        return palette.place_by_colour(scene.colours, template, start, posed, SUPPORT)

    placed, contrast = place(moved(pose, 45, 22))
    assert corner_error(template, placed, pose) < 12
    assert place(moved(pose, -230, 170))[1] < 0 < contrast
