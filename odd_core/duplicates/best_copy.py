"""Which file of a group to keep, and how the others differ from it."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from odd_core.duplicates.agreement import zoom
from odd_core.duplicates.edits import SEPARATE_CROPS, reach
from odd_core.duplicates.pair_classification import PairRelation
from odd_core.geometry.homography import project
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.retrieval.indexing.colour import colour_similarity
from odd_core.retrieval.indexing.entry import IndexEntry

BAR_CONTRAST = 5  # Grey levels. A row or column at the edge with less is a border, or a letterbox's bar.
MIN_CHROMA = 3
SAME_COLOURS = 0.9
COLOUR_SPREAD = 0.02
MAX_VOTERS = 200
UNHIDDEN = 0.88  # A copy with less of the picture in view than this has something laid over it.
MIN_SIZE = 0.65  # Of the usual file among equals. A lighter one has lost detail.
NOTICED = 0.93  # Two sizes or lengths closer than this count as equal.


@dataclass(frozen=True)
class AlignedFile:
    """A file of a group, with one of its pictures and its relation to the group's centre, which is the target."""

    file: IndexedFile
    entry: IndexEntry
    relation: PairRelation

    @cached_property
    def pixels(self) -> np.ndarray:
        return self.entry.pixels()

    @cached_property
    def content(self) -> float:
        """The share of the picture that lies inside any blank borders."""
        inner = grey = self.pixels.mean(axis=2)
        for _ in range(4):  # Rows, then columns, and again: inside a border, the picture may begin with blank sky.
            [filled] = np.nonzero(inner.std(axis=1) > BAR_CONTRAST)
            inner = (inner[filled[0] : filled[-1] + 1] if len(filled) else inner).T
        return inner.size / grey.size

    @property
    def field(self) -> float:
        """How much it shows, as an area of the centre's canvas."""
        return (
            zoom(self.relation.target_from_source, self.entry) ** 2 * float(np.prod(self.entry.canvas)) * self.content
        )

    @cached_property
    def orientation(self) -> tuple[bool, int]:
        return _orientation(self.relation.target_from_source, self.entry)

    @property
    def is_coloured(self) -> bool:
        return bool(np.ptp(self.pixels, axis=2).mean() > MIN_CHROMA)


def best_copy(copies: Sequence[AlignedFile]) -> AlignedFile:
    """The likeliest original. Each test below keeps those that come close to the best, and the next one decides."""
    left = list(copies)

    def narrow(merit: Callable[[AlignedFile], float], closeness: float = 1, best: Callable[..., float] = max) -> None:
        bar = closeness * best([merit(copy) for copy in left])
        left[:] = [copy for copy in left if merit(copy) >= bar]

    narrow(lambda copy: copy.file.duration or 0, NOTICED)
    narrow(lambda copy: copy.file.width * copy.file.height * copy.content * copy.field, NOTICED**2)
    narrow(lambda copy: copy.file.taken is not None)
    narrow(lambda copy: copy.is_coloured)
    narrow(lambda copy: copy.content, NOTICED)
    narrow(lambda copy: copy.file.size, MIN_SIZE, statistics.median)
    narrow(lambda copy: 1 - copy.relation.overlay, UNHIDDEN)

    # Every edit strays from the original in its own way, which leaves the original the most like all the others.
    voters = copies[:MAX_VOTERS]
    colours, orientations = np.array([copy.entry.colours for copy in voters]), [copy.orientation for copy in voters]

    def typicality(copy: AlignedFile) -> tuple[float, int]:
        votes = np.exp((colour_similarity(copy.entry.colours, colours) - 1) / COLOUR_SPREAD)
        alike = [
            other is not copy and orientation == copy.orientation
            for other, orientation in zip(voters, orientations, strict=True)
        ]
        return round(float(votes[alike].sum()), 2), copy.file.size

    return max(left, key=typicality)


def best_shot(shots: Sequence[AlignedFile]) -> AlignedFile:
    """The largest, and of equals the heaviest file: at one size and quality, a sharper picture takes more bytes."""
    return max(shots, key=lambda shot: (shot.file.width * shot.file.height, shot.file.size))


def differences(copy: AlignedFile, kept: AlignedFile) -> tuple[str, ...]:
    """The edits that would make the copy from the one to keep."""
    kept_from_copy = np.linalg.inv(kept.relation.target_from_source) @ copy.relation.target_from_source
    mirrored, degrees = _orientation(kept_from_copy, copy.entry)
    area = copy.field / kept.field
    extended = area * kept.content / copy.content > NOTICED**-2
    recoloured = copy.is_coloured != kept.is_coloured
    if copy.file.is_video:  # The frames are of different instants, between which the camera may have moved.
        degrees = 90 * round(degrees / 90) % 360
    elif degrees % 90 == 0 and reach(copy.entry, kept.entry, kept_from_copy) > SEPARATE_CROPS:
        extended = True
    elif area > NOTICED**2:
        recoloured |= colour_similarity(copy.entry.colours, kept.entry.colours[None])[0] < SAME_COLOURS
    enlargement = max(copy.file.width, copy.file.height) / max(kept.file.width, kept.file.height)
    found = {
        "mirrored": mirrored,
        "turned": degrees not in ((0, 180) if mirrored else (0,)),
        "cropped": area < NOTICED**2,
        "extended": extended,
        "resized": not NOTICED < enlargement / zoom(kept_from_copy, copy.entry) < 1 / NOTICED,
        "recoloured": recoloured,
        "overlaid": 1 - copy.relation.overlay < UNHIDDEN * (1 - kept.relation.overlay) and not extended,
        "trimmed": (copy.file.duration or 0) < NOTICED * (kept.file.duration or 0),
    }
    return tuple(name for name, applies in found.items() if applies) or ("resaved",)


def _orientation(homography: np.ndarray, source: IndexEntry) -> tuple[bool, int]:
    """Whether it mirrors, and its turn to the nearest 5 degrees."""
    middle, right, below = project(homography, np.divide(source.canvas, 2) + np.array([[0, 0], [1, 0], [0, 1]]))
    across, down = (right - middle) @ (1, 1j), (below - middle) @ (1, 1j)
    return bool((down / across).imag < 0), 5 * round(np.angle(across, deg=True) / 5) % 360
