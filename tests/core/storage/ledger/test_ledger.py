import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from odd_core.errors import OddError
from odd_core.io import files
from odd_core.io.buckets import RangeReader
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.ledger import compaction
from odd_core.storage.ledger.compaction import compact
from odd_core.storage.ledger.headers import LedgerRow, RowHeader
from odd_core.storage.ledger.moves import Move, record_move
from odd_core.storage.ledger.segments import Ledger


def at(second):
    return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=second)


def new_ledger(folder):
    return Ledger(str(folder), "results", (pa.field("note", pa.string()),))


def record(photo, second, run="r", gone=False, depth=1, **header):
    steps = f"/photos/sub/{photo}".split("/")
    root, path = "/".join(steps[: depth + 1]), "/".join(steps[depth + 1 :])
    header = {"version": f"{second}{run}", "model": "m", "settings": ""} | header
    return LedgerRow(RowHeader(root, path, run, at(second), gone=gone, **header), {"note": f"{second}{run}"})


def shown(ledger):
    rows = [row for table in ledger.winners(include_missing=True) for row in table.to_pylist()]
    by_photo = {row["photo"].decode().removeprefix("/photos/sub/"): (row["note"], row["missing"]) for row in rows}
    assert len(by_photo) == len(rows)
    return by_photo


events = st.tuples(st.sampled_from("abc"), st.integers(0, 4), st.sampled_from("rs"), st.booleans(), st.integers(1, 2))


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(events, min_size=1, max_size=4) | st.sampled_from([1, 99]), max_size=8))
def test_the_last_row_wins_in_any_order_of_writes_and_compactions(steps):
    with tempfile.TemporaryDirectory() as folder:
        ledger, written = new_ledger(folder), []
        for step in steps:
            if isinstance(step, int):  # All segments, or only the wasteful ones.
                compact(ledger, min_small_segments=step)
            else:
                ledger.append([record(*event) for event in step])
                written += step
        expected = {}
        for photo, second, run, gone, _ in sorted(written, key=lambda event: (event[1], event[2], not event[3])):
            if not gone:
                expected[photo] = (f"{second}{run}", False)
            elif photo in expected:
                expected[photo] = (expected[photo][0], True)
        assert shown(ledger) == expected


def test_a_quick_run_that_overlapped_a_thorough_one_does_not_replace_its_row(tmp_path):
    ledger = new_ledger(tmp_path)
    ledger.append([record("same", 1, effort=2, version="v"), record("edited", 1, effort=2, version="v")])
    ledger.append([record("same", 2, effort=0, version="v"), record("edited", 2, effort=0, version="w")])
    for _ in range(2):
        assert shown(ledger) == {"same": ("1r", False), "edited": ("2r", False)}
        compact(ledger, min_small_segments=1)


def filled(folder, segments=20):
    ledger = new_ledger(folder)
    for number in range(segments):
        ledger.append([record(f"p{number}", 1), record("again", number)])
    return ledger, shown(ledger)


def test_compaction_merges_segments_and_drops_superseded_rows(folder):
    ledger, before = filled(folder)
    compact(ledger)
    (segment,) = ledger.open_segments()
    assert len(segment) == len(before) == 21
    assert shown(ledger) == before


@pytest.mark.parametrize("deletions", [0, 7])
def test_a_compaction_that_dies_loses_and_doubles_nothing(tmp_path, monkeypatch, deletions):
    ledger, before = filled(tmp_path)
    delete, allowed = files.delete, iter(range(deletions))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(files, "delete", lambda path: (next(allowed), delete(path)))
        compact(ledger)
    assert shown(ledger) == before
    compact(ledger, min_small_segments=2)
    assert shown(ledger) == before
    assert len(ledger.list_segments()) == 1


