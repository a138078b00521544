from collections import Counter
from dataclasses import replace

from odd_core.io import documents, files
from odd_core.storage.ledger import history
from odd_core.storage.ledger.history import RECENT, prune_records
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import RunSummary


def run_round(runs, number, counts=(), sidecars=(), error=None):
    run = runs.begin(Run(f"20300101T00{number:02}00Z-0a", "m"))
    if error:
        runs.save(run := replace(run, error=error))
    else:
        run = runs.finish(run, RunSummary(Counter(counts)))
        documents.save(f"{runs.folder}/sidecars/{run.id}.json", {"counts": Counter(sidecars)})
    prune_records(runs, run)
    return run.id


def test_idle_rounds_and_repeated_failures_leave_nothing_behind(tmp_path):
    runs = Runs(str(tmp_path), "results")
    going = runs.begin(Run("20291231T000000Z-0a", "m")).id
    eventful = [
        run_round(runs, 0, ["examined"]),
        run_round(runs, 1, sidecars=["created"]),
        run_round(runs, 2, error="a"),
    ]
    idle = [run_round(runs, number, ["unchanged", "unreadable"]) for number in range(3, 20)]
    assert runs.ids() == [going, *eventful, *idle[-RECENT:]]
    assert len(files.contents(f"{tmp_path}/sidecars")) == 2 + RECENT
    failed = [run_round(runs, number, error="b") for number in range(20, 40)]
    assert runs.ids() == [going, *eventful, *failed[-RECENT:]]


def test_only_so_many_records_are_kept_and_only_odds_are_deleted(folder, monkeypatch):
    monkeypatch.setattr(history, "MAX_RECORDS", 7)
    runs = Runs(folder, "results")
    files.write(runs.path("0 notes"), b"the user's")
    ids = [run_round(runs, number, ["examined"]) for number in range(9)]
    assert runs.ids() == ["0 notes", *ids[-7:]]
