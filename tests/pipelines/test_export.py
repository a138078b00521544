import csv
import glob
import json
import os
import subprocess
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from pycocotools.coco import COCO

from odd_core.detection.types import ObjectInfo
from odd_core.exports import increments
from odd_core.exports.schema import SCHEMA
from odd_core.io import files
from odd_core.io.run_ids import new_run_id
from odd_core.storage.ledger.compaction import compact
from odd_core.storage.ledger.headers import LedgerRow, RowHeader
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.results import Results
from tests.conftest import ODD
from tests.handmade import GONE, found, store
from tests.pictures import encode, texture

PHOTOS = {
    "a.jpg": [found("soda", 0.97), found("soda", 0.6, (200.0, 100.0, 100.0, 150.0)), found("beer", 0.2)],
    "a.png": [found("beer")],
    "clip.mp4": [found("soda", times=(1.0, 3.5), moment=2.0)],
    "day 2/b.jpg": [],
    "empty.jpg": "the file is empty",
}


@pytest.fixture
def results(tmp_path):
    store(tmp_path / "results", "/shop", PHOTOS)
    return tmp_path / "results"


@pytest.fixture
def rows(odd, results):
    def export(*options):
        parsed = map(json.loads, odd("export", results, *options).stdout.splitlines())
        return {row["photo"].removeprefix("/shop/"): row for row in parsed}

    return export


def scores(row):
    return [(detection["object"], detection["score"]) for detection in row["detections"]]


def test_jsonl_has_a_row_a_photo(rows):
    exported = rows("--format", "jsonl")
    assert list(exported) == list(PHOTOS)
    assert list(exported["a.png"]) == SCHEMA.names
    assert exported["a.png"]["detections"] == [
        {
            "object": "beer",
            "name": "beer",
            "box": [40, 30, 80, 60],
            "score": 0.9,
            "outline": [40, 30, 120, 30, 120, 90, 40, 90],
            "reference": "beer/1.jpg",
            "times": [],
            "moment": None,
            "marked": False,
            "page": None,
            "reason": None,
        }
    ]
    assert exported["clip.mp4"]["detections"][0]["times"] == [1, 3.5]
    assert (exported["empty.jpg"]["error"], exported["empty.jpg"]["detections"]) == ("the file is empty", [])


def test_the_method_is_exported_without_its_version(rows, results):
    run = store(results, "/shop", {})
    Results(str(results)).ledger.append([LedgerRow(RowHeader("/shop", "z.jpg", run.id, run.time, settings="graph 2"))])
    assert rows()["z.jpg"]["method"] == "graph"


def test_filters(rows, results):
    assert scores(rows()["a.jpg"]) == [("soda", 0.97), ("soda", 0.6)]
    assert scores(rows("--min-score", "0.1", "--object", "BEER")["a.jpg"]) == [("beer", 0.2)]
    assert list(rows("--object", "cafe\u0301 soda", "--found-only")) == ["a.jpg", "clip.mp4"]
    store(results, "/shop", {}, min_score=0.95)
    assert scores(rows()["a.jpg"]) == [("soda", 0.97)]


def test_mistakes_are_named(odd, results, tmp_path):
    assert "soda" in odd("export", results, "--object", "sida", code=1).stderr
    assert "no results here" in odd("export", tmp_path / "none", "--to", tmp_path / "rows", code=1).stderr
    assert "yesterday" in odd("export", results, "--since", "yesterday", code=2).stderr
    assert "--to" in odd("export", results, "--format", "yolo", code=2).stderr
    assert not (tmp_path / "rows").exists()


@pytest.mark.parametrize("command", ["export", "report"])
@pytest.mark.parametrize("name", ["a.JPG", "a.cr2", "clip.mp4", "a.jpg.xmp", "model.odd"])
def test_a_slip_in_to_costs_no_photo(odd, results, tmp_path, command, name):
    (tmp_path / name).write_text("precious")
    assert "--to" in odd(command, results, "--to", tmp_path / name, code=2).stderr
    assert (tmp_path / name).read_text() == "precious"


def test_other_files_in_the_results_folder_do_no_harm(rows, results):
    before = rows()
    for name in "models/shop.odd", "models/net/config.json", "moves/desktop.ini", "segments/notes.txt":
        files.write(str(results / name), b"the user's")
    assert rows() == before


def test_since_passes_on_new_rows_marks_and_deletions(odd, rows, results):
    first = rows()["a.jpg"]["run"]
    assert rows("--since", first) == {}
    assert len(rows("--since", "2001-01-01")) == len(PHOTOS)
    second = store(results, "/shop", {"new.jpg": [], "a.png": GONE})
    assert "a.png" not in rows()
    assert list(rows("--since", first)) == ["new.jpg"]
    assert f"--since {second.id}" in odd("export", results, "--since", first).stderr

    odd("mark", results, "a.jpg", "soda", "--no")
    later = rows("--since", first, "--include-missing")
    assert {name: row["missing"] for name, row in later.items()} == {"a.jpg": False, "a.png": True, "new.jpg": False}
    assert later["a.jpg"]["updated"] > later["new.jpg"]["updated"] > later["a.jpg"]["time"]


