"""Cosine similarity through the inverted file, with the adjusted distance of Jegou et al. (2009, 2010)."""

from dataclasses import dataclass

import numpy as np

from odd_core.kernels import kernel
from odd_core.retrieval.indexing.postings import FEATURE_BITS, FEATURE_MASK, Postings
from odd_core.retrieval.indexing.signatures import BITS, hamming
from odd_core.retrieval.indexing.weights import Weights

MAX_DISTANCE = 32  # Bits. Unrelated features differ in 64, and in about 40 when they share a word.
DISTANCE_SIGMA = 14
RESERVE = 0.3  # The part of its vote that a query feature keeps back, so that a lone weak match does not get it all.
LEAST_SHARE = 0.02  # Of a shared vote. Without it, a logo on thousands of photos would count for nothing in each.

_DISTANCES = np.arange(BITS + 1)
_VOTE_BY_DISTANCE = (np.exp(-((_DISTANCES / DISTANCE_SIGMA) ** 2)) * (_DISTANCES <= MAX_DISTANCE)).astype(np.float32)
_EQUAL_VOTES = np.ones(BITS + 1, np.float32)


@dataclass(frozen=True)
class Scoring:
    """How two bags of words are compared. With one probe and neither refinement, the score is their cosine."""

    weights: Weights = Weights.FREQUENCY
    """TF-IDF measures no better: k-means makes words about equally common, and `burstiness` discounts the rest."""
    signatures: bool = True
    """Two features of one word vote by how close their signatures are, instead of all alike."""
    burstiness: bool = True
    """Windows and print match many times over. So a query feature votes once for a picture, and shares one vote
    among all the pictures that it matches."""
    probes: int = 4
    """A query feature is looked up under this many of its nearest words."""


class Scorer:
    """Scores queries against all entries, of which entry e has the `signatures` from `first_features[e]` on."""

    def __init__(self, postings: Postings, signatures: np.ndarray, first_features: np.ndarray) -> None:
        self._postings = postings
        self._signatures = signatures
        self._first_features = first_features
        self._weighings: dict[Weights, tuple[np.ndarray, np.ndarray]] = {}

    def scores(self, words: np.ndarray, signatures: np.ndarray, scoring: Scoring) -> np.ndarray:
        """Score a query, given as its features' nearest `words` (n, probes) and `signatures` (n, 2)."""
        word_weights, norms = self._weighing(scoring.weights)
        binary = scoring.weights == Weights.BINARY
        distinct, firsts, counts = np.unique(words[:, 0], return_index=True, return_counts=True)
        if binary:
            words, signatures, counts = words[firsts], signatures[firsts], np.ones_like(counts)
        query_norm = np.sqrt(np.square(counts * word_weights[distinct]).sum(), dtype=np.float32)
        votes = _vote(
            (words, np.array(signatures, order="C")),
            (self._postings.starts, self._postings.items, self._signatures, self._first_features),
            word_weights,
            _VOTE_BY_DISTANCE if scoring.signatures else _EQUAL_VOTES,
            binary,
            scoring.burstiness,
        )
        return votes / np.maximum(query_norm * norms, np.finfo(np.float32).tiny)

    def _weighing(self, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        """Each word's weight, and each entry's norm under those weights."""
        if weights not in self._weighings:
            entries = len(self._first_features) - 1
            word_weights = np.ones(len(self._postings.starts) - 1, np.float32)
            if weights == Weights.TF_IDF:
                # Smoothed, since in a small index most words are in most pictures, and would count for nothing.
                word_weights[:] = np.log1p((entries + 1) / (self._postings.entry_counts() + 1))
            norms = self._postings.norms(word_weights, entries, weights == Weights.BINARY)
            self._weighings[weights] = word_weights, norms
        return self._weighings[weights]


@kernel
def _vote(
    query: tuple[np.ndarray, np.ndarray],
    index: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    word_weights: np.ndarray,
    vote_by_distance: np.ndarray,
    binary: bool,
    burstiness: bool,
) -> np.ndarray:
    words, query_signatures = query
    starts, items, signatures, first_features = index
    entries = len(first_features) - 1
    totals = np.zeros(entries, np.float32)
    votes, reached = np.zeros(entries, np.float32), np.empty(entries + 1, np.int64)  # of one query feature
    distances = np.empty((starts[1:] - starts[:-1]).max(), np.uint8)
    for feature in range(len(words)):
        reached_count = 0
        for word in words[feature]:
            if word < 0:
                break
            listed = items[starts[word] : starts[word + 1]]
            _measure(query_signatures[feature], listed, signatures, first_features, distances)
            for i in range(len(listed)):
                vote = vote_by_distance[distances[i]] * word_weights[word] ** 2
                if vote > 0:
                    entry = listed[i] >> FEATURE_BITS
                    reached[reached_count] = entry
                    reached_count += votes[entry] == 0
                    votes[entry] = max(votes[entry], vote) if binary or burstiness else votes[entry] + vote
        share = 1.0
        if burstiness:
            whole = word_weights[words[feature, 0]] ** 2
            share = LEAST_SHARE + whole / (RESERVE * whole + votes[reached[:reached_count]].sum())
        for entry in reached[:reached_count]:
            totals[entry] += share * votes[entry]
            votes[entry] = 0
    return totals


@kernel
def _measure(
    signature: np.ndarray, items: np.ndarray, signatures: np.ndarray, first_features: np.ndarray, out: np.ndarray
) -> None:
    """Each listed feature's distance. Nearly every read misses the cache; without branches, the misses overlap."""
    low, high = signature[0], signature[1]
    for i in range(len(items)):
        other = np.uintp(first_features[np.uintp(items[i] >> FEATURE_BITS)] + (items[i] & FEATURE_MASK))
        out[i] = hamming(low, high, signatures[other, 0], signatures[other, 1])
