"""Time `odd detect` beside the OpenCV peer on JPEGs straight from cameras and phones.

python benchmarks/camera.py

Each camera file is first brought to 12 MP if it is far from that. As in the yardstick, odd's time is its whole
process, and the peer's leaves out its start-up and training.
"""

import json
import math
import sys
import tempfile
from pathlib import Path

from measuring import SHARED_PHOTOS, measure, odd
from PIL import Image

PHOTOS = 300
PIXELS = 4032 * 3024


def at_12_megapixels(source: Path, work: Path) -> Path:
    with Image.open(source) as image:
        zoom = math.sqrt(PIXELS / (image.width * image.height))
        if abs(zoom - 1) < 0.1:
            return source
        resized = image.resize((round(image.width * zoom), round(image.height * zoom)))
        resized.save(work / source.name, quality=92, exif=image.getexif())
    return work / source.name


def main(work: Path) -> None:
    references, photos, model = SHARED_PHOTOS / "covers/references", work / "photos", work / "model.odd"
    sources = [at_12_megapixels(path, work) for path in sorted(SHARED_PHOTOS.glob("files/camera/*.jpg"))]
    photos.mkdir()
    for number in range(PHOTOS):
        # Each has bytes of its own, since odd examines links to one file, and equal files, once.
        (photos / f"{number}.jpg").write_bytes(sources[number % len(sources)].read_bytes() + b"%d" % number)
    odd("train", references, "--model", model)
    odd("detect", sources[0], "--model", model, "--out", work / "compiling")

    ours = odd("detect", photos, "--model", model, "--out", work / "results").seconds
    peer = measure(sys.executable, SHARED_PHOTOS.parent / "yardstick/opencv_peer.py", references, work / "rows", photos)
    theirs = json.loads(peer.stdout)["detect_s"]
    print(f"{PHOTOS} photos: odd {ours:.1f} s, the peer {theirs:.1f} s, ratio {theirs / ours:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
