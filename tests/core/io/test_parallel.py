import itertools
import threading

import pytest

from odd_core.io.parallel import AHEAD_A_THREAD, parallel_map


def test_items_are_worked_on_side_by_side_and_come_back_in_order():
    together = threading.Barrier(3, timeout=60)
    assert list(parallel_map(lambda item: (together.wait(), item)[1], range(30), threads=3)) == list(range(30))


def test_it_takes_few_items_ahead_and_raises_an_error_in_its_turn():
    items = itertools.count(-1)
    results = parallel_map(lambda item: 1 / item, items, threads=2)
    assert next(results) == -1
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert next(items) <= 2 * AHEAD_A_THREAD
