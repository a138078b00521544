"""Plain nearest neighbours in a model, for the methods that know nothing of negative views."""

import numpy as np

from odd_core.detection.model import Model

_NEIGHBOURS = 12


def nearest_nodes(model: Model, codes: np.ndarray, probes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, k) nodes, nearest first, and their distances, which are infinite where the nodes run out."""
    nodes, distances = model.index.search(codes, _NEIGHBOURS, probes)
    distances[model.views.derived[model.nodes.views[nodes]]] = np.inf
    order = distances.argsort(axis=1, kind="stable")
    return np.take_along_axis(nodes, order, 1), np.take_along_axis(distances, order, 1)
