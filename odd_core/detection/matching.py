"""Feature matching through the vocabulary tree, for the default method.

Views and look-alikes share features, and so do several copies in one photo. So a feature keeps every node that is
nearer than chance, with a weight, where the paper keeps one mutual match. Chance is predicted from the feature and the
tree. A ratio test against other nodes would make each object's matches depend on the model's other objects.
"""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.model import Model
from odd_core.features.extract import Features
from odd_core.geometry.matches import Matches, pair_up
from odd_core.kernels import kernel
from odd_core.vocabulary.neighbours import Neighbours


class ChanceTerms(NamedTuple):
    """Weights, or one feature's terms, for the log of the distance to its tenth-nearest among unrelated nodes."""

    constant: float
    words: float  # the log of how many the tree has
    nearest_word: float  # the log of the distance to it
    plainness: float  # the length of the strongest components: bare edges and corners have many neighbours
    plainness_squared: float


# Printed by benchmarks/fit_vocabulary.py.
CHANCE = ChanceTerms(constant=2.464, words=-0.026, nearest_word=0.433, plainness=1.049, plainness_squared=-0.836)
_STRONGEST = 8  # components
_STEEPNESS = 4.0  # a node a quarter nearer than chance has full weight
_LEAST_WEIGHT = 0.12
_MOST_NODES, _MOST_IN_A_VIEW = 64, 2  # for one feature. One that has more nodes gets a ratio test against the last.
_BURST_SLOTS = 1 << 20  # the table of bursts is hashed, so that its size is not a large model's
_TERMS = len(ChanceTerms._fields)


def match_features(
    model: Model, features: Features, codes: np.ndarray, probes: int, ignored: np.ndarray | None = None
) -> Matches:
    """`ignored` marks views to treat as if the model did not have them."""
    tree = model.index.tree
    words, to_words = tree.nearest(codes, probes)
    chance = np.exp(chance_terms(codes, to_words, tree.words) @ np.array(CHANCE, np.float32))
    near = model.index.within(codes, words, chance * (1 - _LEAST_WEIGHT / _STEEPNESS), _MOST_NODES)
    # A picture whose backdrop is shared was not cropped, so only the foreground cut from it is the object.
    unused = model.views.shares_backdrop | (False if ignored is None else ignored)
    return pair_up(model.nodes, features, *_weigh(near, chance, model.nodes.views, unused))


@kernel
def chance_terms(codes: np.ndarray, to_words: np.ndarray, words: int) -> np.ndarray:
    """float32 (n, len(ChanceTerms)). `to_words` is each code's distances to its nearest words."""
    terms = np.empty((len(codes), _TERMS), np.float32)
    for i in range(len(codes)):
        energy = np.float32(0)
        for dimension in range(_STRONGEST):
            energy += np.float32(codes[i, dimension]) ** 2
        plainness, nearest = math.sqrt(energy) / 100, math.log(to_words[i, 0] + 1)
        for term, value in enumerate(ChanceTerms(1.0, math.log(words), nearest, plainness, plainness**2)):
            terms[i, term] = value
    return terms


@kernel
def _weigh(
    near: Neighbours, chance: np.ndarray, view_of: np.ndarray, unused: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The nodes, features, weights and views of the matches that are worth keeping."""
    weights, bursts = np.empty(len(near.members), np.float32), np.zeros(min(len(view_of), _BURST_SLOTS), np.float32)
    for target in range(len(chance)):
        first, end = near.starts[target], near.starts[target + 1]
        farthest = near.distances[end - 1] + 1e-3 if end - first == _MOST_NODES else chance[target]
        for i in range(first, end):
            weights[i] = min(_STEEPNESS * (1 - near.distances[i] / farthest), 1)
            bursts[near.members[i] % _BURST_SLOTS] += weights[i]

    kept, count = np.empty((3, len(weights)), np.int32), 0
    last_target, repeats = np.full(len(unused), -1, np.int32), np.zeros(len(unused), np.int32)
    for target in range(len(chance)):
        for i in range(near.starts[target], near.starts[target + 1]):
            node = near.members[i]
            view = view_of[node]
            repeats[view], last_target[view] = repeats[view] * (last_target[view] == target) + 1, target
            # Stripes and print match one node many times, so divide by the root of that sum (Jegou et al., 2009).
            weights[count] = weights[i] / math.sqrt(max(bursts[node % _BURST_SLOTS], np.float32(1)))
            kept[0, count], kept[1, count], kept[2, count] = node, target, view
            count += (weights[count] >= _LEAST_WEIGHT) & (repeats[view] <= _MOST_IN_A_VIEW) & ~unused[view]
    return kept[0, :count], kept[1, :count], weights[:count], kept[2, :count]