def test_compaction_does_not_count_on_a_copy_that_another_one_is_deleting(tmp_path, monkeypatch):
    ledger = new_ledger(tmp_path)
    ledger.append([record(f"p{number}", 1) for number in range(200)])
    (large,) = ledger.list_segments()
    Path(large.path).rename(first := Path(large.path).with_name("0.parquet"))
    ledger.append([record("p0", 1)])
    monkeypatch.setattr(compaction, "SMALL_BYTES", large.size)
    with monkeypatch.context() as patch:
        patch.setattr(files, "delete", lambda path: path == str(first) or Path(path).unlink())
        compact(ledger, min_small_segments=1)
    first.unlink()
    assert shown(ledger)["p0"] == ("1r", False)


def stored_rows(ledger):
    return sum(map(len, ledger.open_segments()))


@pytest.fixture
def all_segments_large(monkeypatch):
    monkeypatch.setattr(compaction, "SMALL_BYTES", 0)
    monkeypatch.setattr("odd_core.storage.ledger.segments._WORTH_RANGES_BYTES", 0)


def test_large_segments_are_rewritten_once_enough_of_them_is_superseded(folder, all_segments_large):
    ledger = new_ledger(folder)
    for part in "ab":
        ledger.append([record(f"{part}{number}", 1) for number in range(100)])
    ledger.append([record(f"a{number}", 2) for number in range(30)] + [record("b0", 2)])
    before, listed = shown(ledger), set(ledger.list_segments())
    compact(ledger)
    assert (shown(ledger), stored_rows(ledger)) == (before, 201)
    assert len(listed - set(ledger.list_segments())) == 1


def test_the_copies_that_two_compactions_wrote_become_one(tmp_path, all_segments_large):
    ledger = new_ledger(tmp_path)
    ledger.append([record("other", 1)])
    for _ in range(2):
        ledger.append([record(f"p{number}", 1) for number in range(10)])
    compact(ledger)
    assert len(shown(ledger)) == stored_rows(ledger) == 11


def test_a_reader_follows_segments_that_were_compacted_after_it_listed(tmp_path):
    ledger, before = filled(tmp_path)
    listed = ledger.list_segments()
    reading = ledger.winners()
    compact(ledger)
    assert sum(map(len, ledger.open_segments(listed[:2], [file.path for file in listed]))) == len(before)
    assert sum(map(len, reading)) == len(before)


def test_a_move_applies_to_earlier_rows_only(tmp_path):
    ledger = new_ledger(tmp_path)
    ledger.append([record("a", 1), record("b", 1, depth=2), record("a", 3)])
    record_move(ledger.folder, Move(at(2), "/photos/sub", "/photos/sub/2029"))
    record_move(ledger.folder, Move(at(4), "/photos/su", "/elsewhere"))
    for _ in range(2):
        assert shown(ledger) == {"2029/a": ("1r", False), "2029/b": ("1r", False), "a": ("3r", False)}
        compact(ledger, min_small_segments=1)


def test_damaged_newer_and_foreign_segments_are_named(tmp_path):
    ledger, _ = filled(tmp_path, 1)
    path = Path(ledger.list_segments()[0].path)
    with pytest.raises(OddError, match="holds odd's results, not its index"):
        Ledger(ledger.folder, "index").photos()
    pq.write_table(pq.read_table(path).replace_schema_metadata({"odd.kind": "results", "odd.format": "99"}), path)
    with pytest.raises(OddError, match=f"{path.name}: written by a newer odd"):
        ledger.photos()
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(OddError, match=f"{path.name}: damaged"):
        ledger.photos()


def test_the_entries_of_a_large_segment_in_a_bucket_are_read_without_its_other_columns(bucket, monkeypatch):
    ledger = Ledger(bucket, "index", (pa.field("features", pa.binary()),), compression="none")
    ledger.append([LedgerRow(record(f"p{number}", 1).header, {"features": bytes(20_000)}) for number in range(100)])
    (file,), downloaded, read = ledger.list_segments(), [], RangeReader.read
    monkeypatch.setattr(RangeReader, "read", lambda self, size: downloaded.append(size) or read(self, size))
    segment = ledger.open_segment(file, lazily=True)
    assert len(ledger.headers([segment])) == 100
    assert len(downloaded) <= 3 and 0 < sum(downloaded) < file.size / 10
    files.delete(file.path)
    with pytest.raises(MissingFileError):
        segment.read(["features"])
