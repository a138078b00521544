"""How often, how large and for how long each object is seen."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from odd_core.detection.types import Detection
from odd_core.geometry.boxes import intersection_area
from odd_core.storage.results import Row
from odd_core.storage.results.corrected import CorrectedResults

Grouping = Literal["object", "photo", "folder", "day"]
_SLABS = 64


class Total(NamedTuple):
    object: str
    photos: int
    """The photos and videos that show it."""
    copies: int
    share: float
    """Of the copies of all objects."""
    area: float | None
    """The part of the picture that its copies cover, as a mean over `photos`. None if no copy has a known place."""
    seconds: float
    """For which at least one copy is on screen."""


@dataclass(slots=True)
class _Sums:
    photos: int = 0
    copies: int = 0
    seconds: float = 0.0
    area: float = 0.0
    photos_with_area: int = 0


@dataclass
class Totals:
    """Running sums over rows, of all the detections that they hold."""

    photos: int = 0
    _sums: defaultdict[str, _Sums] = field(default_factory=lambda: defaultdict(_Sums))

    def add(self, row: Row, sign: Literal[1, -1] = 1) -> None:
        """Count a row, or with a `sign` of -1 take it out again."""
        self.photos += sign
        if not row.detections:
            return
        by_object = defaultdict(list)
        for detection in row.detections:
            by_object[detection.object].append(detection)
        for name, copies in by_object.items():
            sums = self._sums[name]
            sums.photos += sign
            sums.copies += sign * len(copies)
            sums.seconds += sign * _seconds(copies)
            if placed := [copy for copy in copies if copy.outline]:
                sums.area += sign * min(_covered(placed) / ((row.width or 1) * (row.height or 1)), 1)
                sums.photos_with_area += sign

    def by_object(self, also: Iterable[str] = ()) -> list[Total]:
        """Those with the most copies first. An object without any is listed only if `also` names it."""
        listed = {name: _Sums() for name in also} | {name: sums for name, sums in self._sums.items() if sums.copies}
        copies = sum(sums.copies for sums in listed.values()) or 1
        return [
            Total(
                name,
                sums.photos,
                sums.copies,
                round(sums.copies / copies, 6),
                round(sums.area / sums.photos_with_area, 6) if sums.photos_with_area else None,
                round(sums.seconds, 3),
            )
            for name, sums in sorted(listed.items(), key=lambda item: (-item[1].copies, item[0]))
        ]


def grouped_totals(corrected: CorrectedResults, by: Grouping) -> Iterator[tuple[str, Totals]]:
    """The totals of each photo, folder or day. The one group "" has all photos by "object", or the undated by "day"."""
    groups = defaultdict(Totals, {"": Totals()} if by == "object" else {})
    for row in corrected.rows():
        if row.error:
            continue
        if by == "photo":  # Streamed, since there is a group for each row.
            totals = Totals()
            totals.add(row)
            yield row.photo, totals
        else:
            key = posixpath.dirname(row.photo) if by == "folder" else (row.taken or "")[:10] if by == "day" else ""
            groups[key].add(row)
    yield from sorted(groups.items(), key=lambda item: (not item[0], item[0]))


def _seconds(copies: Sequence[Detection]) -> float:
    total = reached = 0.0
    for start, end in sorted(copy.times for copy in copies if copy.times):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def _covered(copies: Sequence[Detection]) -> float:
    """The pixels that copies cover: in a video while any is on screen, and on the mean page that has any."""
    if len(copies) == 1:
        return _area(copies[0].outline)
    if seconds := _seconds(copies):
        return sum(_area(copy.outline) * _seconds([copy]) for copy in copies) / seconds
    frames = defaultdict(list)
    for copy in copies:
        frames[copy.page or 1, copy.moment].append(copy)
    return sum(map(_union_area, frames.values())) / len(frames)


def _area(outline: Sequence[tuple[float, float]]) -> float:
    """By the shoelace formula."""
    twice, (x0, y0) = 0.0, outline[-1]
    for x1, y1 in outline:
        twice += x0 * y1 - x1 * y0
        x0, y0 = x1, y1
    return abs(twice) / 2


def _union_area(copies: Sequence[Detection]) -> float:
    """Of convex outlines. Where they overlap, it adds up the covered width in the middle of thin horizontal slabs."""
    if not any(intersection_area(a.box, b.box) for a, b in combinations(copies, 2)):
        return sum(_area(copy.outline) for copy in copies)
    corners = max(len(copy.outline) for copy in copies)
    starts = np.array([[*copy.outline, *[copy.outline[-1]] * (corners - len(copy.outline))] for copy in copies], float)
    (x0, y0), (x1, y1) = starts.T, np.roll(starts, -1, axis=1).T  # each (corners, copies)
    edges = np.union1d(y0, np.linspace(y0.min(), y0.max(), _SLABS))
    y = ((edges[:-1] + edges[1:]) / 2)[:, None, None]
    crosses = (y0 < y) != (y1 < y)
    x = x0 + (y - y0) * (x1 - x0) / np.where(y0 == y1, 1, y1 - y0)
    lefts = np.sort(np.where(crosses, x, x0.max()).min(axis=1))  # (slabs, copies)
    rights = np.sort(np.where(crosses.any(axis=1), np.where(crosses, x, -np.inf).max(axis=1), x0.max()))
    # Sorting the two ends separately keeps the union of intervals, and makes each overlap only its predecessor.
    lefts[:, 1:] = np.maximum(lefts[:, 1:], rights[:, :-1])
    return float((rights - lefts).sum(axis=1) @ np.diff(edges))
