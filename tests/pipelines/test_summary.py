import csv
import io
from dataclasses import replace

import cv2
import numpy as np
import pytest

from odd_core.detection.types import ObjectInfo
from odd_core.storage.results import Results
from odd_core.storage.results.totals import Totals
from tests.handmade import GONE, OBJECTS, found, store

QUARTER, SHIFTED = (0.0, 0.0, 200.0, 150.0), (100.0, 0.0, 200.0, 150.0)


@pytest.fixture
def results(tmp_path):
    objects = [*OBJECTS, ObjectInfo("wine", "=wine")]
    shelf = [found("soda", box=QUARTER), found("soda", box=SHIFTED), found("beer"), found("beer", 0.2, QUARTER)]
    store(
        tmp_path,
        "/shop",
        {"a/shelf.jpg": shelf, "a/none.jpg": [], "a/gone.jpg": shelf},
        objects,
        taken="2026-05-01T09:00:00",
    )
    clip = [found("soda", box=QUARTER, times=times, moment=times[0]) for times in [(0, 4), (2, 6), (10, 12)]]
    store(tmp_path, "/shop", {"b/clip.mp4": clip, "b/bad.jpg": "empty", "a/gone.jpg": GONE}, objects)
    return tmp_path


def lines(odd, *args):
    return list(csv.reader(io.StringIO(odd("summary", *args, "--csv").stdout)))


def test_totals_by_object(odd, results):
    # Soda covers 0.375 of the shelf, and 10 quarter-seconds in the 8 seconds for which the clip shows it.
    assert lines(odd, results) == [
        ["object", "name", "photos", "of_photos", "copies", "share", "area", "seconds"],
        ["soda", "Café Soda", "2", "3", "5", "0.833333", "0.34375", "8.0"],
        ["beer", "beer", "1", "3", "1", "0.166667", "0.04", "0.0"],
        ["wine", "'=wine", "0", "3", "0", "0.0", "", "0.0"],
    ]
    assert odd("summary", results).stdout.splitlines()[1].split() == [
        "Café",
        "Soda",
        "2",
        "3",
        "5",
        "83.3%",
        "34.4%",
        "8.0",
    ]


def test_totals_by_photo_folder_and_day(odd, results):
    def groups(by):
        return [(line[0], line[1], line[4], line[5]) for line in lines(odd, results, "--by", by)[1:]]

    assert groups("folder") == [
        ("/shop/a", "soda", "2", "2"),
        ("/shop/a", "beer", "2", "1"),
        ("/shop/b", "soda", "1", "3"),
    ]
    assert [line[:2] for line in groups("day")] == [("2026-05-01", "soda"), ("2026-05-01", "beer"), ("", "soda")]
    assert groups("photo")[0] == ("/shop/a/none.jpg", "", "1", "0")
    assert odd("summary", results, "--by", "day").stdout.splitlines()[-1].startswith("undated")


def test_marks_the_threshold_and_the_choice_of_objects_count(odd, results):
    assert lines(odd, results, "--object", "beer", "--min-score", 0.1)[1:] == [
        ["beer", "beer", "1", "3", "2", "1.0", "0.25", "0.0"]
    ]
    odd("mark", results, "clip.mp4", "soda", "--no")
    odd("mark", results, "none.jpg", "beer", "--yes")  # Without a box, it has no area.
    assert [line[2:7] for line in lines(odd, results)[1:3]] == [
        ["2", "3", "2", "0.5", "0.04"],
        ["1", "3", "2", "0.5", "0.375"],
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_area_of_overlapping_outlines_is_that_of_their_pixels(results, seed):
    rng, mask, copies = np.random.default_rng(seed), np.zeros((3000, 4000), np.uint8), []
    for _ in range(5):
        hull = cv2.convexHull(np.int32(rng.uniform(0, 1500, (6, 2)) + rng.uniform(0, 1500, 2)))[:, 0]
        cv2.fillConvexPoly(mask, hull, 1)
        copies.append(replace(found("soda", box=cv2.boundingRect(hull)), outline=tuple(map(tuple, hull.tolist()))))
    totals = Totals()
    totals.add(replace(next(Results(str(results)).rows()), width=4000, height=3000, detections=tuple(copies)))
    assert totals.by_object()[0].area == pytest.approx(mask.mean(), rel=0.01)
