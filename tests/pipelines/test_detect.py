"""`odd detect` as a user runs it."""

import json
import os
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from odd_core.detection.catalogue import KIND, VERSION, Catalogue, unpack_model
from odd_core.io import arrays, files
from odd_core.io.run_ids import new_run_id
from odd_core.storage.ledger.history import RECENT, prune_records
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.results import Results
from odd_core.storage.results.thumbnails import reference_thumbnail, thumbnail_path
from tests.handmade import store
from tests.pictures import encode, scene, texture


@pytest.fixture(scope="module")
def pictures():
    return {
        "both.jpg": encode(scene(1, texture(0), texture(1))[0]),
        "sub/Mug é.JPG": encode(scene(2, texture(0))[0]),
        "none.png": encode(texture(9, 8, 8), "PNG"),
        "empty.jpg": b"",
        "raw.CR2": b"raw",
        "clip.mp4": b"clip",
    }


def upload(folder, pictures):
    for name, data in pictures.items():
        files.write(f"{folder}/photos/{name}", data)
    return f"{folder}/photos"


def found(results):
    return {row.path: sorted(d.object for d in row.detections if d.score >= 0.5) for row in Results(results).rows()}


def test_a_run_finds_objects_and_says_what_it_did(odd, folder, model, pictures):
    photos, results = upload(folder, pictures), f"{folder}/photos/results"
    files.write(f"{folder}/model.odd", files.read(model))
    command = ["detect", photos, "--model", f"{folder}/model.odd", "--out", results]
    done = odd(*command)
    assert found(results) == {"both.jpg": ["mug", "tin"], "sub/Mug é.JPG": ["mug"], "none.png": [], "empty.jpg": []}
    assert done.stdout == ""
    for line in [
        "4 photos to read: 4 new.",
        "3 finds in 2 photos:\n  2  mug\n  1  tin\n",
        f"Skipped 1 file:\n  {photos}/empty.jpg: ",
        "1 file of unsupported kinds: 1 .cr2.",
        "1 video; --videos reads them.",
        f"Report: {results}/report.html",
    ]:
        assert line in done.stderr

    assert "Nothing to read. 3 up to date, 1 still broken." in odd(*command, "--min-score", "0.7").stderr
    run = Results(results).latest_run()
    assert (run.min_score, run.summary.counts["unchanged"], len(Results(results).runs())) == (0.7, 3, 2)
    assert {info.id for info in Results(results).objects(run.model)} == {"mug", "tin", "box"}


def test_rows_are_what_the_detector_gives_for_any_number_of_workers(odd, tmp_path, model, pictures):
    from odd_core.detection.detector import Detector

    photos = upload(tmp_path, pictures)
    expected = tuple(Detector.load(model).examine(pictures["both.jpg"]).detections)
    for workers in (1, 3):
        odd("detect", photos, "--model", model, "--out", tmp_path / f"out{workers}", "--workers", workers)
        row = next(Results(f"{tmp_path}/out{workers}").rows())
        assert (row.photo, row.width, row.height, row.detections) == (f"{photos}/both.jpg", 640, 480, expected)


def test_a_moved_collection_keeps_its_rows(odd, tmp_path, model, pictures):
    photos, results = upload(tmp_path, pictures), f"{tmp_path}/results"
    odd("detect", photos, "--model", model, "--out", results)
    before = found(results)
    shutil.copytree(photos, tmp_path / "moved")
    shutil.rmtree(photos)
    assert "has no photos below" in odd("relocate", results, tmp_path / "typo", tmp_path / "moved", code=1).stderr
    assert "Pointed 4 photos" in odd("relocate", results, photos, tmp_path / "moved").stderr
    assert "Examined" not in odd("detect", tmp_path / "moved", "--model", model, "--out", results).stderr
    assert found(results) == before
    assert {row.root for row in Results(results).rows()} == {f"{tmp_path}/moved"}


def test_what_cannot_run_is_one_line_and_leaves_no_results(odd, tmp_path, model, pictures, emulator):
    photos, results, damaged = upload(tmp_path, pictures), tmp_path / "results", tmp_path / "damaged.odd"
    damaged.write_bytes(Path(model).read_bytes()[:-1000])
    for source, model_file, message in [
        (tmp_path / "absent", model, "absent: no such file or folder"),
        ("gs://absent/photos", model, "gs://absent: no such bucket"),
        ("ftp://host/photos", model, "only local paths, gs://, s3:// and file://"),
        (photos, tmp_path / "absent.odd", "absent.odd"),
        (photos, damaged, "damaged.odd"),
    ]:
        (line,) = odd("detect", source, "--model", model_file, "--out", results, code=1).stderr.splitlines()
        assert line.startswith("odd: ") and message in line and "while running" not in line
        assert not results.exists()


