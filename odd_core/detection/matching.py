"""Feature matching through the vocabulary tree, for the default method.

Views and look-alikes share features, and so do several copies in one photo. So a feature keeps every node that is
nearer than chance, with a weight, where the paper keeps one mutual match. Chance is predicted from the feature and the
tree. A ratio test against other nodes would make each object's matches depend on the model's other objects.
"""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.model import Model
from odd_core.detection.regression import weighted_sum
from odd_core.features.extract import Features
from odd_core.geometry.matches import Matches, Regions, pair_regions
from odd_core.kernels import kernel
from odd_core.vocabulary.neighbours import Leaves, Neighbours, within


class ChanceTerms(NamedTuple):
    """Weights, or one feature's terms, for the log of the distance to its tenth-nearest among unrelated nodes."""

    constant: float
    words: float  # the log of how many the tree has
    nearest_word: float  # the log of the distance to it
    plainness: float  # the length of the strongest components: bare edges and corners have many neighbours
    plainness_squared: float


# Printed by benchmarks/fit_vocabulary.py.
CHANCE = ChanceTerms(constant=2.464, words=-0.026, nearest_word=0.433, plainness=1.049, plainness_squared=-0.836)
_MANY_WORDS = 2048  # Among more, a feature's true neighbours are spread over more leaves, so twice as many are probed.
_STRONGEST = 8  # components
_STEEPNESS = 4.0  # a node a quarter nearer than chance has full weight
_LEAST_WEIGHT = 0.12
_MOST_NODES, _MOST_IN_A_VIEW = 64, 2  # for one feature. One that has more nodes gets a ratio test against the last.
_BURST_SLOTS = 1 << 20  # the table of bursts is hashed, so that its size is not a large model's


def match_features(
    model: Model, features: Features, codes: np.ndarray, probes: int, ignored: np.ndarray | None = None
) -> Matches:
    """`ignored` marks views to treat as if the model did not have them."""
    tree = model.index.tree
    words, to_words = tree.nearest(codes, 2 * probes if tree.words > _MANY_WORDS else probes)
    # A picture whose backdrop is shared was not cropped, so only the foreground cut from it is the object.
    unused = model.views.shares_backdrop | (False if ignored is None else ignored)
    nodes, regions = Regions(model.nodes.points, model.nodes.frames), Regions(features.points, features.frames)
    return _match(model.index.leaves, nodes, model.nodes.views, unused, regions, codes, words, to_words)


@kernel
def _match(
    leaves: Leaves,
    nodes: Regions,
    view_of: np.ndarray,
    unused: np.ndarray,
    regions: Regions,
    codes: np.ndarray,
    words: np.ndarray,
    to_words: np.ndarray,
) -> Matches:
    chance, radii = np.empty(len(codes), np.float32), np.empty(len(codes), np.float32)
    for i in range(len(codes)):
        chance[i] = math.exp(weighted_sum(chance_terms(codes[i], to_words[i, 0], len(leaves.starts) - 1), CHANCE))
        radii[i] = chance[i] * (1 - _LEAST_WEIGHT / _STEEPNESS)
    near = within(leaves, codes, words, radii, _MOST_NODES)
    sources, targets, weights, views = _weigh(near, chance, view_of, unused)
    return pair_regions(nodes, regions, sources, targets, weights, views)


@kernel
def chance_terms(code: np.ndarray, to_word: float, words: int) -> ChanceTerms:
    """`to_word` is the code's distance to its nearest word."""
    energy = np.float32(0)
    for dimension in range(_STRONGEST):
        energy += np.float32(code[dimension]) ** 2
    plainness = math.sqrt(energy) / 100
    return ChanceTerms(1.0, math.log(words), math.log(to_word + 1), plainness, plainness**2)


@kernel
def _weigh(
    near: Neighbours, chance: np.ndarray, view_of: np.ndarray, unused: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The nodes, features, weights and views of the matches that are worth keeping. Overwrites `near`."""
    nodes, targets, views = near.members, np.empty_like(near.members), np.empty_like(near.members)
    weights, bursts = np.empty_like(near.distances), np.zeros(min(len(view_of), _BURST_SLOTS), np.float32)
    for target in range(len(chance)):
        first, end = np.uint32(near.starts[target]), np.uint32(near.starts[target + 1])
        farthest = near.distances[end - 1] + 1e-3 if end - first == _MOST_NODES else chance[target]
        for i in range(first, end):
            weights[i], targets[i] = min(_STEEPNESS * (1 - near.distances[i] / farthest), 1), target
    for i in range(len(nodes)):
        views[i] = view_of[np.uint32(nodes[i])]
        bursts[nodes[i] & (_BURST_SLOTS - 1)] += weights[i]
    for i in range(len(nodes)):
        # Stripes and print match one node many times, so divide by the root of that sum (Jegou et al., 2009).
        weights[i] /= math.sqrt(max(bursts[nodes[i] & (_BURST_SLOTS - 1)], np.float32(1)))

    last_target, repeats, count = np.full(len(unused), -1, np.int32), np.zeros(len(unused), np.int32), np.uintp(0)
    for i in range(len(nodes)):
        view, target, weight = np.uint32(views[i]), targets[i], weights[i]
        repeats[view], last_target[view] = repeats[view] * (last_target[view] == target) + 1, target
        nodes[count], targets[count], weights[count], views[count] = nodes[i], target, weight, view
        count += np.uintp((weight >= _LEAST_WEIGHT) & (repeats[view] <= _MOST_IN_A_VIEW) & ~unused[view])
    return nodes[:count], targets[:count], weights[:count], views[:count]
