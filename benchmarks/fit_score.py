"""Fit the weights in odd_core/detection/scoring.py, print them, and show how far they travel.

    python benchmarks/fit_score.py

The score of an object's best candidate in a photo should say whether the object is there. Which candidate is best
depends on the weights, so choosing and fitting take turns. score_searches.py has the conditions. The last table scores
each set with weights fitted without it.
"""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from logistic_product import LogisticProduct
from scipy.optimize import minimize
from score_searches import (
    ALL,
    ALONE,
    CROPPED,
    FITTED,
    GREY,
    HALF,
    LETTERING,
    ONE_REFERENCE,
    SEVERAL,
    Search,
    searches_of,
)

from odd_core.detection.scoring import WEIGHTS
from odd_core.detection.suppression import suppress
from odd_core.detection.types import DEFAULT_MIN_SCORE

ROUNDS = 3
RIDGE = 1  # on weights scaled by their term's deviation
MISLABELLED = 0.003  # the chance of a wrong label
SHARES = {ALONE: 1, ALL: 2.5, HALF: 1.5, ONE_REFERENCE: 0.4, SEVERAL: 0.6, GREY: 0.2, LETTERING: 1, CROPPED: 2}
# Collections hold far more photos of nothing than the sets do, and fewer of look-alikes.
RIGHT_SHARE, WRONG_SHARE, EMPTY_SHARE = 2, 1, 6
SCORE = LogisticProduct(WEIGHTS)


@dataclass(frozen=True)
class Table:
    """A row for each candidate that the labels can judge."""

    evidence: np.ndarray
    right: np.ndarray
    bags: np.ndarray  # the same for an object's right candidates in one search, and for its wrong ones
    shares: np.ndarray
    sets: np.ndarray

    @classmethod
    def of(cls, searches: Sequence[Search]) -> "Table":
        wanted, rows, bags = Counter[tuple[str, str]](), [], dict[object, int]()
        for search in searches:
            wanted[search.set, search.condition] += len(search.wanted)
        for number, search in enumerate(searches):
            share = SHARES[search.condition] * 33 / max(wanted[search.set, search.condition], 60) ** 0.75
            for candidate, right in zip(search.candidates, search.verdicts, strict=True):
                if right is not None:
                    own = RIGHT_SHARE if right else WRONG_SHARE if search.photo.shows else EMPTY_SHARE
                    bag = bags.setdefault((number, candidate.object, right), len(bags))
                    rows.append((candidate.evidence, right, bag, share * own, search.set))
        return cls(*map(np.array, zip(*rows, strict=True)))


def fit(table: Table, used: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Start from `weights`, on the rows where `used` is true."""
    deviation = table.evidence.std(axis=0)
    constants = deviation == 0
    # raw = to_raw @ standard, for terms with a mean of 0 and a deviation of 1.
    to_raw = np.diag(1 / np.where(constants, 1, deviation))
    for question in SCORE.questions:
        to_raw[question.start, question] -= (table.evidence.mean(axis=0) * ~constants * to_raw.diagonal())[question]

    def loss(standard: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        evidence, right, shares = table.evidence[rows], table.right[rows], table.shares[rows]
        cost, gradient = SCORE.loss(evidence, to_raw @ standard, right, shares, MISLABELLED)
        return cost + RIDGE * standard @ standard / 2, gradient @ to_raw + RIDGE * standard

    for _ in range(ROUNDS):
        best = SCORE.best_rows(table.evidence, weights, table.bags)
        weights = to_raw @ minimize(loss, np.linalg.solve(to_raw, weights), best[used[best]], jac=True).x
    return weights.round(2)


def named_by(search: Search, weights: np.ndarray) -> set[str]:
    """The objects that a search finds, but for those that the labels cannot judge."""
    judged = [each for each, verdict in zip(search.candidates, search.verdicts, strict=True) if verdict is not None]
    scores = SCORE.scores(np.array([each.evidence for each in judged]), weights) if judged else []
    found = [replace(each, score=own) for each, own in zip(judged, scores, strict=True) if own >= DEFAULT_MIN_SCORE]
    return {search.objects[each.object] for each in suppress(found)}


def report(searches: Sequence[Search], weights: dict[str, np.ndarray]) -> None:
    """`weights` are those to use for each set."""
    counts = Counter[tuple[str, str, str]]()
    for search in searches:
        named, key = named_by(search, weights[search.set]), (search.condition, search.set)
        counts[*key, "wanted"] += len(search.wanted)
        counts[*key, "named"] += len(named)
        counts[*key, "right"] += len(named & search.wanted)
    for condition in SHARES:
        if condition == LETTERING:
            searched = sum(search.condition == LETTERING for search in searches)
            print(f"{condition:14} {sum(counts[condition, name, 'named'] for name in FITTED)} false in {searched:,}")
            continue
        names = [name for name in FITTED if counts[condition, name, "wanted"]]
        wanted, named, right = (
            np.array([counts[condition, name, what] for name in names]) for what in ("wanted", "named", "right")
        )
        f1, precision = 2 * right / (wanted + named), right / np.maximum(named, 1)
        each = ", ".join(f"{name} {value:.2f}" for name, value in zip(names, f1, strict=True))
        print(f"{condition:14} f1 {f1.mean():.3f}, precision {precision.mean():.3f}: {each}")


def main(searches: Sequence[Search]) -> None:
    table = Table.of(searches)
    weights = fit(table, np.ones(len(table.right), bool), np.concatenate(WEIGHTS))
    SCORE.print_weights(weights)
    passed = len(set(table.bags[table.right])) / sum(len(search.wanted) for search in searches)
    print(f"\n{passed:.1%} of the true copies are inspected.\n\nFitted on all sets:")
    report(searches, dict.fromkeys(FITTED, weights))
    print("\nEach set left out:")
    report(searches, {name: fit(table, table.sets != name, weights) for name in FITTED})


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        main([search for searches in pool.map(searches_of, FITTED) for search in searches])
