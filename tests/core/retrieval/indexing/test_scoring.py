import numpy as np
import pytest

from odd_core.retrieval.indexing.inverted import InvertedSegment
from odd_core.retrieval.indexing.postings import Postings
from odd_core.retrieval.indexing.scoring import Scorer, Scoring
from odd_core.retrieval.indexing.weights import Weights
from odd_core.retrieval.indexing.words import SAMPLES_PER_WORD, learn_words, sample

WORDS = 30


def signatures(count, seed=0):
    return np.random.default_rng(seed).integers(0, 2**64, (count, 2), np.uint64)


def invert(documents):
    return Postings.invert(np.concatenate(documents).astype(np.int32), np.array([len(d) for d in documents]), WORDS)


def scores(documents, signed, query, query_signed, scoring):
    firsts = np.cumsum([0, *map(len, documents)])
    return Scorer(invert(documents), signed, firsts).scores(np.int32(query)[:, None], query_signed, scoring)


@pytest.mark.parametrize("weights", Weights)
@pytest.mark.parametrize("seed", range(3))
def test_plain_scores_are_the_cosines_of_weighted_histograms(weights, seed):
    rng = np.random.default_rng(seed)
    query, *documents = [rng.integers(WORDS, size=size) for size in (25, 0, *rng.integers(1, 40, 12))]
    counts = np.array([np.bincount(words, minlength=WORDS) for words in (query, *documents)], float)
    idf = np.log1p((len(documents) + 1) / ((counts[1:] > 0).sum(axis=0) + 1))
    vectors = {Weights.BINARY: np.sign(counts), Weights.FREQUENCY: counts, Weights.TF_IDF: counts * idf}[weights]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    plain = Scoring(weights, signatures=False, burstiness=False, probes=1)
    found = scores(documents, signatures(sum(map(len, documents))), query, signatures(25), plain)
    assert found == pytest.approx(vectors[1:] @ vectors[0], abs=1e-5)


def test_signatures_grade_the_features_of_one_word():
    query = signatures(1)
    stored = np.concatenate([query, query ^ np.uint64(0xFF), ~query])
    same, near, far = scores([[3], [3], [3]], stored, [3], query, Scoring())
    assert same > near > far == 0


def test_a_burst_of_one_word_loses_to_several_different_words():
    documents, query = [[0] * 20, [1, 2, 3, 9, 10]], [0, 0, 0, 1, 2, 3]

    def winner(burstiness):
        scoring = Scoring(signatures=False, burstiness=burstiness)
        return scores(documents, signatures(25), query, signatures(6), scoring).argmax()

    assert (winner(False), winner(True)) == (0, 1)


def test_merging_segments_equals_inverting_the_files_that_are_kept():
    rng = np.random.default_rng(0)
    files = {
        key: [rng.integers(WORDS, size=9) for _ in range(entries)]
        for key, entries in zip("abcd", (1, 3, 1, 2), strict=True)
    }

    def segment(keys):
        counts = np.array([len(files[key]) for key in keys])
        return InvertedSegment(list(keys), counts, invert([entry for key in keys for entry in files[key]]))

    def lists(postings):
        return [sorted(items) for items in np.split(postings.items, postings.starts[1:-1])]

    expected = segment("dba")
    merged = InvertedSegment.merge([segment("abc"), segment("bd")], expected.files, WORDS)
    assert lists(merged.postings) == lists(expected.postings)


def test_the_words_do_not_depend_on_how_the_signatures_were_shared_out():
    everything = signatures(3000)
    parts = [sample([part], 40) for part in np.array_split(np.random.default_rng(1).permutation(everything), 3)]
    assert len(sample(parts, 40)) == 40 * SAMPLES_PER_WORD
    assert (learn_words(sample(parts, 40), 40).centres == learn_words(everything, 40).centres).all()
