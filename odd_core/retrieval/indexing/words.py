"""The visual words of an index: a vocabulary tree over signatures, learnt from a bounded sample."""

import math
from collections.abc import Iterable

import numpy as np

from odd_core.retrieval.indexing.signatures import codes_of
from odd_core.vocabulary.tree import BRANCHES, VocabularyTree

FEATURES_PER_WORD = 128  # Words grow with the collection, so that their lists, and so a query's time, do not.
MIN_WORDS, MAX_WORDS = 16, 65_536
SAMPLES_PER_WORD = 16
OUTGROWN_AT = 2  # Words are learnt anew once the collection has this many times the features that they were for.


def words_for(features: int) -> int:
    """The size of vocabulary that suits a collection."""
    return min(max(features // FEATURES_PER_WORD, MIN_WORDS), MAX_WORDS)


def is_outgrown(learnt_for: int, features: int) -> bool:
    return features >= OUTGROWN_AT * learnt_for and words_for(features) > words_for(learnt_for)


def sample(signatures: Iterable[np.ndarray], words: int = MAX_WORDS) -> np.ndarray:
    """Enough signatures to learn `words` from: those of lowest hash, so that a sample of samples is the same."""
    pool, size = np.concatenate([np.empty((0, 2), np.uint64), *signatures]), SAMPLES_PER_WORD * words
    return pool if len(pool) <= size else pool[np.argpartition(_hashes(pool), size)[:size]]


def learn_words(signatures: np.ndarray, words: int) -> VocabularyTree:
    """Cluster a sample of the signatures, whose order does not matter, into about `words` words."""
    chosen = sample([signatures], words)
    levels = max(math.ceil(math.log(words, BRANCHES)), 1)
    return VocabularyTree.fit(codes_of(chosen[np.argsort(_hashes(chosen))]), words, levels=levels)


def look_up(tree: VocabularyTree, signatures: np.ndarray, probes: int = 1) -> np.ndarray:
    """Each signature's nearest words, int32 (n, probes); -1 where they run out."""
    return tree.lookup(codes_of(signatures), probes)


def _hashes(signatures: np.ndarray) -> np.ndarray:
    odd_constant = np.uint64(0x9E3779B97F4A7C15)
    mixed = signatures[:, 0] * odd_constant
    return (mixed ^ mixed >> np.uint64(32) ^ signatures[:, 1]) * odd_constant
