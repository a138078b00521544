import json
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from odd_core.errors import OddError
from odd_core.io import files
from odd_core.io.run_ids import new_run_id
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import MAX_PROBLEMS, RunSummary


def test_a_slow_older_run_does_not_become_the_latest(folder):
    runs = Runs(folder, "results")
    old, new = runs.begin(Run("z", "m", roots=("/a",))), runs.begin(Run("a", "m", min_score=0.7))
    old = runs.finish(old, RunSummary(Counter(new=2), problems={"/a/\udcff.jpg": "empty"}))
    assert runs.latest() == new
    assert runs.all() == [old, new]


def test_runs_keep_their_order_when_the_clock_goes_back(tmp_path):
    runs = Runs(str(tmp_path), "results")
    first = Run("first", "m")
    runs.save(first := replace(first, time=first.time + timedelta(days=1)))
    assert runs.begin(Run("second", "m")).time > first.time


def test_an_index_is_not_taken_for_results(tmp_path):
    Runs(str(tmp_path), "index").begin(Run("a", "m"))
    with pytest.raises(OddError, match="holds odd's index, not its results"):
        Runs(str(tmp_path), "results").begin(Run("b", "m"))


def test_tallies_count_every_problem_and_name_the_first():
    tallies = [RunSummary(), RunSummary()]
    for number in reversed(range(500)):
        tallies[number % 2].add_problem("broken", f"{number:03}", "empty")
    total = RunSummary.sum(tallies)
    assert total.counts == {"broken": 500}
    assert list(total.problems) == [f"{number:03}" for number in range(MAX_PROBLEMS)]


@pytest.mark.parametrize("damage", [b"", b'{"format": 2', b"[]", b'{"format": 2, "kind": "results"}', None])
def test_the_latest_run_is_rebuilt_from_the_others(folder, damage):
    runs = Runs(folder, "results")
    begun = [runs.begin(Run(f"20300101T000000Z-{digit}", "m")) for digit in "9351"]
    files.write(runs.path(begun[-1].id), b"{")
    files.delete(runs.latest_path) if damage is None else files.write(runs.latest_path, damage)
    assert (runs.latest(), runs.all(), Runs.find(folder)) == (begun[-2], begun[:-1], runs)
    following = runs.begin(Run(new_run_id(), "m"))
    assert json.loads(files.read(runs.latest_path))["id"] == following.id


def test_an_unknown_key_is_passed_over_but_a_newer_format_is_refused(tmp_path):
    runs = Runs(str(tmp_path), "results")
    run = runs.begin(Run("a", "m"))
    record = json.loads(files.read(runs.latest_path))
    files.delete(runs.path("a"))
    files.write(runs.latest_path, json.dumps(record | {"note": "mine"}).encode())
    assert runs.latest() == run
    files.write(runs.latest_path, json.dumps(record | {"format": 99}).encode())
    with pytest.raises(OddError, match="newer odd"):
        runs.latest()
