"""The files that each recipe of the manual starts from, made of the demo's pictures."""

import io
from functools import cache

import numpy as np
from PIL import Image

from odd_pipelines.demo.collection import COFFEE, LOGO, OATS, PHOTOS, POSTER, TEA, pictures
from tests.clips import FPS, write_clip

STORES = {"harbour": ["shelf-1.jpg", "shelf-3.jpg"], "market": ["shelf-2.jpg"], "station": ["shelf-4.jpg"]}
SHELVED = OATS, COFFEE, TEA
FILMED, SECONDS_A_SHOT = ["wall-2.jpg", "wall-3.jpg", "table-2.jpg"], 2


def find(folder):
    _reference(LOGO, folder / "logo.png")
    _photos(PHOTOS, folder / "Pictures")


def brands(folder):
    for name in LOGO, POSTER, COFFEE:
        _reference(name, folder / "brands" / f"{name}.png")
    _photos(["table-1.jpg", "table-4.jpg", "wall-1.jpg", "wall-2.jpg"], folder / "campaign")
    shots = [np.asarray(_open(name).resize((800, 600))) for name in FILMED]
    frames = [shot[40:560, 4 * step : 4 * step + 720] for shot in shots for step in range(SECONDS_A_SHOT * FPS)]
    write_clip(folder / "campaign" / "spot.mp4", frames)


def shelves(folder):
    for name in SHELVED:
        _reference(name, folder / "products" / name / "front.png")
    labels = ["photo,object"]
    for store, names in STORES.items():
        _photos(names, folder / "visits" / store)
        labels += [f"{store}/{name},{shown}" for name in names for shown in PHOTOS[name][1] or [""]]
    (folder / "labels.csv").write_text("\n".join(labels))


def library(folder):
    _reference(POSTER, folder / "things" / POSTER / "front.png")
    (folder / "things" / POSTER / "object.toml").write_text('name = "Jazz night"\ntags = ["Music|Live"]\n')
    albums, backup, sent = (folder / "Pictures" / name for name in ("albums", "backup", "sent"))
    _photos(["table-2.jpg", "table-4.jpg", "wall-1.jpg", "wall-3.jpg"], albums)
    _photos(["wall-1.jpg"], backup)
    sent.mkdir()
    _open("wall-1.jpg").crop((150, 0, 1050, 900)).resize((600, 600)).save(sent / "square.jpg")
    _open("table-2.jpg").convert("L").resize((800, 600)).save(sent / "grey.jpg")


INPUTS = {make.__name__: make for make in (find, brands, shelves, library)}


@cache
def _demo():
    return dict(pictures())


def _open(photo):
    return Image.open(io.BytesIO(_demo()[f"photos/{photo}"]))


def _reference(name, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_demo()[f"references/{name}/front.png"])


def _photos(names, folder):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).write_bytes(_demo()[f"photos/{name}"])
