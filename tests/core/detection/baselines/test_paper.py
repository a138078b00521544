"""Each published rule, on a case planted just inside it and just outside."""

import numpy as np
import pytest

from odd_core.detection.baselines import paper
from odd_core.detection.detector import Detector
from odd_core.detection.references import describe_reference
from odd_core.detection.trace import Hypothesis
from odd_core.detection.training import train
from odd_core.detection.types import DetectSettings, Method, Reference
from odd_core.evaluation.boxes import label_overlap
from odd_core.features.extract import Features
from odd_core.geometry.matches import pair_up
from odd_core.vocabulary.projection import SCALE
from tests import pictures

MUG = pictures.texture(0)


def describe(name, pixels):
    return describe_reference(Reference("mug", name), pictures.encode(pixels, "PNG"))


def detector_of(*described):
    return Detector(train(described, []).model, DetectSettings(Method.PAPER))


@pytest.fixture(scope="module")
def mug():
    return describe("front", MUG)


@pytest.fixture(scope="module")
def detector(mug):
    return detector_of(mug)


def test_the_constants_are_the_published_ones():
    assert (paper.T_D, paper.T_R, paper.T_OUTDEG, paper.T, paper.T_BB) == (1e5, 2, 4, (51, 140, 288), 0.1)


def test_a_node_matches_only_the_feature_nearest_to_it(mug, detector):
    features = mug.views[0].features[np.array([3, 3, 8])]
    features.descriptors[0, :16] //= 2
    assert paper.match_one_to_one(detector.model, features[:1], 4).sources.tolist() == [3]
    matches = paper.match_one_to_one(detector.model, features, 4)
    assert (matches.sources.tolist(), matches.targets.tolist()) == ([3, 8], [1, 2])


def test_t_d_bounds_the_squared_distance_of_a_match(mug, detector):
    model, rng = detector.model, np.random.default_rng(0)
    nodes, outcomes = model.index.codes().astype(float), set()
    for share in np.linspace(0.3, 1, 60):
        feature = mug.views[0].features[np.array([3])]
        spikes = np.where(rng.permutation(128) < 5, 229, 0)
        feature.descriptors[0] = (1 - share) * feature.descriptors[0] + share * spikes
        squared = ((nodes - model.projection.apply(feature.descriptors)) ** 2).sum(axis=1).min() / SCALE**2
        matched = len(paper.match_one_to_one(model, feature, model.index.tree.words).sources) == 1
        assert matched == (squared <= 1e5)
        outcomes.add(matched)
    assert outcomes == {True, False}


def regions(points, scales=1.0):
    points = np.array(points, np.float32)
    frames = np.broadcast_to(scales, len(points))[:, None, None] * np.eye(2)
    return Features(points, frames.astype(np.float32), np.zeros((len(points), 128), np.uint8))


def edges_of(model, photo, views=None, reach=100.0):
    numbers = np.arange(len(model))
    matches = pair_up(model, photo, numbers, numbers, np.ones(len(model)), np.array(views or [0] * len(model)))
    return paper.match_edges(matches, photo.points, np.full(len(model), reach))


@pytest.mark.parametrize(("ratio", "edges"), [(1.9, 2), (2.1, 0), (1 / 1.9, 2), (1 / 2.1, 0)])
def test_t_r_bounds_the_ratio_of_normalised_scales(ratio, edges):
    ends = [(0, 0), (10, 0)]
    assert len(edges_of(regions(ends, [1, 5]), regions(ends, [3, 15 * ratio]))) == edges


def test_an_edge_must_be_in_both_graphs():
    pair = regions([(0, 0), (10, 0)])
    crowd = [(5, 0.01 * n) for n in range(paper.NEIGHBOURS)]
    assert len(edges_of(pair, pair)) == 2
    assert len(edges_of(pair, pair, reach=9)) == 0
    assert len(edges_of(pair, pair, views=[0, 1])) == 0
    assert len(edges_of(pair, regions([(0, 0), (10, 0), *crowd]))) == 0


@pytest.mark.parametrize(("nodes", "weight"), [(4, 0), (5, 4), (7, 6)])
def test_a_node_needs_t_outdeg_edges_and_votes_with_their_number(nodes, weight):
    row = regions([(n, 0) for n in range(nodes)])
    assert paper.vote_weights(edges_of(row, row), nodes).tolist() == [weight] * nodes


@pytest.mark.parametrize(("references", "t"), [(1, 51), (2, 140), (3, 288), (4, 288)])
def test_a_peak_passes_the_default_threshold_at_t(mug, references, t):
    detector = detector_of(mug, *(describe(f"side {n}", pictures.texture(10 + n)) for n in range(1, references)))
    trace = detector.trace(detector.read(pictures.scene(0, MUG)[0]))
    best = max(trace.candidates, key=lambda hypothesis: hypothesis.score)
    height = t * best.score / (1 - best.score)
    assert height == pytest.approx(trace.votes.weights[best.inliers].sum(), rel=0.1)
    assert height == pytest.approx(round(height))  # a count of edges


def square(left, score, owner=0):
    return Hypothesis(
        owner, 0, np.array([(0, 0), (10, 0), (10, 10), (0, 10)]) + np.array([left, 0]), score, np.array([left])
    )


def merged(hypotheses, *edges):
    ends = np.array([[(start, 5), (end, 5)] for start, end in edges])
    return [
        (*np.ptp(hypothesis.outline, axis=0), hypothesis.score)
        for hypothesis in paper.merge_boxes(hypotheses, ends, np.zeros((len(ends), 2)))
    ]


@pytest.mark.parametrize(("between", "boxes"), [(10, [(10, 10, 0.9), (10, 10, 0.8)]), (11, [(30, 10, 0.9)])])
def test_t_bb_is_the_share_of_edges_that_merges_two_boxes(between, boxes):
    inside = [(1, 2)] * 45 + [(21, 22)] * (55 - between)
    assert merged([square(0, 0.9), square(20, 0.8)], *inside, *[(2, 21)] * between) == boxes


def test_merging_is_transitive_and_spares_other_objects_and_boxes_below_t():
    hypotheses = [square(0, 0.9), square(20, 0.8), square(40, 0.7), square(60, 0.6, owner=1), square(80, 0.4)]
    links = [(1, 21), (21, 41), (41, 61), (41, 81)]
    assert merged(hypotheses, *links) == [(50, 10, 0.9), (10, 10, 0.6), (10, 10, 0.4)]


def test_the_boxes_of_two_views_merge_into_the_whole_object(monkeypatch):
    wide = pictures.texture(5, 620, 100)
    photo = pictures.background(0)
    box = pictures.plant(photo, wide, (320, 240))
    detector = detector_of(describe("left", wide[:, :345]), describe("right", wide[:, 275:]))
    assert len(detector.detect(photo)) == 2  # their seam holds too few of the edges
    monkeypatch.setattr(paper, "T_BB", 0.01)
    (found,) = detector.detect(photo)
    assert label_overlap(found.box, box) > 0.8


def test_a_turned_copy_is_outlined(detector):
    photo = pictures.background(1)
    box = pictures.plant(photo, MUG, (300, 250), 1.1, 130)
    (found,) = detector.detect(photo)
    assert label_overlap(found.box, box) > 0.85
