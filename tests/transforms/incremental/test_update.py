"""The incremental rules, on a ledger whose one column is the text of each file."""

import os
import shutil
import threading
from pathlib import Path

import pyarrow as pa
import pytest

from odd_core.errors import BrokenPhotoError, OddError
from odd_core.imaging.kinds import MAX_BYTES
from odd_core.io import files
from odd_core.io.filesystem import StorageError
from odd_core.io.run_ids import new_run_id
from odd_core.storage.ledger.relocation import relocate
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.segments import Ledger
from odd_core.storage.listing import Selection
from odd_pipelines import runner


class Collection:
    def __init__(self, folder):
        self.folder, self.photos = folder, f"{folder}/photos"
        self.ledger = Ledger(f"{folder}/out", "results", (pa.field("text", pa.string()),))

    def put(self, **texts):
        for name, text in texts.items():
            files.write(f"{self.photos}/{name.replace('_', '/')}.jpg", text.encode(), durable=False)

    def update(self, *paths, exclude=(), videos=False, processor=None, workers=2, model="m", **options):
        """Run the pipeline, and return the counts that are not zero."""
        import apache_beam as beam

        from odd_transforms.incremental.update import UpdateLedger

        run, selection = Run(new_run_id(), model, **options), Selection(paths or [self.photos], exclude, videos)
        update = UpdateLedger(self.ledger, selection, processor or reader(), workers)
        self.result = runner.run(lambda p: p | beam.Create([run]) | update, runner.Launch(workers=workers))
        self.summary = Runs(self.ledger.folder, "results").get(run.id).summary
        return {key: n for key, n in self.summary.counts.items() if n and key != "listed"}

    def rows(self, column="text", **options):
        rows = [row for table in self.ledger.winners(**options) for row in table.to_pylist()]
        by_name = {os.fsdecode(row["photo"]).removeprefix(f"{self.photos}/"): row[column] for row in rows}
        assert len(by_name) == len(rows)
        return by_name


def reader(fail=None):
    from odd_transforms.incremental.processor import PhotoProcessor

    class Reader(PhotoProcessor):
        def photo(self, item, data):
            if fail or data == b"broken":
                raise fail or BrokenPhotoError("truncated")
            return {"text": data.decode()}

        def video(self, item, local_path):
            return {"text": Path(local_path).read_text()}

    return Reader()


@pytest.fixture
def anywhere(folder):
    return Collection(folder)


@pytest.fixture
def on_disk(tmp_path):
    return Collection(str(tmp_path))


def test_only_new_changed_and_returned_photos_are_read(anywhere):
    anywhere.put(a="1", b="2", sub_c="3", d="broken")
    assert anywhere.update() == {"new": 4, "examined": 3, "broken": 1}
    assert anywhere.summary.problems == {f"{anywhere.photos}/d.jpg": "truncated"}

    anywhere.put(a="one", e="5")
    files.delete(f"{anywhere.photos}/b.jpg")
    assert anywhere.update() == {"changed": 1, "new": 1, "gone": 1, "unchanged": 1, "still_broken": 1, "examined": 2}
    assert anywhere.rows() == {"a.jpg": "one", "sub/c.jpg": "3", "d.jpg": None, "e.jpg": "5"}
    assert anywhere.rows(include_missing=True)["b.jpg"] == "2"

    anywhere.put(b="2", d="whole")
    assert anywhere.update() == {"returned": 1, "reused": 1, "changed": 1, "examined": 1, "unchanged": 3}
    assert anywhere.rows() == {"a.jpg": "one", "b.jpg": "2", "sub/c.jpg": "3", "d.jpg": "whole", "e.jpg": "5"}


def test_an_edit_that_keeps_size_and_date_is_noticed(on_disk):
    on_disk.put(a="1")
    on_disk.update()
    photo = Path(on_disk.photos, "a.jpg")
    before = photo.stat()
    photo.write_text("2")
    os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))
    on_disk.update()
    assert on_disk.rows() == {"a.jpg": "2"}


