"""Applying fitted weights. They are held in a named tuple, and so are the terms that they multiply."""

import math
from collections.abc import Sequence

import numpy as np

from odd_core.kernels import kernel


@kernel
def weighted_sum(terms: Sequence[float], weights: Sequence[float]) -> float:
    """For kernels."""
    total = 0.0
    for i in range(len(terms)):
        total += terms[i] * weights[i]
    return total


def answer(terms: Sequence[float], weights: Sequence[float]) -> float:
    """The probability that a logistic regression gives."""
    return math.exp(-np.logaddexp(0, -np.dot(terms, weights)))
