"""What `odd train --learn-from` gains. Prints the table of docs/performance.md.

    python benchmarks/learning.py [SET ...]

The labels play the reviewer: ten verdicts an object, on the finds nearest to the threshold in every other photo. The
remaining photos are searched before and after. Then the halves change places, and the counts of both rounds are added.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from labelled_sets import Photo, photos_of
from measuring import SHARED_PHOTOS, markdown, odd

from odd_core import CorrectedResults
from odd_core.detection.types import DEFAULT_MIN_SCORE, Detection
from odd_core.geometry.boxes import iou
from odd_core.storage.results import Results, Row
from odd_core.storage.results.marks import Mark

CARTONS = "hard/cartons"  # every other one is enrolled, and only the carton in the middle of a photo is labelled
SETS = ("logos", "hard/sports", CARTONS)
VERDICTS = 10
RIGHT_PLACE = 0.2  # overlap with a labelled box


def verdict(name: str, photo: Photo, row: Row, find: Detection) -> bool | None:
    """Whether the photo shows the find's object, or None where the labels cannot tell."""
    x, y, width, height = np.divide(find.box, [row.width, row.height] * 2)
    is_subject = x < 0.5 < x + width and y < 0.5 < y + height and width * height > 0.1
    return None if find.object in photo.either or (name == CARTONS and not is_subject) else find.object in photo.shows


def review(name: str, results: Path, photos: Mapping[str, Photo]) -> list[Mark]:
    corrected, finds = CorrectedResults.open(str(results)), defaultdict(list)
    for row in corrected.results.rows():
        for find in row.detections if (photo := photos.get(row.photo)) else ():
            if (shows := verdict(name, photo, row, find)) is not None:
                fit = max((iou(find.box, box) for labelled, box in photo.boxes if labelled == find.object), default=1)
                if fit > RIGHT_PLACE:  # Elsewhere it may be a copy without a label.
                    finds[find.object].append((row, find, shows))
    doubtful = (sorted(own, key=lambda each: abs(each[1].score - DEFAULT_MIN_SCORE)) for own in finds.values())
    return [
        corrected.new_mark(row, find.object, shows, find) for own in doubtful for row, find, shows in own[:VERDICTS]
    ]


def tally(name: str, results: Path, photos: Mapping[str, Photo], objects: Collection[str]) -> np.ndarray:
    """The right, wrong and missed tags."""
    counts = np.zeros(3, int)
    for row in Results(str(results)).rows():
        if photo := photos.get(row.photo):
            shown = (find for find in row.detections if find.score >= DEFAULT_MIN_SCORE)
            named = {find.object for find in shown if verdict(name, photo, row, find) is not None}
            wanted = photo.shows.intersection(objects)
            counts += len(named & wanted), len(named - wanted), len(wanted - named)
    return counts


def measure(name: str, work: Path) -> np.ndarray:
    """The tallies before and after learning."""
    folder = (SHARED_PHOTOS / name).resolve()
    objects = sorted(path.name for path in (folder / "references").iterdir())
    left_out = objects[1::2] if name == CARTONS else []
    training = ["train", folder / "references", *(f"--exclude={each}" for each in left_out)]
    enrolled = {*objects} - {*left_out}
    labelled = [
        (str(path), photo) for photo in photos_of(name) if (path := photo.path.resolve()).is_relative_to(folder)
    ]
    halves = dict(labelled[::2]), dict(labelled[1::2])
    results, counts = work / "results", np.zeros((2, 3), int)
    odd(*training, "--model", work / "before.odd")
    odd("detect", folder / "photos", "--model", work / "before.odd", "--out", results)
    for number, (reviewed, tested) in enumerate((halves, halves[::-1])):
        marks = review(name, results, reviewed)
        corrected = CorrectedResults.open(str(results)).add(marks)
        odd(*training, "--model", work / "after.odd", "--learn-from", results)
        corrected.undo(mark.id for mark in marks)
        odd("detect", *tested, "--model", work / "after.odd", "--out", after := work / f"after{number}")
        own = [tally(name, each, tested, enrolled) for each in (results, after)]
        print(f"{name}, {len(marks)} verdicts: right, wrong and missed were {own[0]}, then {own[1]}", flush=True)
        counts += own
    return counts


def main(names: Collection[str]) -> None:
    figures = {}
    for name in names:
        with tempfile.TemporaryDirectory() as work:
            right, wrong, missed = measure(name, Path(work).resolve()).T
        errors = (wrong + missed) / (2 * right + wrong + missed)
        figures[f"`{name}`"] = np.array([errors, right / (right + wrong), right / (right + missed)])
    figures["Mean"] = np.mean(list(figures.values()), axis=0)
    rows = [
        [name, *(f"{before:.3f} to {after:.3f}" for before, after in own), f"{1 - own[0, 1] / own[0, 0]:.0%}"]
        for name, own in figures.items()
    ]
    print(markdown([["Set", "1 - F1", "Precision", "Recall", "Fall in 1 - F1"], *rows]))


if __name__ == "__main__":
    main(sys.argv[1:] or SETS)
