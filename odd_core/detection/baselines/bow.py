"""The bag-of-words baseline: compare the photo's histogram of visual words with each reference's.

It knows nothing of positions, so its box is the whole photo.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from odd_core.detection.baselines.calibration import score_of
from odd_core.detection.effort import Budget
from odd_core.detection.model import Model
from odd_core.detection.scene import Scene
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import Method
from odd_core.vocabulary.tree import VocabularyTree

WORDS = 4096
_CODES_A_WORD = 4
_MOST_CODES = 200_000  # that the words are learnt from
_NEAREST = 1e-3  # keeps the logarithm of a perfect match finite
_bags_by_model: dict[str, tuple[VocabularyTree, csr_array]] = {}  # of the latest model only


def intersection(references: csr_array, photo: np.ndarray) -> np.ndarray:
    """Return the share of each reference's words that the photo lacks (Swain and Ballard, 1991)."""
    return 1 - _row_sums(references, np.minimum(references.data, photo[references.indices])) / _totals(references)


def l1(references: csr_array, photo: np.ndarray) -> np.ndarray:
    """Return the L1 distances between histograms that sum to one."""
    shares = references.data / _totals(references).repeat(np.diff(references.indptr))
    return 2 - 2 * _row_sums(references, np.minimum(shares, (photo / photo.sum())[references.indices]))


def euclidean(references: csr_array, photo: np.ndarray) -> np.ndarray:
    """Return the distances between histograms of length one."""
    lengths = np.sqrt(_row_sums(references, references.data**2)).clip(1)
    return np.sqrt((2 - 2 * (references @ photo) / lengths / np.linalg.norm(photo)).clip(0))


def _find_objects(
    method: Method, distance: Callable[[csr_array, np.ndarray], np.ndarray], model: Model, scene: Scene, budget: Budget
) -> Trace:
    if not len(scene.features):
        return Trace(scene.size, [])
    tree, histograms = _bags(model)
    words = tree.lookup(model.projection.apply(scene.features.descriptors))[:, 0]
    distances = distance(histograms, np.bincount(words, minlength=tree.words))
    closeness = -np.log(distances.clip(_NEAREST))
    ranked = np.argsort(-closeness, kind="stable")
    ranked = ranked[~model.views.derived[ranked]]
    best_views = ranked[np.sort(np.unique(model.views.objects[ranked], return_index=True)[1])][: budget.candidates]

    frame = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * scene.size - 0.5
    hypotheses = []
    for place, view in enumerate(best_views.tolist()):
        # Distances vary from photo to photo, so the lead over the best other object counts too.
        rival = best_views[1 if place == 0 and len(best_views) > 1 else 0]
        evidence = float(closeness[view]), float(closeness[view] - closeness[rival]), math.log(len(model.objects))
        score = score_of(method, evidence)
        hypotheses.append(
            Hypothesis(int(model.views.objects[view]), view, frame, score, np.empty(0, np.intp), evidence)
        )
    return Trace(scene.size, hypotheses, hypotheses)


find_objects = partial(_find_objects, Method.BOW, intersection)
find_by_l1 = partial(_find_objects, Method.BOW_L1, l1)
find_by_euclidean = partial(_find_objects, Method.BOW_EUCLIDEAN, euclidean)


def _bags(model: Model) -> tuple[VocabularyTree, csr_array]:
    """Return a vocabulary and the (views, words) counts. The model's own leaves are too few to tell objects apart."""
    if (bags := _bags_by_model.get(model.id)) is None:
        codes = model.index.codes()
        tree = VocabularyTree.fit(codes[:: 1 + len(codes) // _MOST_CODES], min(WORDS, len(codes) // _CODES_A_WORD))
        places = model.nodes.views, tree.lookup(codes)[:, 0]
        bags = tree, csr_array((np.ones(len(codes)), places), (len(model.views.objects), tree.words))
        _bags_by_model.clear()
        _bags_by_model[model.id] = bags
    return bags


def _row_sums(like: csr_array, values: np.ndarray) -> np.ndarray:
    return csr_array((values, like.indices, like.indptr), like.shape).sum(axis=1)


def _totals(references: csr_array) -> np.ndarray:
    return references.sum(axis=1).clip(1)
