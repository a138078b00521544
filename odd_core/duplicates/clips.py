"""Whether two clips hold the same footage: their frames must match in space, and at one constant offset in time."""

from dataclasses import replace

import numpy as np

from odd_core.duplicates.edits import affine_fit, is_upright
from odd_core.duplicates.pair_classification import EXACT_AGREEMENT, MIN_WEIGHT, PairRelation, classify_pair
from odd_core.duplicates.types import Kind
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.retrieval.indexing.entry import IndexEntry
from odd_core.retrieval.indexing.index import Index
from odd_core.retrieval.indexing.scoring import Scoring
from odd_core.retrieval.searching.matching import verify

MIN_FEATURES = 12  # A frame with fewer is blank, and speaks neither for a match nor against it.
MAX_MISSED = 0.25  # Of the frames at which both clips run. Clips that share an intro go on differently.
MIN_ALIKE = 0.2  # Of the matching frames, those that must also agree pixel by pixel.
MIN_OVERLAP = 0.3  # Of the shorter clip.
MIN_IN_STEP = 0.7  # Of the matching frames. Two takes from a fixed camera match at every offset alike.
MIN_FRAMES = 6  # Fewer cannot show that two clips keep step.


def compare_clips(index: Index, source: IndexedFile, target: IndexedFile, mirror: bool) -> PairRelation | None:
    """Find the offset at which two clips run alike, and judge by all the frames that they then have side by side."""
    times, other_times = index.times[source.entries], index.times[target.entries]
    step, other_step = _step(times), _step(other_times)
    if 1.5 * step < other_step:  # Go by the sparser clip: each of its frames has one of the other's close by.
        back = compare_clips(index, target, source, mirror)
        return back and back.reversed()
    frames = [index.entry(number) for number in source.entries]
    queries = [frame.mirrored() if mirror else frame for frame in frames]
    similarity = np.array([index.scores(query, Scoring(probes=2))[target.entries] for query in queries])
    offset = _offset(similarity, times, other_times, other_step)

    gaps = abs(other_times[None, :] - times[:, None] - offset)
    in_step = gaps[np.arange(len(frames)), similarity.argmax(axis=1)] < 1.5 * other_step
    detail = np.maximum(index.feature_counts[source.entries], index.feature_counts[target.entries][gaps.argmin(axis=1)])
    informative = np.flatnonzero((gaps.min(axis=1) <= other_step / 2) & (detail >= MIN_FEATURES))

    alike: dict[int, PairRelation] = {}
    missed: list[int] = []
    for number in map(int, informative):
        beside = [index.entry(target.entries[other]) for other in np.argsort(gaps[number])[:2]]
        if relation := next(filter(None, (classify_pair(frames[number], other, mirror) for other in beside)), None):
            alike[number] = relation
        elif not (in_step[number] and any(_is_moment_later(queries[number], other) for other in beside)):
            missed.append(number)
            if len(missed) > MAX_MISSED * len(informative):
                return None
    matched = np.setdiff1d(informative, missed)
    duration, other_duration = source.duration or 0, target.duration or 0
    if len(alike) <= MIN_ALIKE * len(matched) or len(matched) * step < MIN_OVERLAP * min(duration, other_duration):
        return None

    start = times[matched[0]] if matched[0] > informative[0] else max(0, -offset)
    end = times[matched[-1]] + step if matched[-1] < informative[-1] else min(duration, other_duration - offset)
    in_step[[number for number, relation in alike.items() if _is_exact(relation)]] = True  # A still keeps any step.
    best = max(alike.values(), key=lambda relation: (relation.kind == Kind.COPY, relation.agreement))
    is_copy = in_step[matched].mean() >= MIN_IN_STEP and (len(matched) >= MIN_FRAMES or best.kind == Kind.COPY)
    spans = _span(start, end), _span(start + offset, end + offset)
    return replace(best, kind=Kind.COPY if is_copy else Kind.SAME_SCENE, times=spans)


def _offset(similarity: np.ndarray, times: np.ndarray, other_times: np.ndarray, step: float) -> float:
    """The seconds to add to the source's time to get the target's, by a Hough vote of all pairs of frames."""
    offsets = other_times[None, :] - times[:, None]
    bins = np.round((offsets - offsets.min()) / step).astype(np.intp)
    peak = np.bincount(bins.ravel(), similarity.ravel() ** 2).argmax()
    # Frames sampled between two of the other clip's resemble both, and the nearer one more.
    near = abs(bins - peak) <= 1
    votes = np.where(near, similarity - np.where(near, similarity, np.inf).min(axis=1, keepdims=True), 0).clip(0)
    return float(np.average(offsets, weights=votes + 1e-9 * (bins == peak)))


def _is_moment_later(frame: IndexEntry, other: IndexEntry) -> bool:
    """Whether two frames match as those of a fast camera do, a fraction of a second apart.

    They cannot be laid over each other. What must not count is a match that stays in place, as subtitles and logos do.
    """
    verified = verify(frame, other)
    if verified is None or verified.weight < MIN_WEIGHT:
        return False
    return not is_upright(affine_fit(frame, other, verified)[0])


def _is_exact(relation: PairRelation) -> bool:
    return relation.kind == Kind.COPY and relation.agreement >= EXACT_AGREEMENT


def _step(times: np.ndarray) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 1.0


def _span(start: float, end: float) -> tuple[float, float]:
    return max(0.0, round(float(start), 1)), round(float(end), 1)