def test_another_model_or_other_settings_redo_rows_unless_only_new(on_disk):
    on_disk.put(a="1")
    on_disk.update()
    on_disk.put(b="2")
    assert on_disk.update(model="n", only_new=True) == {"stale": 1, "new": 1, "examined": 1}
    assert on_disk.update(model="n") == {"other_model": 1, "unchanged": 1, "examined": 1}
    assert on_disk.update(model="n", settings="paper") == {"other_settings": 2, "examined": 2}


def test_a_quicker_run_never_replaces_a_thorough_row(on_disk):
    on_disk.put(a="1")
    on_disk.update(effort=1)
    assert on_disk.update(effort=2) == {"more_effort": 1, "examined": 1}
    assert on_disk.update(effort=0) == {"unchanged": 1}
    on_disk.put(b="2")
    on_disk.update(effort=0, model="retrained")
    assert on_disk.rows("effort") == {"a.jpg": 2, "b.jpg": 0}


def test_a_passing_failure_is_retried_and_keeps_earlier_findings(on_disk):
    on_disk.put(a="1")
    on_disk.update()
    on_disk.put(a="one", b="2")
    assert on_disk.update(processor=reader(StorageError("timed out")))["unreadable"] == 2
    assert on_disk.rows("error") == {"a.jpg": None, "b.jpg": "timed out"}
    segments = on_disk.ledger.list_segments()
    assert on_disk.update(processor=reader(StorageError("timed out")))["unreadable"] == 2
    assert on_disk.ledger.list_segments() == segments
    assert on_disk.update() == {"changed": 1, "retried": 1, "examined": 2}
    assert on_disk.rows() == {"a.jpg": "one", "b.jpg": "2"}


def test_a_fault_in_the_processor_and_an_oversized_file_are_rows(on_disk):
    on_disk.put(a="1", huge="")
    os.truncate(f"{on_disk.photos}/huge.jpg", MAX_BYTES + 2**20)
    assert on_disk.update(processor=reader(ValueError("odd shape"))) == {"new": 2, "broken": 1, "unreadable": 1}
    assert on_disk.rows("error") == {"a.jpg": "ValueError: odd shape", "huge.jpg": "too large: 513 MiB, over 512 MiB"}
    assert on_disk.rows("content_hash")["huge.jpg"] is None


def test_overlapping_roots_links_and_working_directories_never_double_a_row(on_disk, monkeypatch):
    on_disk.put(a="1", sub_b="2")
    Path(on_disk.folder, "link").symlink_to(on_disk.photos)
    monkeypatch.chdir(on_disk.photos)
    assert on_disk.update("sub/", "sub/b.jpg") == {"new": 1, "examined": 1}
    assert on_disk.update("../link", ".", "sub", "a.jpg") == {"new": 1, "examined": 1, "unchanged": 1}
    assert on_disk.rows() == {"a.jpg": "1", "sub/b.jpg": "2"}


def test_excluded_files_are_hidden_and_folders_not_passed_are_untouched(anywhere):
    anywhere.put(day1_a="1", day10_private_b="2", day1_private_c="3", day2_d="4")
    anywhere.update()
    days = f"{anywhere.photos}/day1", f"{anywhere.photos}/day2"
    assert anywhere.update(*days, exclude=["private", "day2"]) == {"unchanged": 1, "excluded": 2}
    assert set(anywhere.rows()) == {"day1/a.jpg", "day10/private/b.jpg"}
    assert anywhere.update() == {"unchanged": 2, "returned": 2, "reused": 2}


def test_a_photo_that_a_shell_glob_no_longer_names_is_gone_only_if_deleted(on_disk):
    on_disk.put(a="1", b="2", c="3")
    on_disk.update()
    files.delete(f"{on_disk.photos}/b.jpg")
    assert on_disk.update(f"{on_disk.photos}/a.jpg") == {"unchanged": 1, "gone": 1}
    assert set(on_disk.rows()) == {"a.jpg", "c.jpg"}


