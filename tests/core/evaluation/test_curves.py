from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from odd_core.evaluation.curves import ConfusionMatrix, Curve

CLAIMS = [(0.9, True), (0.8, False), (0.6, True), (0.6, False), (0.2, False)]
CURVE = Curve.of(Counter(CLAIMS), positives=3, negatives=10)


def test_a_score_equal_to_the_threshold_counts():
    assert CURVE.at(0.6) == ConfusionMatrix(tp=2, fp=2, fn=1, tn=8)
    assert CURVE.at(0.61) == ConfusionMatrix(tp=1, fp=1, fn=2, tn=9)
    assert CURVE.at(1) == ConfusionMatrix(tp=0, fp=0, fn=3, tn=10)


def test_f_beta_is_the_papers_formula():
    counts = CURVE.at(0.5)
    precision, recall = 2 / 4, 2 / 3
    assert counts.f(2) == pytest.approx(5 * precision * recall / (4 * precision + recall))
    assert (counts.precision, counts.recall, counts.false_positive_rate) == (precision, recall, 0.2)


def test_a_tie_does_not_flatter_average_precision():
    assert CURVE.average_precision() == pytest.approx((1 / 1 + 2 / 4) / 3)
    assert CURVE.average_precision(0.7) == pytest.approx(1 / 3)


def test_a_greater_beta_lowers_the_best_threshold():
    assert (CURVE.best_threshold(0.5), CURVE.best_threshold(2)) == (0.85, 0.4)


def test_recall_at_a_false_positive_rate():
    assert [CURVE.recall_within(rate) for rate in (0, 0.1, 0.2)] == [1 / 3, 1 / 3, 2 / 3]


def test_nothing_labelled_and_nothing_claimed():
    curve = Curve.of({}, 0, 0)
    assert (curve.at(0.5).f(), curve.best_threshold(), curve.average_precision()) == (0, None, None)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(0.05, 1), st.booleans()), max_size=12), st.sampled_from([0.5, 1, 2]))
def test_no_threshold_beats_the_best(claims, beta):
    claims = [*claims, (0.3, True)]
    curve = Curve.of(Counter(claims), positives=15, negatives=15)
    assert curve.at(curve.best_threshold(beta)).f(beta) == max(curve.at(score).f(beta) for score, _ in claims)
