"""The baseline of Lowe (2004): a ratio test, Hough voting, and an affine fit to each cluster."""

import math

import numpy as np

from odd_core.detection.baselines.calibration import score_of
from odd_core.detection.baselines.nearest import nearest_nodes
from odd_core.detection.effort import Budget
from odd_core.detection.hough import cast_votes, find_peaks
from odd_core.detection.model import Model
from odd_core.detection.scene import Scene
from odd_core.detection.suppression import suppress
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import Method
from odd_core.features.extract import Features
from odd_core.geometry.matches import Matches, pair_up

RATIO = 0.8
FEWEST_MATCHES = 3
# How far a match may be from the fit. The position's is a share of the object's size.
POSITION_ERROR, TURN_ERROR, SCALE_ERROR = 0.125, math.radians(30), 2.0
_FITS = 3


def find_objects(model: Model, scene: Scene, budget: Budget) -> Trace:
    matches = match_by_ratio(model, scene.features, budget.probes)
    votes = cast_votes(matches, matches.weights, model.templates.size)
    peaks = find_peaks(votes, matches.views)
    clusters = np.flatnonzero(peaks.heights >= FEWEST_MATCHES)[: budget.candidates]
    fitted = (_verify(model, matches, np.flatnonzero(peaks.peak_of == peak)) for peak in clusters)
    candidates = [hypothesis for hypothesis in fitted if hypothesis]
    return Trace(scene.size, suppress(candidates), candidates, matches, votes=votes)


def match_by_ratio(model: Model, features: Features, probes: int) -> Matches:
    """Match each feature with its nearest node if that is clearly nearer than any node of another object.

    Where all the neighbours found belong to one object, the farthest of them stands in for another's.
    """
    nearest, distances = nearest_nodes(model, model.projection.apply(features.descriptors), probes)
    objects, found = model.views.objects[model.nodes.views[nearest]], np.isfinite(distances)
    farthest = distances.max(axis=1, where=found, initial=0)
    rival = distances.min(axis=1, where=objects != objects[:, :1], initial=np.inf).clip(max=farthest)
    targets = np.flatnonzero(distances[:, 0] < RATIO * rival)
    nodes = nearest[targets, 0]
    return pair_up(model.nodes, features, nodes, targets, np.ones(len(nodes)), model.nodes.views[nodes])


def fit_affine(matches: Matches, cluster: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Fit a cluster by least squares, dropping and adding matches of its view as they agree with the fit.

    Returns the (3, 2) matrix that takes rows of x, y, 1 into the photo, and the matches that agree with it.
    """
    own = np.flatnonzero(matches.views == matches.views[cluster[0]])
    source = np.column_stack([matches.source_points, np.ones(len(matches.views))])
    turns, scales = np.exp(1j * matches.turns), np.sqrt(abs(np.linalg.det(matches.linear_parts[own])))
    # The shared accumulator has no axis for orientation, so the cluster's commonest is picked here.
    alike = abs(np.angle(turns[cluster, None] / turns[cluster])) < TURN_ERROR
    inliers = cluster[alike[alike.sum(axis=1).argmax()]]
    for _ in range(_FITS):
        affine, _, rank, _ = np.linalg.lstsq(source[inliers], matches.target_points[inliers])
        (xx, yx), (xy, yy) = affine[:2]
        if rank < 3 or xx * yy <= xy * yx:
            return None
        scale = math.sqrt(xx * yy - xy * yx)
        near = np.linalg.norm(source[own] @ affine - matches.target_points[own], axis=1) < POSITION_ERROR * size * scale
        upright = abs(np.angle(turns[own] / complex(xx + yy, yx - xy))) < TURN_ERROR
        inliers = own[near & upright & (abs(np.log(scales / scale)) < math.log(SCALE_ERROR))]
    return (affine, inliers) if len(inliers) >= FEWEST_MATCHES else None


def _verify(model: Model, matches: Matches, cluster: np.ndarray) -> Hypothesis | None:
    view = int(matches.views[cluster[0]])
    if (fit := fit_affine(matches, cluster, float(model.templates.size[view].max()))) is None:
        return None
    affine, inliers = fit
    # As in Lowe's probability model, the more of a view's matches are false, the more must agree.
    strays = np.count_nonzero(matches.views == view) - len(inliers)
    evidence = math.log(len(np.unique(matches.sources[inliers]))), math.log1p(strays)
    outline = model.views.outlines[view] @ affine[:2] + affine[2]
    return Hypothesis(int(model.views.objects[view]), view, outline, score_of(Method.LOWE, evidence), inliers, evidence)
