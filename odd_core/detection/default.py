"""The default method: the paper's stages with weighted matches, affine poses and photometric verification."""

from functools import partial

import numpy as np

from odd_core.detection.effort import Budget
from odd_core.detection.hypothesising import hypothesise
from odd_core.detection.judging import judge
from odd_core.detection.learning.rescoring import rescore
from odd_core.detection.matching import match_features
from odd_core.detection.merging import merge_views
from odd_core.detection.model import Model
from odd_core.detection.scene import Scene
from odd_core.detection.shapes.search import find_by_shape, with_letters_refuted
from odd_core.detection.trace import Trace
from odd_core.geometry.graph import edges


def find_objects(model: Model, scene: Scene, budget: Budget, ignored: np.ndarray | None = None) -> Trace:
    """`ignored` marks views to treat as if the model did not have them."""
    codes = model.projection.apply(scene.features.descriptors)
    matches = match_features(model, scene.features, codes, budget.probes, ignored)
    votes, poses, screening = hypothesise(model, scene, matches, budget)
    candidates, screened_out = judge(model, scene, codes, poses, screening)
    candidates = with_letters_refuted(candidates + find_by_shape(model, scene, budget, candidates, ignored))
    candidates = rescore(model, candidates, partial(find_objects, scene=scene, budget=budget))
    hypotheses = merge_views(candidates, matches.target_points, model.views)
    return Trace(scene.size, hypotheses, candidates, matches, partial(edges, matches), votes, screened_out)
