"""What each level of effort spends on a photo."""

from dataclasses import dataclass

from odd_core.detection.types import Effort

_CAMERA_SIDE = 4096


@dataclass(frozen=True)
class Budget:
    side: int  # the longer side at which a photo is searched
    largest_side: int  # and a very large photo, in which an object may be a smaller part
    enlargement: float  # the most that a small photo is enlarged by
    features: int  # at `side`
    probes: int  # leaves of the tree searched for each feature
    lowest_peak: float  # of the votes, that is worth a pose
    candidates: int  # weak poses verified for one object; strong ones always are
    when_crowded: "Budget | None" = None  # for a second search of a photo with several small finds

    def plan(self, long_side: int) -> tuple[float, int]:
        """The longer side at which to search a photo, and how many features to take from it."""
        side = min(
            max(self.side, long_side * self.largest_side / _CAMERA_SIDE),
            self.largest_side,
            long_side * self.enlargement,
        )
        return side, round(self.features * max(side / self.side, 1) ** 2)


_THOROUGH = Budget(
    side=1400, largest_side=2048, enlargement=2.5, features=10_000, probes=8, lowest_peak=1, candidates=100
)
BUDGETS = {
    Effort.FAST: Budget(
        side=560, largest_side=640, enlargement=1, features=900, probes=3, lowest_peak=3, candidates=12
    ),
    Effort.NORMAL: Budget(
        side=800,
        largest_side=1024,
        enlargement=1.5,
        features=2200,
        probes=5,
        lowest_peak=2,
        candidates=30,
        when_crowded=_THOROUGH,
    ),
    Effort.THOROUGH: _THOROUGH,
}
