import numpy as np
import pytest
from scipy.sparse import csr_array

from odd_core.detection.baselines import bow, lowe
from odd_core.detection.detector import Detector
from odd_core.detection.references import describe_reference
from odd_core.detection.training import train
from odd_core.detection.types import DetectSettings, Method, Reference
from odd_core.evaluation.boxes import label_overlap
from odd_core.features.extract import Features
from odd_core.geometry.matches import pair_up
from tests import pictures

BOWS = [Method.BOW, Method.BOW_L1, Method.BOW_EUCLIDEAN]


def test_the_histogram_distances_are_their_definitions():
    rng = np.random.default_rng(0)
    references, photo = rng.poisson(0.8, (5, 40)).astype(float), rng.poisson(2, 40)

    def unit(counts, order):
        return counts / np.linalg.norm(counts, order, axis=-1, keepdims=True)

    sparse = csr_array(references)
    assert bow.intersection(sparse, photo) == pytest.approx(
        1 - np.minimum(references, photo).sum(1) / references.sum(1)
    )
    assert bow.l1(sparse, photo) == pytest.approx(abs(unit(references, 1) - unit(photo, 1)).sum(1))
    assert bow.euclidean(sparse, photo) == pytest.approx(np.linalg.norm(unit(references, 2) - unit(photo, 2), axis=1))


@pytest.mark.parametrize("method", BOWS)
def test_bow_ranks_the_right_object_first_and_boxes_the_whole_photo(model, method):
    detector = Detector.load(model, DetectSettings(method))
    for seed, name in enumerate(["mug", "tin", "box"]):
        best = detector.detect(pictures.texture(seed))[0]
        assert (best.object, best.box) == (name, (0, 0, 240, 180))


@pytest.mark.parametrize("method", [Method.LOWE, Method.PAPER])
def test_planted_objects_are_found_in_place_and_others_are_not(model, method):
    photo, boxes = pictures.scene(3, pictures.texture(0), pictures.texture(2), pictures.texture(7))
    found = sorted(Detector.load(model, DetectSettings(method)).detect(photo), key=lambda find: find.object)
    assert [find.object for find in found] == ["box", "mug"]
    assert min(label_overlap(found[0].box, boxes[1]), label_overlap(found[1].box, boxes[0])) > 0.8


@pytest.mark.parametrize("method", [Method.LOWE, Method.PAPER, *BOWS])
@pytest.mark.parametrize("shape", [(1, 1, 3), (200, 300, 3)])
def test_a_blank_photo_shows_nothing(model, method, shape):
    assert Detector.load(model, DetectSettings(method)).examine(np.zeros(shape, np.uint8)).detections == ()


def test_the_ratio_test_drops_what_two_objects_share_but_not_two_views_of_one():
    picture = pictures.encode(pictures.texture(0))

    def matches(*owners):
        described = [describe_reference(Reference(owner, str(n)), picture) for n, owner in enumerate(owners)]
        return len(lowe.match_by_ratio(train(described, []).model, described[0].views[0].features[:100], 4).sources)

    assert (matches("mug", "mug"), matches("mug", "tin")) == (100, 0)


def test_the_affine_fit_drops_outliers_and_takes_in_the_rest_of_the_view():
    linear, shift = np.array([[0.9, -0.5], [0.4, 1.2]]), np.array([50, 20])
    points = np.random.default_rng(0).uniform(0, 100, (30, 2))
    source = Features(points, np.tile(np.eye(2), (30, 1, 1)), None)
    target = Features(points @ linear.T + shift, np.tile(linear, (30, 1, 1)), None)
    target.points[0] += 30
    target.frames[1] *= -1
    target.frames[2] *= 3
    numbers = np.arange(30)
    affine, inliers = lowe.fit_affine(
        pair_up(source, target, numbers, numbers, 1 + 0 * numbers, 0 * numbers), numbers[:15], 100
    )
    assert inliers.tolist() == list(range(3, 30))
    assert affine == pytest.approx(np.vstack([linear.T, shift]), abs=1e-3)