class Warehouse:
    """Follows docs/commands.md."""

    def __init__(self, odd, results):
        self.export, self.since = partial(odd, "export", results, "--include-missing", "--since"), "1970-01-01"

    def load(self):
        done = self.export(self.since)
        self.since = done.stderr.split()[-1]
        return {Path(json.loads(line)["photo"]).name for line in done.stdout.splitlines()}


def write_row(results, run, name, **header):
    Results(str(results)).ledger.append(
        [LedgerRow(RowHeader("/shop", name, run.id, run.time, settings="graph", **header))]
    )


def test_since_misses_no_row_of_a_slower_run(odd, results):
    runs, warehouse = Runs(str(results), "results"), Warehouse(odd, results)
    assert len(warehouse.load()) == len(PHOTOS)
    slow = runs.begin(Run(new_run_id(), "m1"))
    store(results, "/other", {"quick.jpg": []})
    assert warehouse.load() == {"quick.jpg"}
    write_row(results, slow, "slow.jpg")
    write_row(results, slow, "a.png", gone=True)
    compact(Results(str(results)).ledger, min_small_segments=1)
    runs.finish(slow, RunSummary())
    assert warehouse.load() == {"slow.jpg", "a.png"}
    assert warehouse.load() == set()


def test_since_stops_repeating_the_rows_of_a_killed_run(odd, results, monkeypatch):
    monkeypatch.setattr(increments, "WRITE_SLACK", timedelta(0))
    killed, warehouse = Runs(str(results), "results").begin(Run(new_run_id(), "m1")), Warehouse(odd, results)
    store(results, "/shop", {})
    warehouse.load()
    write_row(results, killed, "last.jpg")
    store(results, "/shop", {})
    assert [warehouse.load(), warehouse.load()] == [{"last.jpg"}, set()]


def test_since_takes_a_run_whose_record_has_been_pruned(rows, results):
    idle = store(results, "/shop", {})
    store(results, "/shop", {"new.jpg": []})
    (results / "runs" / f"{idle.id}.json").unlink()
    assert "new.jpg" in rows("--since", idle.id)


def test_a_damaged_list_of_an_earlier_models_objects_blocks_nothing(rows, results):
    store(results, "/shop", {}, model="m2")
    before = rows()
    (results / "models" / "m1.json").write_text("{")
    assert rows() == before


def test_csv_has_a_line_a_detection_and_runs_no_formula(odd, results, tmp_path):
    objects = [ObjectInfo("=1+1", " @SUM(A1);=2")]
    store(results, "/shop", {'z,"\n.jpg': [found("=1+1", box=(-4.0, 0.0, 9.0, 9.0))]}, objects, "m2")
    odd("export", results, "--to", tmp_path / "rows.CSV")
    with (tmp_path / "rows.CSV").open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    assert sorted(line["object"] for line in lines) == ["", "", "'=1+1", "beer", "soda", "soda", "soda"]
    (hostile,) = (line for line in lines if line["photo"] == '/shop/z,"\n.jpg')
    assert (hostile["name"], hostile["x"]) == ("' @SUM(A1);=2", "-4.0")
    assert {line["name"] for line in lines if line["object"] == "soda"} == {"Café Soda"}


def test_parquet_equals_jsonl(odd, rows, results, folder):
    odd("export", results, "--format", "parquet", "--to", f"{folder}/rows")
    table = pq.read_table(pa.BufferReader(files.read(f"{folder}/rows")))
    assert table.schema == SCHEMA
    assert table["detections"].to_pylist() == [row["detections"] for row in rows().values()]


def test_the_bigquery_schema_is_the_exports():
    def described(field):
        kind, is_list = (field.type.value_type, True) if pa.types.is_list(field.type) else (field.type, False)
        names = {"string": "STRING", "int64": "INT64", "double": "FLOAT64", "bool": "BOOL", "timestamp": "TIMESTAMP"}
        if pa.types.is_struct(kind):
            about = {"type": "RECORD", "fields": [described(part) for part in kind]}
        else:
            about = {"type": names[str(kind).partition("[")[0]]}
        return {"name": field.name, "mode": "REPEATED" if is_list else "NULLABLE", **about}

    template = Path(__file__).parents[2] / "templates" / "bigquery-schema.json"
    assert json.loads(template.read_text()) == [described(field) for field in SCHEMA]


def test_coco_loads_in_pycocotools(odd, results, tmp_path):
    odd("mark", results, "b.jpg", "beer", "--yes")
    assert "1 file" in odd("export", results, "--format", "coco", "--to", tmp_path / "coco.json").stderr
    coco = COCO(str(tmp_path / "coco.json"))
    annotations = coco.loadAnns(coco.getAnnIds())
    assert [
        (coco.imgs[a["image_id"]]["file_name"], coco.cats[a["category_id"]]["name"], a["bbox"], a["iscrowd"])
        for a in annotations
    ] == [
        ("/shop/a.jpg", "soda", [40, 30, 80, 60], 0),
        ("/shop/a.jpg", "soda", [200, 100, 100, 150], 0),
        ("/shop/a.png", "beer", [40, 30, 80, 60], 0),
        ("/shop/day 2/b.jpg", "beer", [0, 0, 400, 300], 1),
    ]
    assert coco.annToMask(annotations[0]).sum() == annotations[0]["area"]


