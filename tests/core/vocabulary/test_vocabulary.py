import numpy as np
import pytest

from odd_core.vocabulary.generic import generic_tree
from odd_core.vocabulary.kmeans import assign, kmeans
from odd_core.vocabulary.neighbours import LEAF_SIZE, NeighbourIndex, within
from odd_core.vocabulary.projection import SCALE, Projection
from odd_core.vocabulary.tree import BRANCHES, VocabularyTree


def codes(seed, count):
    return np.random.default_rng(seed).normal(0, np.linspace(30, 3, 64), (count, 64)).round().astype(np.int8)


def index_of(stored):
    tree = VocabularyTree.fit(stored, len(stored) // LEAF_SIZE)
    return NeighbourIndex.build(tree, tree.lookup(stored)[:, 0], np.array_split(stored, 3))


def distances(a, b):
    return np.linalg.norm(a[:, None].astype(float) - b, axis=2)


@pytest.mark.parametrize("centres", [1, 15, 16, 17, 100])
def test_assign_finds_the_nearest_centre(centres):
    assert (assign(codes(0, 200), codes(1, centres)) == distances(codes(0, 200), codes(1, centres)).argmin(1)).all()


def test_kmeans_ends_on_the_means_of_its_clusters():
    points = codes(2, 400) // 8 + np.int8([[-60], [60]]).repeat(200, axis=0)
    centres = kmeans(points, 2, np.random.default_rng(0))
    np.testing.assert_allclose(centres[centres[:, 0].argsort()], points.reshape(2, 200, 64).mean(1), atol=0.5)


def test_a_tree_grows_deeper_than_its_branches():
    points = codes(3, 20_000)
    tree = VocabularyTree.fit(points, 1000)
    sizes = np.bincount(tree.lookup(points)[:, 0])
    assert BRANCHES < 800 < tree.words < 1400
    assert sizes.max() < 5 * sizes.mean()
    assert (tree.lookup(points, 4) == tree.lookup(points)).any(axis=1).mean() > 0.8


@pytest.mark.parametrize("count", [1, 7, 300, 1500])
def test_probing_every_leaf_is_an_exact_search(count):
    stored, queries = codes(4, count), codes(5, 50)
    index = index_of(stored)
    found, lengths = index.search(queries, 10, index.tree.words)
    np.testing.assert_allclose(lengths[:, :count], np.sort(distances(queries, stored))[:, :10], rtol=1e-6)
    assert (found[:, 0] == distances(queries, stored).argmin(1)).all()
    assert (found[:, count:] == -1).all()
    assert (index.codes() == stored).all()


@pytest.mark.parametrize("most", [3, 1000])
def test_a_range_search_gives_the_nearest_within_each_radius(most):
    stored, queries, radii = codes(8, 900), codes(9, 40), np.linspace(100, 190, 40, dtype=np.float32).round()
    index = index_of(stored)
    near = within(index.leaves, queries, index.tree.lookup(queries, index.tree.words), radii, most)
    for found, own, radius in zip(
        np.split(near.members, near.starts[1:-1]), distances(queries, stored), radii, strict=True
    ):
        assert own[found].tolist() == np.sort(own[own < radius])[:most].tolist()


def test_the_generic_tree_is_the_smallest_with_room():
    assert [round(np.log2(generic_tree(count).words)) for count in (1, 40_000, 50_000, 600_000)] == [8, 8, 10, 12]
    assert generic_tree(700_000) is None


def test_identical_codes_do_not_split_for_ever():
    index = index_of(codes(6, 1).repeat(50_000, axis=0))
    assert index.tree.words == 1
    assert not index.search(codes(6, 1), 3, 2)[1].any()


def test_projection_keeps_the_distances_within_its_subspace():
    rng = np.random.default_rng(7)
    descriptors = (100 + rng.normal(0, 4, (300, 20)) @ rng.normal(0, 1, (20, 128))).round().astype(np.uint8)
    projected = Projection.from_arrays(Projection.fit(descriptors).to_arrays()).apply(descriptors)
    np.testing.assert_allclose(distances(projected, projected), SCALE * distances(descriptors, descriptors), atol=3)
