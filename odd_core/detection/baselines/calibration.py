"""From the evidence of the baselines to scores, for which the default threshold of 0.5 is each one's best."""

from collections.abc import Sequence

from odd_core.detection.regression import answer
from odd_core.detection.types import Method

# Logistic regressions: a constant, then a weight for each kind of evidence. benchmarks/fit_baselines.py prints them.
WEIGHTS = {
    Method.LOWE: (-1.56, 1.62, -0.16),
    Method.BOW: (-0.01, 6.01, 6.92, -0.79),
    Method.BOW_L1: (5.89, 8.29, 10.82, -0.75),
    Method.BOW_EUCLIDEAN: (4.48, 9.91, 9.42, -0.82),
}


def score_of(method: Method, evidence: Sequence[float]) -> float:
    return answer((1, *evidence), WEIGHTS[method])
