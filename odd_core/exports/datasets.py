"""COCO and YOLO, the formats that labelling tools and other detectors read."""

import json
import os
import posixpath
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any, BinaryIO

from odd_core.detection.types import Detection
from odd_core.errors import OddError
from odd_core.exports.schema import SCHEMA_VERSION, flat_outline
from odd_core.exports.tables import write_spreadsheet
from odd_core.formats.areas import relative_area
from odd_core.imaging.kinds import is_video
from odd_core.io import files
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.results import Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import is_placed


def write_coco(rows: Iterable[Row], corrected: CorrectedResults, out: BinaryIO) -> Counter[str]:
    """Write a COCO file, and return how many rows it cannot hold, by cause."""
    left_out: Counter[str] = Counter()
    numbers = {name: number for number, name in enumerate(_classes(corrected), 1)}
    info = {"description": "Detections by odd", "version": str(SCHEMA_VERSION)}
    categories = [{"id": number, "name": name} for name, number in numbers.items()]
    out.write(f'{{"info": {json.dumps(info)}, "licenses": [],\n"categories": {json.dumps(categories)},\n'.encode())
    with tempfile.TemporaryFile() as annotations:  # They come after all the images.
        out.write(b'"images": [')
        annotation_id = 0
        for image_id, row in enumerate(_pictures(rows, left_out), 1):
            image = {"id": image_id, "file_name": files.printable(row.photo), "width": row.width, "height": row.height}
            _write_item(image, out)
            for detection in row.detections:
                annotation_id += 1
                ids = {"id": annotation_id, "image_id": image_id, "category_id": numbers[detection.object]}
                _write_item(ids | _annotation(detection), annotations)
        out.write(b'],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, out)
    out.write(b"]}\n")
    return left_out


def write_yolo(rows: Iterable[Row], corrected: CorrectedResults, folder: str) -> Counter[str]:
    """Write a YOLO data set into an empty folder, and return how many rows it cannot hold, by cause."""
    with suppress(MissingFileError):
        if next(files.walk(folder), None):
            raise OddError(f"{folder}: not empty, and labels left in it would pass for new ones; give a new folder")
    left_out: Counter[str] = Counter()
    classes = _classes(corrected)
    with files.create(files.join(folder, "photos.csv")) as out:
        write_spreadsheet(["label", "photo"], _write_labels(_pictures(rows, left_out), classes, folder, left_out), out)
    files.write(files.join(folder, "classes.txt"), "".join(f"{' '.join(n.splitlines())}\n" for n in classes).encode())
    names = json.dumps(classes, ensure_ascii=False)  # A JSON list is YAML too.
    files.write(files.join(folder, "data.yaml"), f"train: images\nval: images\nnames: {names}\n".encode())
    return left_out


def _classes(corrected: CorrectedResults) -> list[str]:
    marked = {mark.object for mark in corrected.marks() if mark.shows}
    return sorted(corrected.chosen or {*corrected.objects, *marked})


def _pictures(rows: Iterable[Row], left_out: Counter[str]) -> Iterator[Row]:
    for row in rows:
        if row.error:
            left_out["unreadable"] += 1
        elif is_video(row.photo):
            left_out["video"] += 1
        elif any(detection.page or detection.times for detection in row.detections):
            left_out["multi-page or animated"] += 1
        else:
            yield row


def _write_item(item: dict[str, Any], out: BinaryIO) -> None:
    out.write(f"{',' if item['id'] > 1 else ''}\n{json.dumps(item)}".encode())


def _annotation(detection: Detection) -> dict[str, Any]:
    x, y, width, height = (round(value, 1) for value in detection.box)
    return {
        "bbox": [x, y, width, height],
        "area": round(width * height, 1),
        "segmentation": [flat_outline(detection) or [x, y, x + width, y, x + width, y + height, x, y + height]],
        # A crowd region is COCO's way to say "somewhere in here", which training and scoring pass over.
        "iscrowd": int(not is_placed(detection)),
        "score": round(detection.score, 6),
    }


def _write_labels(
    rows: Iterable[Row], classes: list[str], folder: str, left_out: Counter[str]
) -> Iterator[list[object]]:
    """Write each photo's labels and a link to it, and yield the label file's name and the photo."""
    numbers = {name: number for number, name in enumerate(classes)}
    taken: Counter[str] = Counter()
    make_folder = cache(partial(os.makedirs, exist_ok=True))
    for row in rows:
        if not all(map(is_placed, row.detections)):  # Its labels would teach that the object is background.
            left_out["marked, with no box"] += 1
            continue
        stem, suffix = posixpath.splitext(files.printable(row.path))
        stem = _unique(stem, taken)
        lines = (f"{numbers[detection.object]} {_yolo_box(detection, row)}\n" for detection in row.detections)
        files.write_new(files.join(folder, "labels", f"{stem}.txt"), "".join(lines).encode())
        if not (row.missing or files.is_remote(folder) or files.is_remote(row.photo)):
            link = files.join(folder, "images", stem + suffix)
            with suppress(OSError):  # Not every disk has links; photos.csv says the same.
                make_folder(posixpath.dirname(link))
                os.symlink(row.photo, link)  # noqa: PTH211 (once a photo)
        yield [f"labels/{stem}.txt", files.printable(row.photo)]


def _unique(stem: str, taken: Counter[str]) -> str:
    """Number the second of a.jpg and a.png, or of two folders' a.jpg, also where the disk ignores case."""
    key = stem.casefold()
    taken[key] += 1
    return stem if taken[key] == 1 else _unique(f"{stem}~{taken[key]}", taken)


def _yolo_box(detection: Detection, row: Row) -> str:
    return " ".join(f"{value:.6f}" for value in relative_area(detection.box, (row.width or 1, row.height or 1)))
