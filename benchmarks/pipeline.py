"""How `odd detect` copes with more workers, many photos and huge ones.

python benchmarks/pipeline.py [workers] [memory] [large]
"""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import SHARED_PHOTOS, Measured, measure, odd

PHOTOS = sorted(SHARED_PHOTOS.glob("*/photos/*.jpg"))
SIZE_50_MP = 8192, 6144


def show(what: str, run: Measured) -> None:
    print(f"{what:24}{run.seconds:7.1f} s{run.core_seconds:7.1f} core s{run.peak_mb:6.0f} MB", flush=True)


def detect(work: Path, photos: Path, *options: object) -> Measured:
    shutil.rmtree(work / "out", ignore_errors=True)
    return odd("detect", photos, "--model", work / "covers.odd", "--out", work / "out", *options)


def collection(work: Path, size: int) -> Path:
    """A folder of links to the shared photos, repeated as often as needed."""
    folder = work / str(size)
    if not folder.exists():
        folder.mkdir()
        for number, photo in zip(range(size), itertools.cycle(PHOTOS)):
            (folder / f"{number}.jpg").symlink_to(photo)
    return folder


def workers(work: Path) -> None:
    for count in (1, 2):
        show(f"4,000 photos, {count} workers", detect(work, collection(work, 4000), "--workers", count))


def memory(work: Path) -> None:
    for size in (1000, 10_000):
        show(f"{size:,} photos", detect(work, collection(work, size)))


def large(work: Path) -> None:
    kinds = {"jpg": {}, "progressive.jpg": {"progressive": True}, "png": {"compress_level": 1}, "tif": {}}
    for kind, options in kinds.items():
        (folder := work / kind).mkdir()
        # In a process of its own, since a child's peak memory starts from its parent's.
        save = f"Image.open(sys.argv[1]).resize({SIZE_50_MP}).save(sys.argv[2], **{options})"
        measure(sys.executable, "-c", f"import sys; from PIL import Image; {save}", PHOTOS[0], folder / f"0.{kind}")
        for number in range(1, 8):
            (folder / f"{number}.{kind}").symlink_to(folder / f"0.{kind}")
        show(f"8 x 50 MP {kind}", detect(work, folder))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (workers, memory, large)}
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary).resolve()
        odd("train", SHARED_PHOTOS / "covers/references", "--model", work / "covers.odd")
        detect(work, PHOTOS[0])  # compiles the kernels
        for name in sys.argv[1:] or parts:
            parts[name](work)
