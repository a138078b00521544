"""Makes a large collection of varied crops and collages of real photos, with planted matches.

    python benchmarks/collages.py FOLDER COUNT

Photo n is the same whatever the count, and lies in FOLDER/<n // 2000>/. The first 2,000 hold all the phone photos, so
that recall can be compared between sizes. FOLDER/planted.json lists, by kind, each query and the photos that show it:

- `phone`: a DVD cover as scanned, and real phone photos of it, shrunk and pasted among other things.
- `popular`: one more cover, pasted small and at an angle into every 50th photo.
- `copy`: a photo, and a cropped, resized, recoloured and recompressed copy of it.
"""

import json
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from measuring import SHARED_PHOTOS

SOURCES = ("buildings", "drinks", "logos", "shelves", "tabletop", "toys", "ukbench", "unrelated")
COVERS = SHARED_PHOTOS / "covers"
PART = 2000
PHONE_EVERY = 10
POPULAR_EVERY, POPULAR_AT = 50, 5
COPY_EVERY, COPY_AT = 50, 27


def make_collection(folder: Path, count: int, sets: tuple[str, ...] = SOURCES) -> dict[str, dict[str, list[str]]]:
    """Write the photos that are missing, cut from the photos of `sets`, and return what was planted."""
    popular, phone_photos = _covers()
    planted: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for number in range(count):
        path, pasted = photo_path(folder, number), None
        if number % PHONE_EVERY == 0 and number // PHONE_EVERY < len(phone_photos):
            cover, photo = phone_photos[number // PHONE_EVERY]
            planted["phone"][str(cover)].append(str(path))
            pasted = photo, (0.6, 1.0)
        elif number % POPULAR_EVERY == POPULAR_AT:
            planted["popular"][str(popular)].append(str(path))
            pasted = popular, (0.3, 0.6)
        elif number % COPY_EVERY == COPY_AT:
            planted["copy"][str(photo_path(folder, number - 1))].append(str(path))
        if not path.exists():
            rng = np.random.default_rng(number)
            if number % COPY_EVERY == COPY_AT:
                picture = _edited(cv2.imread(str(photo_path(folder, number - 1))), rng)
            else:
                picture = _collage(sets, rng)
            if pasted:
                _paste(picture, cv2.imread(str(pasted[0])), rng.uniform(*pasted[1]), rng)
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 90))])
    (folder / "planted.json").write_text(json.dumps(planted, indent=1))
    return planted


def photo_path(folder: Path, number: int) -> Path:
    return folder.resolve() / str(number // PART) / f"{number:06}.jpg"


def _covers() -> tuple[Path, list[tuple[Path, Path]]]:
    """The popular cover, and (cover, phone photo) pairs of the others."""
    truth = json.loads((COVERS / "truth.json").read_text())
    scans = {kind["id"]: next((COVERS / "references" / kind["name"]).iterdir()) for kind in truth["categories"]}
    photos = {image["id"]: COVERS / "photos" / image["file_name"] for image in truth["images"]}
    pairs = [(scans[a["category_id"]], photos[a["image_id"]]) for a in truth["annotations"] if not a.get("iscrowd")]
    popular = min(scans.values())
    return popular, [(scan, photo) for scan, photo in pairs if scan != popular]


@cache
def _sources(sets: tuple[str, ...]) -> list[np.ndarray]:
    paths = [path for name in sets for path in sorted((SHARED_PHOTOS / name / "photos").iterdir())]
    return [photo for photo in map(cv2.imread, map(str, paths)) if photo is not None and min(photo.shape[:2]) >= 300]


def _collage(sets: tuple[str, ...], rng: np.random.Generator) -> np.ndarray:
    """One crop, or up to six side by side."""
    picture = np.empty((480, 640, 3) if rng.random() < 0.75 else (640, 480, 3), np.uint8)
    tiles = [picture]
    for _ in range(rng.integers(6)):
        tile = tiles.pop(0)
        axis = int(tile.shape[1] > tile.shape[0])
        tiles += np.split(tile, [round(tile.shape[axis] * rng.uniform(0.35, 0.65))], axis)
    for tile in tiles:
        tile[:] = _crop(_sources(sets), *tile.shape[1::-1], rng)
    return picture


def _crop(photos: list[np.ndarray], width: int, height: int, rng: np.random.Generator) -> np.ndarray:
    """A part of a real photo: turned, stretched, perhaps mirrored, and with other colours."""
    photo = photos[rng.integers(len(photos))]
    size = np.array(photo.shape[1::-1])
    step = min(rng.uniform(0.35, 0.8) * (size / (width, height)).min(), 1.6)
    angle = rng.normal(0, 0.25) + np.pi / 2 * rng.choice(4, p=[0.7, 0.1, 0.1, 0.1])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = step * turn * rng.uniform(0.8, 1.25, 2) * (rng.choice([-1, 1]), 1)
    photo_from_crop = np.column_stack([linear, rng.uniform(0.25, 0.75, 2) * size - linear @ (width / 2, height / 2)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(photo, photo_from_crop, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)
    return cv2.transform(crop, np.eye(3) + rng.normal(0, 0.08, (3, 3)))


def _paste(picture: np.ndarray, photo: np.ndarray, share: float, rng: np.random.Generator) -> None:
    """Draw a photo in perspective, taking up `share` of the picture's height or width, whichever it fills first."""
    size = np.array(picture.shape[1::-1])
    scale = share * (size / photo.shape[1::-1]).min()
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    extent = np.array(photo.shape[1::-1])
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]] * extent)
    moved = corners + rng.random(2) * (size - extent) + rng.normal(0, 0.05, (4, 2)) * extent
    homography = cv2.getPerspectiveTransform(corners, np.float32(moved))
    cv2.warpPerspective(photo, homography, size.tolist(), dst=picture, borderMode=cv2.BORDER_TRANSPARENT)


def _edited(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top, left, bottom, right = (rng.uniform(0, 0.1, 4) * np.tile(photo.shape[:2], 2)).astype(int) + 1
    scale = rng.uniform(0.5, 1)
    smaller = cv2.resize(photo[top:-bottom, left:-right], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(smaller, alpha=rng.uniform(0.8, 1.2), beta=rng.uniform(0, 20))


if __name__ == "__main__":
    make_collection(Path(sys.argv[1]), int(sys.argv[2]))
