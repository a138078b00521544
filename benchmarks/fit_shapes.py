"""Fit the weights in odd_core/detection/shapes/scoring.py, print them, and show how far they travel.

    python benchmarks/fit_shapes.py

Real and made-up logos are sought by shape alone: in their own photos, in each other's, and in photos, pages, posters
and screenshots of nothing. The last tables score each logo with weights fitted without it, and without its set.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import emblems
import numpy as np
from labelled_sets import BUDGET, Photo, model_of, photos_of
from logistic_product import LogisticProduct
from measuring import SHARED_PHOTOS
from nuisances import nuisances
from scipy.optimize import minimize

from odd_core.detection.detector import Detector
from odd_core.detection.shapes.scoring import WEIGHTS
from odd_core.detection.shapes.search import find_by_shape
from odd_core.detection.trace import Hypothesis
from odd_core.detection.types import DEFAULT_MIN_SCORE
from odd_core.enrolment import train_model
from odd_core.imaging.decode import Picture
from odd_core.imaging.sources import read_picture

REAL, MADE_UP, NOTHING = ("hard/sports", "logos"), "made-up", "nothing"
ROUNDS, FOLDS = 3, 10
RIDGE = 0.5  # on weights scaled by their term's deviation
MISLABELLED, MISPLACED = 0.005, 0.05  # the chance that a wrong candidate is a copy, and that a right one is not
WRONG_SHARE, MADE_UP_SHARE = 2.5, 0.3  # Collections hold more photos of nothing than the sets do.
SCORE = LogisticProduct(WEIGHTS)


class Row(NamedTuple):
    evidence: np.ndarray
    right: bool
    tag: str  # the photo and the object
    object: str
    logos: str  # the set of the object
    photos: str  # the set of the photo


@dataclass(frozen=True)
class Table:
    """Rows, column by column."""

    evidence: np.ndarray
    right: np.ndarray
    tags: np.ndarray
    objects: np.ndarray
    logos: np.ndarray
    photos: np.ndarray


def labelled_photos(inks: dict[str, np.ndarray]) -> Iterator[tuple[str, Photo, Picture]]:
    yield from ((name, photo, photo.read()) for name in REAL for photo in photos_of(name) if name in str(photo.path))
    for path in sorted((SHARED_PHOTOS / "unrelated/photos").iterdir()):
        yield NOTHING, Photo(path), Photo(path).read()
    for number, rgb in enumerate(chain(dict(nuisances(45)).values(), emblems.headlines(20))):
        yield NOTHING, Photo(Path(f"{NOTHING}-{number}")), read_picture(rgb, BUDGET.largest_side)
    for number, (rgb, boxes) in enumerate(chain(emblems.photos(inks, 80), emblems.screens(inks, 20))):
        photo = Photo(Path(f"{MADE_UP}-{number}"), frozenset(boxes), boxes=tuple(boxes.items()))
        yield MADE_UP, photo, read_picture(rgb, BUDGET.largest_side)


def verdict(photo: Photo, name: str, hypothesis: Hypothesis, zoom: float) -> bool | None:
    """None where the labels cannot say: a photo may show more copies than have a box."""
    if name not in photo.shows:
        return None if name in photo.either else False
    x, y = zoom * hypothesis.outline.mean(axis=0)
    boxes = [box for shown, box in photo.boxes if shown == name]
    inside = (left < x < left + width and top < y < top + height for left, top, width, height in boxes)
    return True if not boxes or any(inside) else None


def search() -> tuple[list[Row], dict[str, int]]:
    """Also returns how many tags each set of logos should give."""
    inks = emblems.emblems()
    models = {name: model_of(name) for name in REAL}
    models[MADE_UP] = train_model({name: emblems.as_reference(ink) for name, ink in inks.items()})
    rows, wanted = [], dict.fromkeys([*models, NOTHING], 0)
    for photos, photo, picture in labelled_photos(inks):
        wanted[photos] += len(photo.shows)
        scene = Detector(models[MADE_UP]).describe(picture)
        for logos, model in models.items():
            if logos == MADE_UP and photos in REAL:
                continue  # They hold stars and letters that have no label.
            for each in find_by_shape(model, scene, BUDGET, []):
                name = model.objects[each.object].id
                if (right := verdict(photo, name, each, picture.width / scene.size[0])) is not None:
                    rows.append(Row(np.array(each.evidence), right, f"{photo.path} {name}", name, logos, photos))
    return rows, wanted


def fit(table: Table, used: np.ndarray) -> np.ndarray:
    """Which candidate is best depends on the weights, so choosing and fitting take turns."""
    shares = np.where(table.right, 1, WRONG_SHARE) * np.where(table.photos == MADE_UP, MADE_UP_SHARE, 1)
    noise = np.where(table.right, MISPLACED, MISLABELLED)
    penalties = RIDGE * table.evidence.var(axis=0)

    def loss(weights: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = SCORE.loss(table.evidence[rows], weights, table.right[rows], shares[rows], noise[rows])
        return cost + penalties @ weights**2 / 2, gradient + penalties * weights

    weights = np.concatenate(WEIGHTS)
    for _ in range(ROUNDS):
        best = SCORE.best_rows(table.evidence, weights, table.tags)
        weights = minimize(loss, weights, best[used[best]], jac=True).x
    return weights.round(2)


def held_out(table: Table, folds: np.ndarray) -> np.ndarray:
    """Each row's score, with weights fitted on the other folds."""
    scores = np.empty(len(folds))
    for fold in np.unique(folds):
        scores[folds == fold] = SCORE.scores(table.evidence[folds == fold], fit(table, folds != fold))
    return scores


def report(title: str, table: Table, wanted: Mapping[str, int], scores: np.ndarray) -> None:
    print(f"\n{title}:")
    for logos in (*REAL, MADE_UP):
        found = (scores >= DEFAULT_MIN_SCORE) & (table.logos == logos)
        wrong = (f"{len(set(table.tags[found & ~table.right & (table.photos == name)]))} in {name}" for name in wanted)
        print(f"{logos:12} {len(set(table.tags[found & table.right]))} of {wanted[logos]}; wrongly {', '.join(wrong)}")


def main(rows: Sequence[Row], wanted: Mapping[str, int]) -> None:
    table = Table(*map(np.array, zip(*rows, strict=True)))
    weights = fit(table, np.ones(len(rows), bool))
    SCORE.print_weights(weights)
    report("Fitted on all", table, wanted, SCORE.scores(table.evidence, weights))
    folds = np.unique(table.objects, return_inverse=True)[1] % FOLDS
    report("Each logo left out", table, wanted, held_out(table, folds))
    report("Each set left out", table, wanted, held_out(table, table.logos))


if __name__ == "__main__":
    main(*search())
