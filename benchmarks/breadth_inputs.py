"""Makes the inputs of breadth.py, seeded. Pictures that are there already are kept.

python benchmarks/breadth_inputs.py objects|solids|photos|copies|seconds|rows|marks WORK SIZE
"""

import random
import shutil
import sys
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from collages import make_collection, photo_path
from measuring import SHARED_PHOTOS, odd
from PIL import Image, ImageOps
from scale_references import make_references

from odd_core.detection.catalogue import Catalogue
from odd_core.detection.types import Detection, DetectSettings
from odd_core.io import files
from odd_core.io.run_ids import new_run_id
from odd_core.storage.ledger.headers import LedgerRow, RowHeader
from odd_core.storage.ledger.runs import Run, Runs
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.results import KIND, Results, thumbnails
from odd_core.storage.results.corrected import CorrectedResults

FRAME_SIZE, FRAME_RATE, SHOT_SECONDS = (640, 360), 24, 2
SHARE_WITH_FINDS = 0.3
LABELLED_EVERY = 10
SEGMENT_ROWS = 10_000


def objects(work: Path, folder: Path, count: int) -> None:
    make_references(folder / "references", count)


def solids(work: Path, folder: Path, count: int) -> None:
    """Real references of plain objects. Beyond those that there are, they come again as mirror images."""
    real = sorted((SHARED_PHOTOS / "hard" / "clutter" / "references").iterdir())
    for number, source in enumerate(islice(cycle(real), count)):
        (own := folder / "references" / str(number)).mkdir(parents=True, exist_ok=True)
        for path in source.iterdir():
            image = Image.open(path)
            (image if number < len(real) else ImageOps.mirror(image)).save(own / path.name, quality=95)


def copies(work: Path, folder: Path, count: int) -> None:
    """One photo in many sizes and qualities, every other one a little cropped."""
    (folder / "photos").mkdir(exist_ok=True)
    photo = Image.open(_collages(work, 2)[1])
    for number in range(count):
        if not (path := folder / "photos" / f"{number}.jpg").exists():
            rng = random.Random(number)
            cropped = ImageOps.crop(photo, tuple(number % 2 * rng.randrange(20) for _ in range(4)))
            ImageOps.scale(cropped, rng.uniform(0.5, 1)).save(path, quality=rng.randrange(60, 95))


def marks(work: Path, folder: Path, count: int) -> None:
    """Results of real photos, in which the first finds are confirmed."""
    shutil.rmtree(folder / "results", ignore_errors=True)
    photos = sorted((SHARED_PHOTOS / "covers" / "photos").iterdir())[: 2 * count]
    odd("detect", *photos, "--model", work / "model.odd", "--out", folder / "results")
    corrected = CorrectedResults.open(f"{folder}/results")
    finds = [(row, find) for row in corrected.rows() for find in row.detections][:count]
    corrected.add([corrected.new_mark(row, find.object, True, find) for row, find in finds])


def photos(work: Path, folder: Path, count: int) -> None:
    (folder / "photos").mkdir(exist_ok=True)
    for source in _collages(work, count):
        if not (link := folder / "photos" / source.name).exists():
            link.hardlink_to(source)


def seconds(work: Path, folder: Path, count: int) -> None:
    """A clip whose shots each pan across a collage."""
    if (folder / "clip.mp4").exists():
        return
    writer = cv2.VideoWriter(str(folder / "unfinished.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), FRAME_RATE, FRAME_SIZE)
    (width, height), frames = FRAME_SIZE, FRAME_RATE * SHOT_SECONDS
    for source in _collages(work, count // SHOT_SECONDS):
        wall = cv2.resize(cv2.imread(str(source)), (width + frames, height + 2 * frames))
        for step in range(frames):
            writer.write(np.ascontiguousarray(wall[2 * step : 2 * step + height, step : step + width]))
    writer.release()
    (folder / "unfinished.mp4").replace(folder / "clip.mp4")


def rows(work: Path, folder: Path, count: int) -> None:
    """Tiny photos, results that the model might have given for them, and labels that agree with most of those."""
    shutil.rmtree(folder / "results", ignore_errors=True)
    model, results = Catalogue.load(f"{work}/model.odd"), Results(f"{folder}/results")
    runs = Runs(results.folder, KIND)
    results.record_objects(model.id, model.objects)
    run = runs.begin(Run(new_run_id(), model.id, DetectSettings().versioned_method, 1))
    photo = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    rng, labels = random.Random(0), ["photo,object"]

    def detection() -> Detection:
        reference = rng.choice(model.references)
        x, y, width, height = (rng.uniform(100, 1500) for _ in range(4))
        outline = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
        return Detection(reference.object, (x, y, width, height), rng.uniform(0.4, 1), outline, reference.name)

    def record(number: int) -> LedgerRow:
        path = f"{number // 1000:04}/IMG_{number:07}.jpg"
        header = RowHeader(f"{folder}/photos", path, run.id, run.time, model=model.id, settings=run.settings, effort=1)
        if not files.exists(header.photo):
            files.write(header.photo, photo, durable=False)
        info = files.stat(header.photo)
        assert info
        detections = [detection(), detection()] if rng.random() < SHARE_WITH_FINDS else []
        if number % LABELLED_EVERY == 0:
            shown = [found.object for found in detections if rng.random() < found.score]
            labels.extend(f"{path},{name}" for name in shown or [""])
        header = header._replace(size=info.size, version=info.version, content_hash=rng.randbytes(32).hex())
        if detections:
            files.write_new(
                thumbnails.thumbnail_path(results.folder, thumbnails.photo_thumbnail(header.content_hash)), photo
            )
        return LedgerRow(header, {"width": 4032, "height": 3024, "detections": list(map(vars, detections))})

    for start in range(0, count, SEGMENT_ROWS):
        results.ledger.append([record(number) for number in range(start, min(count, start + SEGMENT_ROWS))])
    runs.finish(run, RunSummary())
    (folder / "labels.csv").write_text("\n".join(labels))


def _collages(work: Path, count: int) -> list[Path]:
    make_collection(work / "collages", count)
    return [photo_path(work / "collages", number) for number in range(count)]


if __name__ == "__main__":
    unit, work, size = sys.argv[1], Path(sys.argv[2]).resolve(), int(sys.argv[3])
    (folder := work / f"{size}-{unit}").mkdir(parents=True, exist_ok=True)
    {make.__name__: make for make in (objects, solids, photos, copies, seconds, rows, marks)}[unit](work, folder, size)
