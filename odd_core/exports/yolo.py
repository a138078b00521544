"""A YOLO data set, laid out as ultralytics reads it.

Its images are copies, never links: ultralytics saves again, in place, each JPEG that has data after its EOI marker, and
that would cost a motion photo its video.
"""

import hashlib
import io
import json
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from odd_core.detection.types import Detection
from odd_core.errors import OddError
from odd_core.exports.datasets import classes_of, still_pictures
from odd_core.exports.tables import write_spreadsheet
from odd_core.formats.areas import relative_area
from odd_core.io import access, files
from odd_core.io.filesystem import MissingFileError
from odd_core.io.parallel import parallel_map
from odd_core.storage.results import Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import is_placed

MIN_SIDE = 10  # ultralytics takes a smaller image for corrupt
_JPEG, _PNG = b"\xff\xd8\xff", b"\x89PNG"
_JPEG_QUALITY = 95
_PHOTOS_AT_ONCE = 4


def write_yolo(rows: Iterable[Row], corrected: CorrectedResults, folder: str) -> tuple[Counter[str], Counter[str]]:
    """Write a data set into an empty folder.

    Returns:
        How many rows it cannot hold, and how many label files have no image, each by cause.
    """
    with suppress(MissingFileError):
        if next(files.walk(folder), None):
            raise OddError(f"{folder}: not empty, and labels left in it would pass for new ones; give a new folder")
    classes = classes_of(corrected)
    dataset = _Dataset(folder, classes)
    with files.create(files.join(folder, "photos.csv")) as out:
        write_spreadsheet(["label", "photo"], dataset.write(rows), out)
    files.write(files.join(folder, "classes.txt"), "".join(f"{' '.join(n.splitlines())}\n" for n in classes).encode())
    names = json.dumps(classes, ensure_ascii=False)  # A JSON list is YAML too.
    files.write(files.join(folder, "data.yaml"), f"train: images\nval: images\nnames: {names}\n".encode())
    return dataset.left_out, dataset.without_image


class _Dataset:
    def __init__(self, folder: str, classes: list[str]) -> None:
        self._folder, self._numbers = folder, {name: number for number, name in enumerate(classes)}
        self._limits = access.AccessLimits(folder)
        self._taken: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()
        self.without_image: Counter[str] = Counter()

    def write(self, rows: Iterable[Row]) -> Iterator[list[object]]:
        """Write each photo's labels and image, and yield the label file's name and the photo."""
        named = ((row, self._unique(_stem(row.path))) for row in self._trainable(rows))
        for label, row, cause in parallel_map(self._write_photo, named, _PHOTOS_AT_ONCE):
            if cause:
                self.without_image[cause] += 1
            yield [label, files.printable(row.photo)]

    def _trainable(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in still_pictures(rows, self.left_out):
            if not all(map(is_placed, row.detections)):  # Its labels would teach that the object is background.
                self.left_out["marked, with no box"] += 1
            elif min(row.width or 0, row.height or 0) < MIN_SIDE:
                self.left_out[f"under {MIN_SIDE} pixels"] += 1
            else:
                yield row

    def _unique(self, stem: str) -> str:
        """Number the second of a.jpg and a.png, or of two folders' a.jpg, also where the disk ignores case."""
        key = stem.casefold()
        self._taken[key] += 1
        return stem if self._taken[key] == 1 else self._unique(f"{stem}~{self._taken[key]}")

    def _write_photo(self, named: tuple[Row, str]) -> tuple[str, Row, str | None]:
        """Return the label file's name, the row, and why it has no image."""
        row, stem = named
        label = f"labels/{stem}.txt"
        lines = (f"{self._numbers[found.object]} {_box(found, row)}\n" for found in row.detections)
        files.write_new(files.join(self._folder, label), "".join(lines).encode())
        return label, row, self._copy(row, stem)

    def _copy(self, row: Row, stem: str) -> str | None:
        """Write a photo's image, or return why there is none."""
        if row.missing:
            return "is gone or excluded"
        try:
            data = files.read(row.photo)
            if hashlib.sha256(data).hexdigest() != row.content_hash:
                return "has changed since it was examined"
            suffix, data = _as_trainers_read_it(data, row)
        except OddError:
            return "cannot be read"
        path, readers = files.join(self._folder, "images", stem + suffix), self._limits.readers([row.photo])
        if readers.everyone:
            files.write_new(path, data)
        else:
            access.write(path, data, readers, durable=False)
        return None


def _stem(path: str) -> str:
    """A trainer finds labels by replacing the last `/images/` in an image's path, and passes over hidden files."""
    *folders, name = posixpath.splitext(files.printable(path))[0].split("/")
    steps = [*(f"{folder}_" if folder.casefold() == "images" else folder for folder in folders), name]
    return "/".join(f"_{step}" if step.startswith(".") else step for step in steps)


def _as_trainers_read_it(data: bytes, row: Row) -> tuple[str, bytes]:
    """A suffix and the contents. Trainers skip most other kinds of file, and turn only JPEGs upright."""
    if data.startswith(_JPEG):
        return ".jpg", data
    if data.startswith(_PNG) and row.orientation == 1:
        return ".png", data

    from PIL import Image

    from odd_core.imaging.decode import decode

    upright = io.BytesIO()
    Image.fromarray(decode(data, max(row.width or 1, row.height or 1)).rgb).save(upright, "JPEG", quality=_JPEG_QUALITY)
    return ".jpg", upright.getvalue()


def _box(detection: Detection, row: Row) -> str:
    return " ".join(f"{value:.6f}" for value in relative_area(detection.box, (row.width or 1, row.height or 1)))
