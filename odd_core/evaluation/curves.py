"""The confusion matrix at every threshold, and the measures that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

import numpy as np


@dataclass(frozen=True)
class ConfusionMatrix:
    """Counts of (photo, object) pairs. 0 / 0 is taken as 0."""

    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def precision(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)

    @property
    def recall(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)

    @property
    def false_positive_rate(self) -> float:
        return self.fp / max(self.fp + self.tn, 1)

    def f(self, beta: float = 1.0) -> float:
        """Return the F-measure that counts recall `beta` times as much as precision."""
        return float(_f_measure(self.tp, self.fp, self.tp + self.fn, beta))


@dataclass(frozen=True)
class Curve:
    """`tp[i]` true and `fp[i]` false positives score at least `scores[i]`. The scores descend from infinity."""

    scores: np.ndarray
    tp: np.ndarray
    fp: np.ndarray
    positives: int
    negatives: int

    @classmethod
    def of(cls, predictions: Mapping[tuple[float, bool], int], positives: int, negatives: int) -> "Curve":
        """Build the curve from the number of predictions with each (score, whether it is true)."""
        scores = [np.inf, *sorted({score for score, _ in predictions}, reverse=True)]
        tp, fp = (np.cumsum([predictions.get((score, right), 0) for score in scores]) for right in (True, False))
        return cls(np.array(scores), tp, fp, positives, negatives)

    def at(self, threshold: float) -> ConfusionMatrix:
        step = np.count_nonzero(self.scores >= threshold) - 1
        tp, fp = int(self.tp[step]), int(self.fp[step])
        return ConfusionMatrix(tp, fp, self.positives - tp, self.negatives - fp)

    def best_threshold(self, beta: float = 1.0) -> float | None:
        """Return a threshold with the highest F-beta, or None if no prediction is true.

        Any value between two neighbouring scores does equally well, so this is a short decimal near their middle.
        """
        if not self.tp[-1]:
            return None
        step = int(np.argmax(_f_measure(self.tp, self.fp, self.positives, beta)))
        high = float(self.scores[step])
        low = float(self.scores[step + 1]) if step + 1 < len(self.scores) else None
        if low is None:
            return float(Decimal(repr(high)).quantize(Decimal("0.01"), ROUND_FLOOR))
        shortened = (round((low + high) / 2, digits) for digits in range(2, 17))
        return next((value for value in shortened if low < value <= high), high)

    def average_precision(self, threshold: float = 0.0) -> float | None:
        """Return the non-interpolated average precision. Among equal scores, false positives rank first."""
        if not self.positives:
            return None
        ranks = np.arange(1, self.at(threshold).tp + 1)
        return float(np.sum(ranks / (ranks + self.fp[np.searchsorted(self.tp, ranks)])) / self.positives)

    def recall_within(self, false_positive_rate: float) -> float:
        """Return the highest true-positive rate at no more than this false-positive rate."""
        return float(self.tp[self.fp <= false_positive_rate * self.negatives][-1] / max(self.positives, 1))


def _f_measure(tp: np.ndarray | int, fp: np.ndarray | int, positives: int, beta: float) -> np.ndarray:
    return (1 + beta**2) * tp / np.maximum(beta**2 * positives + tp + fp, np.finfo(float).tiny)
