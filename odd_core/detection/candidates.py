"""From the accumulator's peaks to poses, each with the evidence that its matches give."""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.hough import Votes
from odd_core.geometry.homography import stretches, transfer
from odd_core.geometry.matches import SIGMA, SOURCE_X, SOURCE_Y, Matches
from odd_core.geometry.pose import distinct_weight, grow_pose
from odd_core.kernels import kernel

MOST_CANDIDATES = 400  # and so the most copies that one photo can give
_STRONG_WEIGHT, _STRONG_PLACES = 8.0, 25  # such a candidate is free: a shelf may hold any number of them
_BUDGETS = 4  # what all objects together may spend, which few photos reach
_HEAVY_VOTE = 2.0  # worth a pose of its own, beside a copy already found
_APART = 0.3  # of the object's size
_MOST_SLANT = 5.0
_SMALLEST = 12.0  # pixels
_SMALLEST_SUPPORT = 0.3  # of the view's size


class Candidates(NamedTuple):
    views: np.ndarray  # int32 (n,)
    poses: np.ndarray  # float64 (n, 3, 3): photo_from_view
    supports: np.ndarray  # float64 (n, 3): the centre and radius, in the view, of the part that matched
    weights: np.ndarray  # the summed weight of the matches, with each place counted once
    places: np.ndarray  # how many places that is
    backdrop: np.ndarray  # the share of the weight that lies beside the foreground of an uncropped reference
    owners: np.ndarray  # int32 (matches,): the candidate that each match agrees with, or -1

    def inliers(self, number: int) -> np.ndarray:
        """The indices of one candidate's matches."""
        return (self.owners == number).nonzero()[0]


@kernel
def fit_candidates(
    matches: Matches,
    votes: Votes,
    seeds: np.ndarray,
    sizes: np.ndarray,
    objects: np.ndarray,
    on_backdrop: np.ndarray,
    budget: int,
) -> Candidates:
    """Grow a pose from each seed in turn, until `budget` of its object's have come out weak.

    `sizes` and `objects` are the views', and `on_backdrop` the nodes'.
    """
    views, poses = np.empty(MOST_CANDIDATES, np.int32), np.empty((MOST_CANDIDATES, 3, 3))
    supports, (weights, places, backdrop) = np.empty((MOST_CANDIDATES, 3)), np.empty((3, MOST_CANDIDATES))
    owners, n = np.full(len(matches.weights), -1, np.int32), 0
    waiting, untried, present = list(seeds[::-1]), votes.weights.copy(), np.zeros(len(sizes), np.bool_)
    weak, all_weak = np.zeros(len(sizes), np.int32), 0
    starts = _starts(matches.views, len(sizes))
    while waiting and all_weak < _BUDGETS * budget and n < MOST_CANDIDATES:
        seed = waiting.pop()
        view = matches.views[seed]
        if owners[seed] >= 0 or weak[objects[view]] == budget:
            continue
        first, end = starts[view], starts[view + 1]
        size = math.sqrt(np.float64(sizes[view, 0] * sizes[view, 1]))
        pose, agreeing = grow_pose(matches, seed, first, end, size)
        weight, count = distinct_weight(matches, agreeing)
        strong = weight >= _STRONG_WEIGHT or count >= _STRONG_PLACES
        weak[objects[view]] += not strong
        all_weak += not strong
        present[view] |= strong
        for i in agreeing:
            untried[i] = 0
        if present[view]:  # copies side by side share a peak, so go on with the heaviest vote for another centre
            heaviest = _spend_votes_near(votes, seed, first, end, untried)
            if untried[heaviest] >= _HEAVY_VOTE:
                waiting.append(heaviest)

        inliers = agreeing[owners[agreeing] < 0]
        if 2 * len(inliers) <= len(agreeing):
            continue  # an earlier candidate again
        x, y, radius = _support(matches, inliers)
        longer, shorter = stretches(*transfer(pose, x, y)[2:])
        if shorter > max(longer / _MOST_SLANT, _SMALLEST / size):
            views[n], poses[n], owners[inliers] = view, pose, n
            supports[n, 0], supports[n, 1], supports[n, 2] = x, y, max(radius, _SMALLEST_SUPPORT * size)
            if len(inliers) < len(agreeing):
                weight, count = distinct_weight(matches, inliers)
            weights[n], places[n], backdrop[n] = weight, count, _share_on(on_backdrop, matches, inliers)
            n += 1
    return Candidates(views[:n], poses[:n], supports[:n], weights[:n], places[:n], backdrop[:n], owners)


@kernel
def _starts(views: np.ndarray, count: int) -> np.ndarray:
    """Where the matches of each of `count` views begin, and where the last ones end."""
    starts, at = np.empty(count + 1, np.intp), 0
    for view in range(count + 1):
        while at < len(views) and views[at] < view:
            at += 1
        starts[view] = at
    return starts


@kernel
def _spend_votes_near(votes: Votes, seed: int, first: int, end: int, untried: np.ndarray) -> int:
    """Returns the heaviest vote that is left, from `first` to `end`."""
    (x, y, size), heaviest = votes.places[seed], first
    for i in range(first, end):
        dx, dy = votes.places[i, 0] - x, votes.places[i, 1] - y
        untried[i] *= dx * dx + dy * dy > (_APART * size) ** 2
        heaviest = i if untried[i] > untried[heaviest] else heaviest
    return heaviest


@kernel
def _share_on(marked_nodes: np.ndarray, matches: Matches, inliers: np.ndarray) -> float:
    marked = total = 0.0
    for i in inliers:
        marked, total = marked + matches.weights[i] * marked_nodes[matches.sources[i]], total + matches.weights[i]
    return marked / total


@kernel
def _support(matches: Matches, inliers: np.ndarray) -> tuple[float, float, float]:
    """The centre and radius of what the matches' patches cover in the view."""
    total = x = y = squares = sigma = 0.0
    for i in inliers:
        weight, u, v = matches.weights[i], matches.geometry[SOURCE_X, i], matches.geometry[SOURCE_Y, i]
        total, x, y = total + weight, x + weight * u, y + weight * v
        squares, sigma = squares + weight * (u * u + v * v), sigma + weight * matches.geometry[SIGMA, i]
    x, y = x / total, y / total
    return x, y, math.hypot(1.5 * math.sqrt(max(squares / total - x * x - y * y, 0)), 6 * sigma / total)
