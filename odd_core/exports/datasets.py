"""COCO, and what it shares with YOLO: the formats that labelling tools and other detectors read."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from odd_core.detection.types import Detection
from odd_core.exports.schema import SCHEMA_VERSION, flat_outline
from odd_core.imaging.kinds import is_video
from odd_core.io import files
from odd_core.storage.results import Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import is_placed


def write_coco(rows: Iterable[Row], corrected: CorrectedResults, out: BinaryIO) -> Counter[str]:
    """Write a COCO file, and return how many rows it cannot hold, by cause."""
    left_out: Counter[str] = Counter()
    numbers = {name: number for number, name in enumerate(classes_of(corrected), 1)}
    info = {"description": "Detections by odd", "version": str(SCHEMA_VERSION)}
    categories = [{"id": number, "name": name} for name, number in numbers.items()]
    out.write(f'{{"info": {json.dumps(info)}, "licenses": [],\n"categories": {json.dumps(categories)},\n'.encode())
    with tempfile.TemporaryFile() as annotations:  # They come after all the images.
        out.write(b'"images": [')
        annotation_id = 0
        for image_id, row in enumerate(still_pictures(rows, left_out), 1):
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


def classes_of(corrected: CorrectedResults) -> list[str]:
    marked = {mark.object for mark in corrected.marks() if mark.shows}
    return sorted(corrected.chosen or {*corrected.objects, *marked})


def still_pictures(rows: Iterable[Row], left_out: Counter[str]) -> Iterator[Row]:
    """The rows whose boxes are all in the picture that another program sees on opening the file."""
    for row in rows:
        if row.error:
            left_out["unreadable"] += 1
        elif is_video(row.photo):
            left_out["video"] += 1
        elif any(detection.moment or (detection.page or 1) > 1 for detection in row.detections):
            left_out["a find on a later page or frame"] += 1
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
