"""What fit_score.py and fit_shapes.py share: a score that is a product of logistic regressions, and its loss."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from scipy.special import expit


class LogisticProduct:
    """`terms` has a named tuple for each regression. Weights and rows of evidence hold all their terms in turn."""

    def __init__(self, terms: Sequence[tuple[float, ...]]) -> None:
        self._terms = terms
        self.questions = [slice(*ends) for ends in pairwise(accumulate(map(len, terms), initial=0))]

    def scores(self, evidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._answers(evidence, weights).prod(axis=0)

    def best_rows(self, evidence: np.ndarray, weights: np.ndarray, bags: np.ndarray) -> np.ndarray:
        """The number of the row that scores highest in each bag."""
        order = np.argsort(-self.scores(evidence, weights), kind="stable")
        return order[np.unique(bags[order], return_index=True)[1]]

    def loss(
        self,
        evidence: np.ndarray,
        weights: np.ndarray,
        right: np.ndarray,
        shares: np.ndarray,
        noise: np.ndarray | float,
    ) -> tuple[float, np.ndarray]:
        """The negative log-likelihood of the labels `right`, each weighted by its share, and its gradient.

        `noise` is the chance that a label is wrong, which bounds what one row can cost.
        """
        answers = self._answers(evidence, weights)
        scores = answers.prod(axis=0)
        likelihoods = np.where(right, scores, 1 - scores) + noise
        slopes = shares * np.where(right, -1, 1) / likelihoods * scores * (1 - answers)
        gradient = np.concatenate([slope @ evidence[:, own] for slope, own in zip(slopes, self.questions, strict=True)])
        return -shares @ np.log(likelihoods), gradient

    def print_weights(self, weights: np.ndarray) -> None:
        """As the source spells them."""
        for terms, question in zip(self._terms, self.questions, strict=True):
            print(f"{type(terms)(*weights[question].tolist())},")

    def _answers(self, evidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([expit(evidence[:, question] @ weights[question]) for question in self.questions])
