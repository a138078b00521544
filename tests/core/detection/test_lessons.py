import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from odd_core.detection.learning.lessons import Lesson, fit_shift, view_shifts
from odd_core.detection.learning.rescoring import against, rescore
from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import LOOK_ALIKE, MARKED, SCORE_FLOOR, ObjectInfo, Reference

SQUARE = np.float32([[0, 0], [100, 0], [100, 100], [0, 100]])


def at(x, score, reason=None):
    return Hypothesis(0, 0, SQUARE + np.float32([x, 0]), score, np.arange(3), reason=reason)


@pytest.mark.parametrize("planted", [-1.5, 0, 1])
def test_the_shift_that_made_the_marks_is_recovered(planted):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, 1000)
    shows = rng.random(1000) < 1 / (1 + np.exp(-logits - planted))
    assert fit_shift(1 / (1 + np.exp(-logits)), shows) == pytest.approx(planted, abs=0.25)


def test_sure_finds_copies_without_a_candidate_and_one_slip_shift_nothing():
    assert fit_shift([1, 0.9999, 0, 0, 0.9999], [True, True, True, False, False]) == 0


def test_a_counter_example_counts_only_in_its_place_and_as_far_as_it_fits_better():
    assert against(at(0, 0.9), [at(80, 0.999)]).score == pytest.approx(0.9)
    assert against(at(0, 0.999), [at(5, 0.9)]).score > 0.98
    beaten = against(at(0, 0.9), [at(5, 0.9999)])
    assert (beaten.score, beaten.reason) == (SCORE_FLOOR, LOOK_ALIKE)


def test_a_counter_example_explains_its_parts_but_no_whole_that_it_is_part_of():
    def part(score):
        return replace(at(0, score), outline=SQUARE * np.float32(0.3))

    assert against(part(0.9), [at(0, 0.9999)]).reason == LOOK_ALIKE
    assert against(at(0, 0.9), [part(0.9999)]).score == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("reference", "rivals", "expected"),
    [("a.jpg", [], 2 / 3), ("a.jpg", [0.99], 0.4), (MARKED, [], 0.25), (MARKED, [0.99], 1 / 301)],
)
def test_another_objects_counter_example_cancels_a_rise_and_beats_only_learned_views(reference, rivals, expected):
    model = SimpleNamespace(
        objects=[ObjectInfo("soda", "soda")],
        references=[Reference("soda", reference)],
        views=SimpleNamespace(references=[0]),
        score_shifts={"soda": (math.log(3), math.log(0.5))},
        counter_examples=SimpleNamespace(objects=[ObjectInfo("beer", "beer")]),
    )
    [rescored] = rescore(model, [at(0, 0.4)], lambda _: SimpleNamespace(candidates=[at(0, each) for each in rivals]))
    assert rescored.score == pytest.approx(expected)


def test_learned_views_count_less_where_this_object_or_the_others_have_look_alikes():
    clean, mixed = Lesson("clean", 5, 0, [], [], 0), Lesson("mixed", 5, 15, [], [], 0)
    together = view_shifts([clean, mixed])
    assert together["mixed"] < together["clean"] < view_shifts([clean])["clean"] == 0


def test_a_shift_moves_the_odds_but_not_a_look_alikes_floor():
    lifted = against(at(0, 0.4, LOOK_ALIKE), [], math.log(3))
    assert (lifted.score, lifted.reason) == (pytest.approx(2 / 3), None)
    assert against(at(0, SCORE_FLOOR, LOOK_ALIKE), [], 2).score == SCORE_FLOOR
