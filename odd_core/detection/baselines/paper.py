"""The method of Vajda et al. as published: mutual matches, graph matching by scale, Hough voting and merged boxes.

A Hough peak of height h scores h / (h + T), so the default threshold of 0.5 is the paper's T.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import cv2
import networkx as nx
import numpy as np
from scipy.spatial import KDTree

from odd_core.detection.baselines.nearest import nearest_nodes
from odd_core.detection.effort import Budget
from odd_core.detection.hough import Peaks, Votes, cast_votes, find_peaks
from odd_core.detection.model import Model
from odd_core.detection.scene import Scene
from odd_core.detection.suppression import suppress
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import DEFAULT_MIN_SCORE
from odd_core.features.extract import Features
from odd_core.geometry.matches import Matches, pair_up
from odd_core.vocabulary.kmeans import assign
from odd_core.vocabulary.projection import SCALE

T_D = 1e5  # the largest squared distance of a match, between descriptors of length 512
T_R = 2.0  # the largest ratio between the normalised scales at the two ends of an edge
T_OUTDEG = 4  # the fewest matched edges that must leave a node
T = (51, 140, 288)  # the least height of a peak, for an object with one, two, and three or more references
T_BB = 0.1  # the share of two boxes' edges that must run between them, for them to merge
NEIGHBOURS = 32  # edges that leave a feature of the photo. The paper gives no number; the model's graphs have as many.


def find_objects(model: Model, scene: Scene, budget: Budget) -> Trace:
    matches = match_one_to_one(model, scene.features, budget.probes)
    edges = match_edges(matches, scene.features.points, model.nodes.reaches)
    votes = cast_votes(matches, vote_weights(edges, len(matches.weights)), model.templates.size)
    peaks = find_peaks(votes, model.views.objects[matches.views])
    candidates = [_box(model, matches, votes, peaks, peak) for peak in range(min(len(peaks.seeds), budget.candidates))]
    edges = edges[(votes.weights[edges] > 0).all(axis=1)]
    hypotheses = merge_boxes(
        suppress(candidates), matches.target_points[edges], model.views.objects[matches.views[edges]]
    )
    return Trace(scene.size, hypotheses, candidates, matches, lambda: edges, votes)


def match_one_to_one(model: Model, features: Features, probes: int) -> Matches:
    """Match each feature with its nearest node, if that lies within T_d and has no nearer feature itself."""
    codes = model.projection.apply(features.descriptors)
    nearest, distances = nearest_nodes(model, codes, probes)
    targets = np.flatnonzero((distances[:, 0] / SCALE) ** 2 <= T_D)
    targets = targets[assign(model.index.codes(nearest[targets, 0]), codes) == targets]
    nodes = nearest[targets, 0]
    return pair_up(model.nodes, features, nodes, targets, np.ones(len(nodes)), model.nodes.views[nodes])


def match_edges(matches: Matches, points: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """Return int (n, 2) pairs of matches, from and to, that both graphs join and whose scales agree within T_R.

    Args:
        points: Of all the photo's features.
        reaches: For each node of the model, the length of its longest edge.
    """
    match_of = np.full(len(points) + 1, -1)  # the last stands for a neighbour that a sparse photo lacks
    match_of[matches.targets] = np.arange(len(matches.targets))
    neighbours = match_of[KDTree(points).query(matches.target_points, NEIGHBOURS + 1)[1]]
    start, rank = np.nonzero(neighbours >= 0)
    end = neighbours[start, rank]

    length = np.linalg.norm(matches.source_points[start] - matches.source_points[end], axis=1)
    in_model = (
        (start != end) & (matches.views[start] == matches.views[end]) & (length <= reaches[matches.sources[start]])
    )
    scales = np.sqrt(abs(np.linalg.det(matches.linear_parts)))
    alike = (scales[start] <= T_R * scales[end]) & (scales[end] <= T_R * scales[start])
    return np.column_stack([start, end])[in_model & alike]


def vote_weights(edges: np.ndarray, count: int) -> np.ndarray:
    """Return the number of edges that leave each of `count` matches, or zero where that is below T_outdeg."""
    degrees = np.bincount(edges[:, 0], minlength=count)
    return np.where(degrees >= T_OUTDEG, degrees, 0).astype(np.float32)


def merge_boxes(hypotheses: Sequence[Hypothesis], ends: np.ndarray, owners: np.ndarray) -> list[Hypothesis]:
    """Merge the boxes above T of one object that share more than T_bb of their edges, and whatever those merge with.

    Args:
        hypotheses: Best first.
        ends: (edges, 2, 2), where the matched edges start and end in the photo.
        owners: (edges, 2), the object that each end belongs to.
    """
    passed = [hypothesis for hypothesis in hypotheses if hypothesis.score >= DEFAULT_MIN_SCORE]
    holds = [_contains(hypothesis.outline, ends) & (owners == hypothesis.object) for hypothesis in passed]
    shared = nx.empty_graph(len(passed))
    for (i, a), (j, b) in combinations(enumerate(holds), 2):
        between = (a[:, 0] & b[:, 1]) | (b[:, 0] & a[:, 1])
        if between.sum() > T_BB * (a | b).all(axis=1).sum():
            shared.add_edge(i, j)
    groups = sorted(sorted(group) for group in nx.connected_components(shared))
    return [_merged([passed[i] for i in group]) for group in groups] + list(hypotheses[len(passed) :])


def _box(model: Model, matches: Matches, votes: Votes, peaks: Peaks, peak: int) -> Hypothesis:
    """Lay the best view's outline at the mean centre, size and orientation that its votes in a peak give."""
    view, voters = int(matches.views[peaks.seeds[peak]]), np.flatnonzero(peaks.peak_of == peak)
    own = voters[matches.views[voters] == view]
    *centre, size = np.average(votes.places[own], axis=0, weights=votes.weights[own])
    turn = np.angle(np.sum(votes.weights[own] * np.exp(1j * matches.turns[own])))
    rotation = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    view_size, owner = model.templates.size[view], int(model.views.objects[view])
    outline = (model.views.outlines[view] - view_size / 2) @ rotation * size / math.sqrt(view_size.prod()) + centre
    references = int(np.sum((model.views.objects == owner) & ~model.views.derived))
    height, threshold = float(peaks.heights[peak]), T[min(references, len(T)) - 1]
    return Hypothesis(owner, view, outline, height / (height + threshold), voters)


def _contains(outline: np.ndarray, points: np.ndarray) -> np.ndarray:
    return ((outline.min(axis=0) <= points) & (points <= outline.max(axis=0))).all(axis=-1)


def _merged(hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    corners = np.concatenate([hypothesis.outline for hypothesis in hypotheses], dtype=np.float32)
    inliers = np.concatenate([hypothesis.inliers for hypothesis in hypotheses])
    return replace(hypotheses[0], outline=cv2.convexHull(corners)[:, 0], inliers=inliers)
