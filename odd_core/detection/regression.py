"""Applying fitted weights. They are held in a named tuple, and so are the terms that they multiply."""

from collections.abc import Sequence

from odd_core.kernels import kernel


@kernel
def weighted_sum(terms: Sequence[float], weights: Sequence[float]) -> float:
    total = 0.0
    for i in range(len(terms)):
        total += terms[i] * weights[i]
    return total