def test_yolo_gives_each_photo_its_own_labels(odd, results, tmp_path):
    to = tmp_path / "yolo"
    said = odd("export", results, "--format", "yolo", "--to", to).stderr
    assert "No image for 3 label files: the photo cannot be read." in said
    labels = {str(path.relative_to(to / "labels")): path.read_text() for path in (to / "labels").rglob("*.txt")}
    assert labels == {
        "a.txt": "1 0.200000 0.200000 0.200000 0.200000\n1 0.625000 0.583333 0.250000 0.500000\n",
        "a~2.txt": "0 0.200000 0.200000 0.200000 0.200000\n",
        "day 2/b.txt": "",
    }
    assert (to / "classes.txt").read_text() == "beer\nsoda\n"
    assert "not empty" in odd("export", results, "--format", "yolo", "--to", to, code=1).stderr


def test_a_trainer_finds_every_yolo_image_and_cannot_reach_an_original(odd, tmp_path):
    pixels, shop, to = texture(0, 400, 300), tmp_path / "shop", tmp_path / "yolo"
    originals = {
        "motion.jpg": encode(pixels) + b"the video",
        "web/images/a.png": encode(pixels, "PNG"),
        "b.gif": encode(pixels, "GIF"),
        "c.jfif": encode(pixels),
        ".d.tif": encode(pixels, "TIFF"),
    }
    for name, data in (originals | {"edited.jpg": b"1", "pages.tif": b"2"}).items():
        files.write(str(shop / name), data)
    photos = {name: [found("beer")] for name in [*originals, "edited.jpg"]} | {"pages.tif": [found("beer", page=2)]}
    store(tmp_path / "results", shop, photos)
    (shop / "edited.jpg").write_bytes(encode(pixels))
    said = odd("export", tmp_path / "results", "--format", "yolo", "--to", to).stderr
    assert "has changed since" in said and "later page" in said

    # As ultralytics 8.3 lists images, finds their labels and mends them.
    images = glob.glob(f"{to}/images/**/*.*", recursive=True)  # noqa: PTH207 (skips hidden files)
    assert len(images) == len(originals)
    for image in images:
        assert image.endswith((".jpg", ".png"))
        assert Image.open(image).size == (400, 300)
        assert Path("/labels/".join(image.rsplit("/images/", 1))).with_suffix(".txt").read_text().startswith("0 ")
        Path(image).write_bytes(b"saved again")
    assert {name: (shop / name).read_bytes() for name in originals} == originals


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet", "coco", "yolo"])
@pytest.mark.parametrize("photos", [{}, {os.fsdecode(b"caf\xe9.jpg"): [found("beer")]}])
def test_every_format_takes_no_rows_and_undecodable_names(odd, tmp_path, format, photos):
    store(tmp_path / "results", "/shop", photos)
    odd("export", tmp_path / "results", "--format", format, "--to", tmp_path / "out")
    assert (tmp_path / "out").exists()


def test_marks_override_through_retraining(odd, rows, results):
    odd("mark", results, "/shop/a.jpg", "Café Soda", "--no")
    odd("mark", results, "a.jpg", "beer", "--yes")
    odd("mark", results, "day 2/b.jpg", "soda", "--yes")
    store(results, "/shop", PHOTOS, model="m2")
    (promoted,), (unplaced,) = rows()["a.jpg"]["detections"], rows()["day 2/b.jpg"]["detections"]
    assert (promoted["object"], promoted["score"], promoted["box"]) == ("beer", 1, [40, 30, 80, 60])
    assert (unplaced["marked"], unplaced["box"], unplaced["reference"]) == (True, [], None)
    odd("mark", results, "a.jpg", "soda", "--clear")
    assert scores(rows()["a.jpg"]) == [("beer", 1), ("soda", 0.97), ("soda", 0.6)]


def test_a_mark_needs_one_photo_one_object_and_one_answer(odd, results):
    store(results, "/other", {"b/a.jpg": []})
    assert "could be" in odd("mark", results, "a.jpg", "soda", "--no", code=1).stderr
    assert "not among" in odd("mark", results, "c.jpg", "soda", "--no", code=1).stderr
    assert "no object" in odd("mark", results, "a.png", "wine", "--no", code=1).stderr
    odd("mark", results, "a.png", "soda", "--yes", "--no", code=2)
    assert not (results / "corrections").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_stdout_on_a_full_disk_is_one_line(results):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([ODD, "export", results], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "odd: [Errno 28] No space left on device\n")


def test_export_imports_nothing_heavy(results):
    command = [sys.executable, "-X", "importtime", "-c", "from odd_pipelines.cli.main import main; main()"]
    log = subprocess.run([*command, "export", results], capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "pyarrow" in imported
    assert not imported & {"apache_beam", "numba", "cv2"}
