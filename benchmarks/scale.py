"""How training, detection and false alarms grow with the model. For docs/performance.md.

    python benchmarks/scale.py WORK_FOLDER [--objects 3 40 300 5000] [--copies 3]

The first 40 objects are the DVD covers of ../shared/photos/covers; the rest are made from photos of other sets.
The photos searched are those of `covers` and `unrelated`, from which no made object takes anything.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import SHARED_PHOTOS, Measured, measure, odd

from odd_core.formats.coco import parse_coco

COVERS = SHARED_PHOTOS / "covers"
UNRELATED = SHARED_PHOTOS / "unrelated" / "photos"


def measure_model(objects: list[Path], photos: Path, work: Path) -> dict[str, str]:
    references, model, results = work / "references", work / "model.odd", work / "results"
    references.mkdir()
    for source in objects:
        (references / source.name).symlink_to(source)
    training = odd("train", references, "--model", model)
    start_up = odd("detect", min(UNRELATED.iterdir()), "--model", model, "--out", work / "one")
    detection = odd("detect", photos, "--model", model, "--out", results)
    rows = [json.loads(line) for line in odd("export", results, "--format", "jsonl").stdout.splitlines()]
    return {
        "Objects": f"{len(objects):,}",
        "Train, s": f"{training.seconds:.1f}",
        "Train, core-s": f"{training.core_seconds:.1f}",
        "Train, peak MB": f"{training.peak_mb:,.0f}",
        "Model, MB": f"{model.stat().st_size / 2**20:.1f}",
        **accuracy(rows, {source.stem for source in objects}),
        **costs(detection, start_up, len(rows)),
        "Bytes read a photo": f"{size_of(photos) / len(rows):,.0f}",
        "Bytes of rows a photo": f"{size_of(results / 'segments') / len(rows):,.0f}",
        "Bytes of a thumbnail": f"{mean_size(results / 'odd-thumbnails'):,.0f}",
    }


def accuracy(rows: list[dict], enrolled: set[str]) -> dict[str, str]:
    found = {Path(row["photo"]).name: [detection["object"] for detection in row["detections"]] for row in rows}
    truth = parse_coco((COVERS / "truth.json").read_bytes(), "covers")
    wanted = {
        (photo.name, label.object)
        for photo in truth.photos
        for label in photo.annotations
        if label.object in enrolled and not label.crowd
    }
    allowed = {(photo.name, label.object) for photo in truth.photos for label in photo.annotations}
    wrong = sum((photo.name, name) not in allowed for photo in truth.photos for name in found[photo.name])
    unrelated = [len(found[photo.name]) for photo in UNRELATED.iterdir()]
    return {
        "Recall on covers": f"{sum(name in found[photo] for photo, name in wanted) / len(wanted):.3f}",
        "False alarms a photo, covers": f"{wrong / len(truth.photos):.3f}",
        "False alarms a photo, unrelated": f"{sum(unrelated) / len(unrelated):.3f}",
    }


def costs(detection: Measured, start_up: Measured, photos: int) -> dict[str, str]:
    """A run on one photo stands for the start-up."""
    return {
        "Detect, photos/s with start-up": f"{photos / detection.seconds:.1f}",
        "Start-up, s": f"{start_up.seconds:.1f}",
        "Core-ms a photo after start-up": f"{1000 * (detection.core_seconds - start_up.core_seconds) / photos:.1f}",
        "Detect, peak MB": f"{detection.peak_mb:,.0f}",
    }


def compile_kernels(work: Path) -> None:
    odd("train", COVERS / "references", "--model", work / "model.odd")
    odd("detect", min((COVERS / "photos").iterdir()), "--model", work / "model.odd", "--out", work / "results")


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def mean_size(folder: Path) -> float:
    return size_of(folder) / max(1, len(list(folder.rglob("*.jpg"))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="keeps the made references between runs")
    parser.add_argument("--objects", type=int, nargs="+", default=[3, 40, 300, 5000])
    parser.add_argument("--copies", type=int, default=3, help="how many times each photo is searched")
    arguments = parser.parse_args()
    if not COVERS.is_dir():
        sys.exit(f"{COVERS} is absent")

    # In a process of its own: a child's peak memory starts from its parent's.
    made = arguments.work.resolve() / "made"
    measure(sys.executable, Path(__file__).with_name("scale_references.py"), made, max(arguments.objects))
    objects = [*sorted((COVERS / "references").iterdir()), *sorted(made.iterdir())]
    columns = []
    with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
        photos = Path(scratch, "photos")
        for copy in range(arguments.copies):
            for source in [*(COVERS / "photos").iterdir(), *UNRELATED.iterdir()]:
                (photos / str(copy)).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, photos / str(copy) / source.name)
        compile_kernels(Path(scratch))
        for count in arguments.objects:
            columns.append(measure_model(objects[:count], photos, Path(tempfile.mkdtemp(dir=scratch))))
            print(columns[-1], file=sys.stderr)
    for number, name in enumerate(columns[0]):
        print("|", " | ".join([name, *(column[name] for column in columns)]), "|")
        if number == 0:
            print("|---" + "|--:" * len(columns) + "|")


if __name__ == "__main__":
    main()
