"""What goes into detection and what comes out. Quick to import."""

from dataclasses import dataclass
from enum import StrEnum

from odd_core.geometry.boxes import Box

DEFAULT_MIN_SCORE = 0.5
SCORE_FLOOR = 0.05  # results keep candidates down to here, for curves and for a lower threshold later
LOOK_ALIKE = "look-alike"  # it shares the design of the object, but differs in print or colour
MARKED = "marked://"  # begins the name of a reference that was cut from a marked photo, as no relative path does


class Method(StrEnum):
    GRAPH = "graph"
    PAPER = "paper"
    LOWE = "lowe"
    BOW = "bow"
    BOW_L1 = "bow-l1"
    BOW_EUCLIDEAN = "bow-euclidean"


class Effort(StrEnum):
    FAST = "fast"
    NORMAL = "normal"
    THOROUGH = "thorough"

    @property
    def rank(self) -> int:
        return list(Effort).index(self)


@dataclass(frozen=True)
class DetectSettings:
    method: Method = Method.GRAPH
    effort: Effort = Effort.NORMAL

    @property
    def versioned_method(self) -> str:
        """As rows record it. Raise the version when findings change, so that stored rows become stale."""
        return f"{self.method} 3" if self.method == Method.GRAPH else str(self.method)


def without_version(versioned_method: str) -> str:
    return versioned_method.partition(" ")[0]


@dataclass(frozen=True)
class Detection:
    """One copy of an object. Coordinates are full-size pixels of the photo as displayed."""

    object: str
    box: Box
    score: float  # the probability that the object is there
    outline: tuple[tuple[float, float], ...]
    reference: str  # the name of the reference that matched best
    times: tuple[float, float] | None = None  # in a video: from and to, in seconds
    moment: float | None = None  # in a video: the time of the frame that the box is in
    page: int | None = None  # in a file of several pages: the one that the box is on, from 1
    reason: str | None = None  # why a good match scores low: LOOK_ALIKE


@dataclass(frozen=True)
class ObjectInfo:
    """An object, and what the photos that show it inherit."""

    id: str
    name: str
    tags: tuple[str, ...] = ()
    position: tuple[float, float] | None = None  # latitude, longitude


@dataclass(frozen=True)
class Reference:
    """One picture of an object."""

    object: str
    name: str  # unique in a model, and the same wherever the references' folder lies
    box: Box | None = None  # where the object is, if the picture is a whole scene

    @property
    def is_marked(self) -> bool:
        return self.name.startswith(MARKED)
