"""`Evaluate` on made-up detections, against two independent scorers."""

import json
import pickle
import runpy
import tempfile
import unicodedata
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

import apache_beam as beam
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from odd_core.detection.types import Detection, ObjectInfo
from odd_core.evaluation.judge import Judge
from odd_core.evaluation.labels import parse_csv
from odd_core.evaluation.truth import Truth
from odd_core.formats.coco import parse_coco
from odd_core.storage.results import Row
from odd_pipelines.runner import Launch, run
from odd_transforms import Evaluate

OBJECTS = ("juice", "soda", "water")


def row_of(photo, detections=(), error=None):
    return Row(photo, 200, 100, error, detections, "run", datetime(2024, 1, 1), "model")


def found(name, score, box=(0, 0, 10, 10)):
    return Detection(name, tuple(box), score, (), "front.png")


def evaluate(rows, labels, objects=OBJECTS, workers=1, **rules):
    labels = (
        parse_csv(labels.encode(), "t") if isinstance(labels, str) else parse_coco(json.dumps(labels).encode(), "t")
    )
    judge = Judge(Truth(labels, [ObjectInfo(name, f"The {name}") for name in objects]), **rules)
    with tempfile.TemporaryDirectory() as folder:
        kept = Path(folder, "evaluation")
        keep = beam.Map(lambda evaluation: kept.write_bytes(pickle.dumps(evaluation)))
        run(lambda pipeline: pipeline | beam.Create(rows) | Evaluate(judge) | keep, Launch(workers=workers))
        return pickle.loads(kept.read_bytes())


def random_case(seed, boxes=True):
    """40 labelled photos, two of them without a row, and 10 unlisted; with tied scores, crowds and loose boxes."""
    rng = np.random.default_rng(seed)
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 200, "height": 100} for n in range(40)]
    annotations, rows = [], []
    for number in range(50):
        detections = []
        for _ in range(rng.integers(5)):
            category, box = int(rng.integers(3)), rng.uniform(10, 60, 4)
            if number < 40 and rng.random() < 0.8:
                label = {"image_id": number, "category_id": category, "iscrowd": int(rng.random() < 0.15)}
                label |= {"bbox": box.tolist(), "area": box[2] * box[3]} if boxes else {}
                annotations.append(label | {"id": len(annotations) + 1})
            for _ in range(rng.integers(3)):
                near = np.abs(box + rng.normal(0, 2.5, 4)).tolist()
                detections.append(found(OBJECTS[category], int(rng.integers(1, 21)) / 20, near))
        rows.append(row_of(f"/photos/{number}.jpg", tuple(detections)))
    categories = [{"id": number, "name": name} for number, name in enumerate(OBJECTS)]
    return rows[2:], {"images": images, "annotations": annotations, "categories": categories}


@pytest.mark.parametrize(("seed", "boxes"), [(0, True), (1, True), (2, False)])
def test_figures_agree_with_the_yardstick(shared_photos, seed, boxes):
    score = runpy.run_path(shared_photos.parent / "yardstick/score.py")["score"]
    rows, truth = random_case(seed, boxes)
    ours = evaluate(rows, truth, unlisted_is_empty=True).figures

    def theirs(least):
        kept = [{"photo": r.photo, "detections": [asdict(d) for d in r.detections if d.score >= least]} for r in rows]
        return score(truth, kept)

    expected = theirs(0.5) | {"ap_above_min_score": theirs(0.5)["ap"], "ap": theirs(0)["ap"]}
    assert {key: round(ours[key], 3) for key in expected} == expected


@pytest.mark.parametrize("seed", range(3))
def test_box_ap_agrees_with_pycocotools(seed):
    rows, truth = random_case(seed)
    ours = evaluate(rows, truth, unlisted_is_empty=True).figures

    labelled = COCO()
    labelled.dataset = truth | {"info": {}, "images": [{"id": number} for number in range(50)]}
    labelled.createIndex()
    claims = [
        {"image_id": number, "category_id": OBJECTS.index(d.object), "bbox": list(d.box), "score": d.score}
        for number, row in enumerate(rows, 2)
        for d in row.detections
    ]
    theirs = COCOeval(labelled, labelled.loadRes(claims), "bbox")
    for step in (theirs.evaluate, theirs.accumulate, theirs.summarize):
        step()
    assert [ours["box_ap"], ours["box_ap50"]] == pytest.approx(theirs.stats[:2], abs=1e-9)
    assert 0.05 < ours["box_ap"] < 0.95


def test_the_result_does_not_depend_on_order_or_workers():
    rows, truth = random_case(3)
    assert evaluate(rows, truth, unlisted_is_empty=True) == evaluate(
        rows[::-1], truth, workers=3, unlisted_is_empty=True
    )


