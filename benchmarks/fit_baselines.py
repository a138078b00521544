"""Fit the weights in odd_core/detection/baselines/calibration.py, and print them.

    python benchmarks/fit_baselines.py

For each method, a logistic regression says from the evidence of an object's best find in a photo whether the object
is there. Every set weighs the same. The constant is then moved so that a score of 0.5 gives the best mean F1: `bow`
is almost never more likely right than wrong, and would otherwise find nothing. The F1 of a set left out of the fit
shows whether the weights travel.
"""

from collections import defaultdict

import numpy as np
from labelled_sets import SETS, best_finds, model_of, photos_of
from scipy.optimize import minimize
from scipy.special import expit

from odd_core.detection.baselines.calibration import WEIGHTS

Samples = dict[str, np.ndarray]  # for each set, rows of: whether the find is right, 1, the evidence


def gather() -> dict[str, Samples]:
    rows: dict[str, dict[str, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    for name in SETS:
        model = model_of(name)
        for photo in photos_of(name):
            for method, best in zip(WEIGHTS, best_finds(photo.read(), [(model, m) for m in WEIGHTS]), strict=True):
                judged = (found for found in best if found not in photo.either)
                rows[method][name] += [(found in photo.shows, 1, *best[found].evidence) for found in judged]
    return {method: {name: np.array(own) for name, own in sets.items()} for method, sets in rows.items()}


def fit(samples: Samples) -> np.ndarray:
    rows = np.concatenate(list(samples.values()))
    right, evidence = rows[:, 0], rows[:, 1:]
    shares = np.concatenate([np.full(len(own), 1 / labelled(name)) for name, own in samples.items()])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = evidence @ weights
        return shares @ (np.logaddexp(0, logits) - right * logits), shares * (expit(logits) - right) @ evidence

    weights = minimize(loss, np.zeros(evidence.shape[1]), jac=True).x
    shifted = (np.r_[weights[0] + shift, weights[1:]] for shift in np.arange(-1, 4, 0.05))
    return max(shifted, key=lambda weights: sum(f1(name, own, weights) for name, own in samples.items()))


def labelled(name: str) -> int:
    return sum(len(photo.shows) for photo in photos_of(name))


def f1(name: str, rows: np.ndarray, weights: np.ndarray) -> float:
    claimed = rows[rows[:, 1:] @ weights >= 0]
    return 2 * claimed[:, 0].sum() / (len(claimed) + labelled(name))


def main() -> None:
    for method, samples in gather().items():
        weights = fit(samples)
        fitted = np.mean([f1(name, rows, weights) for name, rows in samples.items()])
        others = {name: {other: samples[other] for other in samples if other != name} for name in samples}
        left_out = np.mean([f1(name, rows, fit(others[name])) for name, rows in samples.items()])
        line = f"Method.{method.upper().replace('-', '_')}: {tuple(weights.round(2).tolist())},"
        print(f"    {line:60} mean F1 {fitted:.3f}, left out {left_out:.3f}")


if __name__ == "__main__":
    main()
