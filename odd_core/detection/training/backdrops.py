"""Backdrops that several objects were photographed against. A table that they all stood on is none of them.

Two tight crops may share a design as well. Their frames then coincide, which a moved camera's do not.
"""

import numpy as np

from odd_core.detection.model import Views
from odd_core.detection.nodes import PackedNodes, unpack_nodes
from odd_core.geometry.homography import project
from odd_core.geometry.matches import take_regions
from odd_core.geometry.polygons import rectangle
from odd_core.geometry.pose import align
from odd_core.vocabulary.tree import VocabularyTree

_NEIGHBOURS, _PROBES = 6, 2
_RIVALS = 3  # the likeliest other views, which are then checked
_SAME_BACKDROP = 15  # places that agree on a homography
_SAME_FRAME = 0.08  # of the picture's size: how far two careful crops of one design differ
_LANDSCAPE = 1.2
# With more views, only the backdrops' nodes are unpacked. With few, the others keep chance matches from being nearest.
_FEW_VIEWS = 256


def shared_backdrops(
    packed: PackedNodes, tree: VocabularyTree, views: Views, sizes: np.ndarray, screenshots: np.ndarray
) -> np.ndarray:
    """For each view, whether its backdrop is another object's too.

    `screenshots` marks the views of such. A page's always is, since every product of the shop is shown on it.
    """
    shared = screenshots & ~views.derived
    if not packed.on_backdrop.any():
        return shared
    nodes, index = unpack_nodes(packed, tree, packed.on_backdrop if len(shared) > _FEW_VIEWS else None)
    # A fixed camera's frames coincide too, but those lie on their side, and packs stand upright.
    uncropped = sizes[:, 0] > _LANDSCAPE * sizes[:, 1]
    on_backdrop = np.flatnonzero(nodes.on_backdrop)
    for own in np.split(on_backdrop, np.flatnonzero(np.diff(nodes.views[on_backdrop])) + 1):
        view, nearest = nodes.views[own[0]], index.search(index.codes(own), _NEIGHBOURS, _PROBES)[0]
        rows, ranks = np.nonzero(
            (nearest >= 0) & nodes.on_backdrop[nearest] & (views.objects[nodes.views[nearest]] != views.objects[view])
        )
        sources, targets = own[rows], nearest[rows, ranks]
        rivals, counts = np.unique(nodes.views[targets], return_counts=True)
        for rival in rivals[np.argsort(-counts, kind="stable")[:_RIVALS]]:
            pairs = nodes.views[targets] == rival
            source, target = (take_regions(nodes, side[pairs]) for side in (sources, targets))
            if (alignment := align(source, target, np.ones(pairs.sum()))) and alignment.weight >= _SAME_BACKDROP:
                corners, others = rectangle((0, 0), sizes[view]), rectangle((0, 0), sizes[rival])
                offset = abs(project(alignment.target_from_source, corners) - others).max() / sizes[rival].max()
                shared[[view, rival]] |= uncropped[view] or offset > _SAME_FRAME
    return shared