def test_an_emptied_folder_keeps_its_rows_and_the_others_go_on(anywhere):
    inbox, archive = f"{anywhere.photos}/inbox", f"{anywhere.photos}/archive"
    anywhere.put(inbox_a="1", archive_b="22", archive_c="333")
    anywhere.update(inbox, archive)
    files.delete(f"{inbox}/a.jpg")
    files.delete(f"{archive}/c.jpg")
    anywhere.put(archive_a="1", archive_d="4444")
    assert anywhere.update(inbox, archive) == {"unchanged": 1, "gone": 1, "new": 2, "reused": 1, "examined": 1}
    assert anywhere.update(inbox) == {}
    assert anywhere.summary.emptied == {inbox: 1}
    assert set(anywhere.rows()) == {"inbox/a.jpg", "archive/a.jpg", "archive/b.jpg", "archive/d.jpg"}
    with pytest.raises(OddError, match=r"inbx: no such file or folder$"):
        anywhere.update(f"{anywhere.photos}/inbx")


def test_moved_and_renamed_photos_are_recognised_by_their_hashes(anywhere):
    anywhere.put(old_a="1", old_b="2", old_c="333", x="4444", y="55555")
    anywhere.update()
    for name in "abc":
        files.delete(f"{anywhere.photos}/old/{name}.jpg")
    anywhere.put(new_p="2", new_q="1", new_r="3", new_c="ccc", x="55555", y="4444")
    assert anywhere.update() == {"gone": 3, "new": 4, "changed": 2, "reused": 4, "examined": 2}
    moved = {"new/p.jpg": "2", "new/q.jpg": "1", "x.jpg": "55555", "y.jpg": "4444"}
    assert anywhere.rows() == moved | {"new/r.jpg": "3", "new/c.jpg": "ccc"}

    anywhere.put(later="333")
    assert anywhere.update() == {"unchanged": 6, "new": 1, "reused": 1}


def test_a_moved_photo_is_examined_again_for_another_model_or_more_effort(on_disk):
    on_disk.put(a="1")
    on_disk.update()
    for old, new, options in ("a", "b", {"model": "n"}), ("b", "c", {"model": "n", "effort": 1}):
        Path(on_disk.photos, f"{old}.jpg").rename(Path(on_disk.photos, f"{new}.jpg"))
        assert on_disk.update(**options) == {"gone": 1, "new": 1, "examined": 1}


def test_a_file_that_links_lead_to_gets_one_row(on_disk, tmp_path):
    on_disk.put(own="1", private_secret="2")
    for name in "ext/top.jpg", "ext/sub/low.jpg", "photos/.store/blob", "second/real.jpg":
        files.write(f"{tmp_path}/{name}", name.encode())
    links = {"a": "ext/sub", "b": "ext", "same.jpg": "photos/own.jpg", "annexed.jpg": "photos/.store/blob"}
    for link, target in (links | {"c": "second", "leak": "photos/private", "../second/d": "ext"}).items():
        Path(on_disk.photos, link).symlink_to(tmp_path / target)
    on_disk.update(on_disk.photos, f"{tmp_path}/second", f"{on_disk.photos}/same.jpg", exclude=["private"])
    assert set(on_disk.rows()) == {"own.jpg", "annexed.jpg", "a/low.jpg", "b/top.jpg", f"{tmp_path}/second/real.jpg"}


def test_a_subfolder_that_cannot_be_reached_hides_nothing(on_disk, tmp_path):
    on_disk.put(a="1")
    files.write(f"{tmp_path}/drive/b.jpg", b"2")
    Path(on_disk.photos, "drive").symlink_to(tmp_path / "drive")
    on_disk.update()
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    assert on_disk.update() == {"unchanged": 1, "unlistable": 1}
    assert on_disk.rows() == {"a.jpg": "1", "drive/b.jpg": "2"}


