import numpy as np
import pytest

from odd_core.features.extract import extract, mirrored
from odd_core.imaging.decode import from_array
from odd_core.retrieval.indexing.entry import describe
from odd_core.retrieval.indexing.packed_frames import CANVAS, pack_geometry, unpack_geometry
from odd_core.retrieval.indexing.signatures import codes_of, hamming, sign
from odd_core.retrieval.searching.matching import verify
from tests import pictures


@pytest.fixture(scope="module")
def features():
    return extract(from_array(pictures.texture(0, 480, 360), CANVAS).gray, 400)


def test_hamming_counts_differing_bits():
    for a, b in np.random.default_rng(0).integers(0, 2**64, (50, 2, 2), np.uint64):
        assert hamming(*a, *b) == np.bitwise_count(a ^ b).sum()


def test_signatures_and_their_codes_keep_the_distances_between_descriptors(features):
    def distances(vectors):
        return np.linalg.norm(vectors[:, None].astype(float) - vectors[:50], axis=2).ravel()

    signatures = sign(features.descriptors)
    bits = np.bitwise_count(signatures[:, None] ^ signatures[:50]).sum(axis=2).ravel()
    assert np.corrcoef(bits, distances(features.descriptors))[0, 1] > 0.5
    assert np.corrcoef(distances(codes_of(signatures)), distances(features.descriptors))[0, 1] > 0.5


def test_a_mirrored_feature_has_the_halves_of_its_signature_swapped(features):
    assert (sign(mirrored(features, 480).descriptors) == sign(features.descriptors)[:, ::-1]).all()


def test_a_mirrored_entry_aligns_with_the_flipped_picture():
    picture = pictures.texture(1, 480, 360)
    entry, flipped = (describe(from_array(pixels, CANVAS)) for pixels in (picture, picture[:, ::-1]))
    found = verify(entry.mirrored(), flipped)
    assert found.weight > 50
    assert found.target_from_source[:2] / found.target_from_source[2, 2] == pytest.approx(np.eye(3)[:2], abs=1.5)


def test_geometry_survives_packing(features):
    points, frames = unpack_geometry(pack_geometry(features.points, features.frames))
    assert np.abs(points - features.points).max() < 0.25
    errors = np.linalg.norm(frames - features.frames, axis=(1, 2)) / np.linalg.norm(features.frames, axis=(1, 2))
    assert errors.max() < 0.05


def test_no_features_give_empty_arrays():
    entry = describe(from_array(np.zeros((1, 1), np.uint8), CANVAS))
    assert codes_of(entry.signatures).shape == (0, 64)
    assert unpack_geometry(pack_geometry(entry.points, entry.frames))[1].shape == (0, 2, 2)
    assert verify(entry, entry) is None
