"""One result of a search."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from odd_core.geometry.boxes import Box
from odd_core.retrieval.searching.localisation import Localisation


@dataclass(frozen=True)
class Hit:
    """A photo or clip like the query. Coordinates are full-size pixels of it as displayed."""

    photo: str
    score: float
    """From 0 to 1, and 0.5 or more exactly if verified. It orders hits, and is no probability."""
    verified: bool
    """Whether the query was located in it. Only then are there a box and an outline."""
    box: Box | None
    outline: tuple[tuple[float, float], ...] | None
    matches: int
    """How many of the index's features agree on the outline; 0 if that is the detector's."""
    width: int
    height: int
    time: float | None
    """For a clip, the seconds to its best frame, which the box is in."""
    size: int
    """Of the file, in bytes."""
    thumbnail: bytes = field(repr=False)
    """A tiny WebP."""
    page: int | None = None
    """In a file of several pages, the one that the detector's box is on, from 1."""

    @classmethod
    def of(cls, photo: str, size: int, score: float, place: Localisation) -> Self:
        entry, box, outline, matches = place.entry, None, None, 0
        if place.alignment and place.outline is not None:
            corners = place.outline * entry.width / entry.canvas[0]
            box = tuple(np.round([*corners.min(axis=0), *np.ptp(corners, axis=0)], 1).tolist())
            outline = tuple(map(tuple, corners.round(1).tolist()))
            matches = len(np.unique(place.alignment.target))
        return cls(
            photo=photo,
            score=score,
            verified=place.is_verified,
            box=box,
            outline=outline,
            matches=matches,
            width=entry.width,
            height=entry.height,
            time=entry.time,
            size=size,
            thumbnail=entry.thumbnail,
        )

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "thumbnail"}


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.photo))