def test_the_confusion_matrix_and_the_mistakes():
    rows = [
        row_of("/p/right.jpg", (found("soda", 0.9), found("juice", 0.6))),
        row_of("/p/weak.jpg", (found("soda", 0.3),)),
        row_of("/p/lost.jpg"),
        row_of("/p/empty.jpg", (found("water", 0.8),)),
        row_of("/p/unlisted.jpg", (found("water", 0.99),)),
    ]
    labels = "photo,object\nright.jpg,soda\nweak.jpg,soda\nlost.jpg,juice\nempty.jpg,\n"
    evaluation = evaluate(rows, labels)
    figures = evaluation.figures
    assert [figures[key] for key in ("tp", "fp", "fn", "tn")] == [1, 2, 2, 7]
    assert [figures["objects"]["soda"][key] for key in ("tp", "fp", "fn", "tn", "best_threshold")] == [1, 0, 1, 2, 0.3]
    assert figures["photos"] == {"labelled": 4, "unlisted": 0, "left_out": 1}
    assert (figures["copies_f1"], figures["box_ap"], figures["box_accuracy"]) == (None, None, None)
    assert [miss.photo for miss in evaluation.misses] == ["/p/weak.jpg", "/p/lost.jpg"]
    assert [miss["score"] for miss in figures["mistakes"]["misses"]] == [0.3, None]
    assert [alarm.object for alarm in evaluation.false_alarms] == ["water", "juice"]

    with_unlisted = evaluate(rows, labels, unlisted_is_empty=True, min_score=0.2).figures
    assert [with_unlisted[key] for key in ("tp", "fp", "fn", "tn", "false_alarms")] == [2, 3, 1, 9, 1]


def test_labels_that_fit_nothing_or_too_much_are_reported():
    rows = [
        row_of("/p/a/twin.jpg"),
        row_of("/p/b/twin.jpg"),
        row_of("/p/broken.jpg", error="empty"),
        row_of("/p/ok.jpg"),
    ]
    figures = evaluate(rows, "twin.jpg,soda\nbroken.jpg,soda\ngone.jpg,soda\nok.jpg,tea\n").figures
    assert figures["ambiguous_photos"] == ["twin.jpg"]
    assert figures["unreadable_photos"] == ["broken.jpg"]
    assert figures["unknown_photos"] == ["gone.jpg"]
    assert figures["unknown_objects"] == ["tea"]
    assert figures["unlabelled_objects"] == ["juice", "water"]
    assert figures["fn"] == 3
    assert [miss["photo"] for miss in figures["mistakes"]["misses"]] == ["/p/broken.jpg", "/p/ok.jpg", "gone.jpg"]


def test_every_mistake_is_listed():
    rows = [row_of(f"/p/{n}.jpg", (found("soda", n / 100), found("juice", 0.5 + n / 100))) for n in range(5, 50)]
    mistakes = evaluate(rows, "".join(f"{n}.jpg,soda\n" for n in range(5, 50)), workers=3).figures["mistakes"]
    assert [miss["score"] for miss in mistakes["misses"]] == [n / 100 for n in reversed(range(5, 50))]
    assert [alarm["photo"] for alarm in mistakes["false_alarms"]] == [f"/p/{n}.jpg" for n in reversed(range(5, 50))]


def test_names_match_by_the_end_of_the_path_in_any_case_and_accent_form():
    decomposed = unicodedata.normalize("NFD", "/p/Café.JPG")
    rows = [row_of(path, (found("soda", 1),)) for path in (decomposed, "/p/a/x.jpg", "/p/b/x.jpg", "/p/ba/x.jpg")]
    figures = evaluate(rows, "café.jpg,SODA\n./a/x.jpg,the soda\n../b/x.jpg,soda\n").figures
    assert (figures["tp"], figures["fp"], figures["fn"], figures["photos"]["left_out"]) == (3, 0, 0, 1)


def test_boxes_from_a_resized_copy_are_scaled_and_those_from_a_turned_one_reported():
    sizes = {"half.jpg": (100, 50), "turned.jpg": (100, 200)}
    truth = {
        "images": [{"id": name, "file_name": name, "width": w, "height": h} for name, (w, h) in sizes.items()],
        "annotations": [{"image_id": name, "category_id": 1, "bbox": [10, 10, 20, 20]} for name in sizes],
        "categories": [{"id": 1, "name": "soda"}],
    }
    figures = evaluate([row_of(f"/{name}", (found("soda", 1, (20, 20, 40, 30)),)) for name in sizes], truth).figures
    assert (figures["mean_iou"], figures["box_accuracy"], figures["reshaped_photos"]) == (0.75, 1, ["turned.jpg"])