def test_a_moved_collection_is_not_examined_again(on_disk, bucket):
    on_disk.put(a="1", sub_b="2")
    on_disk.update()
    old, on_disk.photos = on_disk.photos, f"{bucket}/archive"
    on_disk.put(a="1", sub_b="3")
    shutil.rmtree(old)
    assert relocate(on_disk.ledger.folder, old, on_disk.photos) == 2
    assert on_disk.rows() == {"a.jpg": "1", "sub/b.jpg": "2"}
    assert on_disk.update() == {"changed": 2, "reused": 1, "examined": 1}
    assert on_disk.rows() == {"a.jpg": "1", "sub/b.jpg": "3"}


def test_any_name_survives(on_disk):
    names = [os.fsdecode(b"caf\xe9/\xff.jpg"), "line\nbreak.JPG", "e\u0301té [1] 100%.jpg", "日本.png"]
    for name in names:
        files.write(f"{on_disk.photos}/{name}", b"broken")
    assert on_disk.update() == {"new": 4, "broken": 4}
    assert set(on_disk.rows()) == set(names)
    assert on_disk.update(on_disk.photos, f"{on_disk.photos}/{names[0]}") == {"still_broken": 4}


def test_videos_are_read_when_named_or_asked_for(anywhere):
    anywhere.put(a="1")
    for name in ("one.mp4", "two.MOV"):
        files.write(f"{anywhere.photos}/{name}", b"clip")
    anywhere.update(anywhere.photos, f"{anywhere.photos}/one.mp4")
    assert anywhere.update() == {"unchanged": 1}
    assert anywhere.rows() == {"a.jpg": "1", "one.mp4": "clip"}
    assert anywhere.update(videos=True) == {"unchanged": 2, "new": 1, "examined": 1}


def test_photos_pass_a_video_that_takes_long(on_disk, monkeypatch):
    from odd_transforms import monitor

    class Photos(monitor.Watcher):
        def __init__(self):
            self.done = threading.Semaphore(0)

        def advanced(self):
            self.done.release()

    class Slow(type(reader())):
        def video(self, item, local_path):
            from odd_transforms import monitor

            return {"text": str(all(monitor.watcher.done.acquire(timeout=20) for _ in range(60)))}

    monkeypatch.setattr(monitor, "watcher", Photos())
    on_disk.put(**{f"p{number}": "1" for number in range(60)})
    files.write(f"{on_disk.photos}/long.mp4", b"")
    on_disk.update(videos=True, processor=Slow(), workers=1)
    assert on_disk.rows()["long.mp4"] == "True"


def test_beam_metrics_count_photos_failures_and_time(on_disk):
    on_disk.put(a="1", b="broken")
    on_disk.update()
    metrics = on_disk.result.metrics().query()
    counters = {each.key.metric.name: each.result for each in metrics["counters"]}
    assert (counters["photos"], counters["failures"], counters["bytes_read"]) == (2, 1, 7)
    timed = {each.key.metric.name: each.result.count for each in metrics["distributions"]}
    assert timed["read_ms"] == timed["examine_ms"] == 2
    assert timed["write_segment_ms"] >= 1


def test_one_worker_waits_for_several_downloads_and_uploads_at_once(bucket, monkeypatch):
    collection, read, together = Collection(bucket), files.read, threading.Barrier(4, timeout=20)

    def read_together(path):
        if path.endswith(".jpg"):
            together.wait()
        return read(path)

    class Uploader(type(reader())):
        def finish(self, header, result):
            return {"text": files.read(header.photo).decode()}

    collection.put(a="1", b="2", c="3", d="4")
    monkeypatch.setattr(files, "read", read_together)
    assert collection.update(processor=Uploader(), workers=1) == {"new": 4, "examined": 4}
    assert collection.rows()["d.jpg"] == "4"