def test_a_failed_run_is_recorded_and_changes_no_default(odd, tmp_path, model, pictures):
    photos, results = upload(tmp_path, pictures), tmp_path / "results"
    odd("detect", photos, "--model", model, "--out", results, "--min-score", "0.8")
    odd("detect", tmp_path / "absent", "--model", model, "--out", results, code=1)
    record = json.loads((results / "latest-run.json").read_text())
    assert (record["finished"], record["min_score"]) == (None, 0.8)
    assert "absent: no such file or folder" in record["error"]


@pytest.mark.parametrize(
    "wrong",
    [["--min-scor", "0.5"], ["--job_nam=x"], ["--num_workers", "many"], ["--every", "10"], ["--min-score", "2"]],
)
def test_wrong_usage_is_refused(odd, tmp_path, wrong):
    assert wrong[0].split("=")[0] in odd("detect", tmp_path, "--model", "m", "--out", "o", *wrong, code=2).stderr


def test_beams_options_pass_through_anywhere_on_the_line(odd, tmp_path, model, pictures):
    photos = upload(tmp_path, pictures)
    odd("detect", "--job_name", "x", photos, "--model", model, "--runner=DirectRunner", "--out", tmp_path / "out")
    assert len(found(f"{tmp_path}/out")) == 4


def test_beams_dry_run_is_not_silently_a_real_one(odd, tmp_path, model):
    assert (
        "--dry_run"
        in odd("detect", tmp_path, "--model", model, "--out", tmp_path / "out", "--dry_run=True", code=1).stderr
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", [[], ["detect"], ["export"]])
def test_help_asks_no_value_of_a_flag(odd, command):
    shown = odd(*command, "--help").stdout
    assert "--help" in shown
    assert "<bool>" not in shown


def test_without_out_the_finds_are_printed_and_nothing_is_written(odd_process, model, pictures, tmp_path):
    upload(tmp_path, pictures)
    before = sorted(tmp_path.rglob("*"))
    profiled = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = odd_process("detect", "photos", "--model", model, cwd=tmp_path, env=profiled)
    titles, *rows = (line.split(maxsplit=3) for line in done.stdout.splitlines())
    assert titles == ["score", "object", "box", "photo"]
    shown = [("mug", "photos/both.jpg"), ("mug", "photos/sub/Mug é.JPG"), ("tin", "photos/both.jpg")]
    assert sorted((name, photo) for _, name, _, photo in rows) == shown
    for line in ["Nothing is stored", "3 finds in 2 of 3 files.", "empty.jpg: the file is empty", "1 video; --videos"]:
        assert line in done.stderr
    assert "apache_beam" not in done.stderr
    assert sorted(tmp_path.rglob("*")) == before


def test_printed_finds_are_those_that_would_be_stored(odd, model, pictures, tmp_path):
    command = ["detect", f"{upload(tmp_path, pictures)}/both.jpg", "--model", model]
    printed = [json.loads(line) for line in odd(*command, "--json").stdout.splitlines()]
    odd(*command, "--out", tmp_path / "results")
    [row] = Results(str(tmp_path / "results")).rows()
    assert [(each["photo"], each["object"], each["score"], tuple(each["box"])) for each in printed] == [
        (row.photo, each.object, each.score, each.box) for each in row.detections if each.score >= 0.5
    ]
    assert len(printed) == 2


@pytest.mark.parametrize("option", ["--only-new", "--every=1m", "--truth=a.csv", "--runner=Flink", "--job_name=a"])
def test_options_that_need_results_say_so(odd, model, tmp_path, option):
    assert f"{option.partition('=')[0]} needs --out" in odd("detect", tmp_path, "--model", model, option, code=2).stderr


def test_help_imports_nothing_heavy(odd_process):
    imports = odd_process("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in imported
    assert not imported & {"apache_beam", "numba", "cv2", "pyarrow", "matplotlib", "scipy"}


def test_a_report_that_is_not_odds_is_left_alone(odd, model, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "a.jpg").write_bytes(b"")
    (tmp_path / "report.html").write_text("<p>Our year</p>")
    failed = odd("detect", tmp_path / "photos", "--model", model, "--out", tmp_path, code=1)
    assert "not written by odd" in failed.stderr
    assert (tmp_path / "report.html").read_text() == "<p>Our year</p>"
    assert "a.jpg" in odd("export", tmp_path, "--format", "jsonl").stdout


def thumbnails_of(results, data):
    return [file for file in files.contents(f"{results}/odd-thumbnails") if sha256(data).hexdigest()[:16] in file.path]


def test_a_photo_that_is_excluded_deleted_or_replaced_leaves_no_picture_behind(odd, folder, model):
    mugs = {
        f"{name}.jpg": encode(scene(n, texture(0))[0]) for n, name in enumerate(["secret", "gone", "edited", "kept"])
    }
    photos, results = upload(folder, mugs), f"{folder}/results"
    command = ["detect", photos, "--model", model, "--out", results]
    odd(*command)
    files.write(mine := f"{results}/odd-thumbnails/ab/mine.jpg", b"the user's")
    files.delete(f"{photos}/gone.jpg")
    files.write(f"{photos}/edited.jpg", encode(texture(9, 8, 8)))
    assert "1 gone, 1 excluded" in odd(*command, "--exclude", "secret.*").stderr
    page = files.read(f"{results}/report.html").decode()
    assert [name for name in mugs if name in page] == ["kept.jpg"]
    assert [name for name, data in mugs.items() if thumbnails_of(results, data)] == ["kept.jpg"]
    assert files.exists(mine) and files.exists(
        thumbnail_path(results, reference_thumbnail(Catalogue.load(model).id, "mug/front.jpg"))
    )

    assert "Examined" not in odd(*command).stderr
    assert thumbnails_of(results, mugs["secret.jpg"])


def test_a_thumbnail_whose_row_is_still_to_come_is_spared(odd, tmp_path):
    results = str(tmp_path)
    store(results, "/shop", {"a.jpg": []})
    going = Runs(results, "results").begin(Run(new_run_id(), "m1"))
    files.write(early := thumbnail_path(results, "0123456789abcdef"), b"")
    odd("report", results)
    assert files.exists(early)
    Runs(results, "results").finish(going, RunSummary())
    odd("report", results)
    assert not files.exists(early)


def test_a_thumbnail_is_no_more_readable_than_its_photo(odd, tmp_path, model):
    def modes():
        return [Path(thumbnails_of(results, data)[0].path).stat().st_mode & 0o777 for data in mugs.values()]

    mugs = {name: encode(scene(n, texture(0))[0]) for n, name in enumerate(["private.jpg", "sub/a.jpg", "public.jpg"])}
    photos, results = Path(upload(tmp_path, mugs)), tmp_path / "results"
    usual = (photos / "public.jpg").stat().st_mode & 0o777
    (photos / "private.jpg").chmod(0o600)
    odd("detect", photos, "--model", model, "--out", results)
    assert modes() == [0o600, usual, usual]
    (photos / "sub").chmod(0o700)
    odd("detect", photos, "--model", model, "--out", results)
    assert modes() == [0o600, 0o600, usual]


def test_a_run_with_nothing_to_read_takes_up_new_names_and_mends_its_records(odd, tmp_path, model, pictures):
    photos, results, renamed = upload(tmp_path, pictures), tmp_path / "results", tmp_path / "renamed.odd"
    odd("detect", photos, "--model", model, "--out", results)
    meta, stored = unpack_model(model, files.read(model))
    meta["objects"] = [info | {"name": f"Fancy {info['id']}"} for info in meta["objects"]]
    renamed.write_bytes(arrays.pack(KIND, VERSION, meta, stored))
    for record in results / "latest-run.json", *results.glob("models/*"):
        record.write_text('{"format')
    assert "Nothing to read" in odd("detect", photos, "--model", renamed, "--out", results).stderr
    assert "Fancy mug" in (results / "report.html").read_text()
    assert "Fancy mug" in odd("export", results).stdout


def test_a_run_succeeds_although_later_ones_pruned_its_record(odd, tmp_path, model, monkeypatch):
    from odd_pipelines.cli import incremental

    def overtaken(build, launch, paths):
        run_pipeline(build, launch, paths)
        for number in range(RECENT):
            prune_records(runs, runs.finish(runs.begin(Run(f"99990101T00000{number}Z-0a", "m")), RunSummary()))

    runs, run_pipeline = Runs(f"{tmp_path}/results", "results"), incremental.run_pipeline
    monkeypatch.setattr(incremental, "run_pipeline", overtaken)
    odd("detect", tmp_path, "--model", model, "--out", runs.folder)
    assert len(runs.ids()) == RECENT
