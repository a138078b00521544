"""Feature matching through the vocabulary tree, for the default method.

Views and look-alikes share features, and so do several copies in one photo. So a feature keeps every neighbour that
stands out from the crowd, with a weight, where the paper keeps one mutual match.
"""

import numpy as np

from odd_core.detection.model import Model
from odd_core.features.extract import Features
from odd_core.geometry.matches import Matches, pair_up
from odd_core.kernels import kernel

_NEIGHBOURS = 10  # a ratio test against the last of them
_STEEPNESS = 4.0  # a neighbour a quarter nearer than that one has full weight
_LEAST_WEIGHT = 0.15
# A model of one picture would match every feature several times. This many a feature are kept for one view.
_MOST_FOR_A_VIEW, _FEW_FEATURES = 1.5, 1000
_BURST_SLOTS = 1 << 17  # the table of bursts is hashed, so that its size is not the model's


def match_features(
    model: Model, features: Features, codes: np.ndarray, probes: int, ignored: np.ndarray | None = None
) -> Matches:
    """`ignored` marks views to treat as if the model did not have them."""
    nearest, distances = model.index.search(codes, _NEIGHBOURS, probes)
    nodes, targets, weights = _soft_ratio_test(nearest, distances)
    views = model.nodes.views.take(nodes)
    # A picture whose backdrop is shared was not cropped, so only the foreground cut from it is the object.
    kept = ~(model.views.shares_backdrop if ignored is None else model.views.shares_backdrop | ignored).take(views)
    most = round(_MOST_FOR_A_VIEW * max(len(features), _FEW_FEATURES))
    for view in np.flatnonzero(np.bincount(views) > most):
        own = np.flatnonzero(views == view)
        kept[own[np.argpartition(-weights[own], most)[most:]]] = False
    if not kept.all():
        nodes, targets, weights, views = nodes[kept], targets[kept], weights[kept], views[kept]
    return pair_up(model.nodes, features, nodes, targets, _burstiness_weights(nodes, weights), views)


@kernel
def _soft_ratio_test(nearest: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    nodes, targets = np.empty(nearest.size, np.int32), np.empty(nearest.size, np.int32)
    weights, count = np.empty(nearest.size, np.float32), 0
    for target in range(len(nearest)):
        farthest = distances[target].max()
        for rank, node in enumerate(nearest[target]):
            weight = min(_STEEPNESS * (farthest - distances[target, rank]) / (farthest + 1e-3), 1)
            nodes[count], targets[count], weights[count] = node, target, weight
            count += weight >= _LEAST_WEIGHT and node >= 0
    return nodes[:count], targets[:count], weights[:count]


@kernel
def _burstiness_weights(nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Stripes and print match one node many times, so divide by the root of that sum (Jegou et al., 2009)."""
    bursts = np.zeros(_BURST_SLOTS, np.float32)
    for i, node in enumerate(nodes):
        bursts[node % _BURST_SLOTS] += weights[i]
    return weights / np.sqrt(np.maximum(bursts[nodes % _BURST_SLOTS], np.float32(1)))
