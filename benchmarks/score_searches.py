"""The searches that the score is fitted on, and the candidates that they give."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from composites import families
from labelled_sets import BUDGET, SETS, Photo, photos_of, references_of
from measuring import SHARED_PHOTOS
from nuisances import nuisances

from odd_core.detection.detector import Detector
from odd_core.detection.learning.lessons import with_negative
from odd_core.detection.model import Model
from odd_core.detection.references import DescribedReference, describe_reference
from odd_core.detection.trace import Hypothesis
from odd_core.detection.training import train
from odd_core.detection.types import Reference
from odd_core.geometry.boxes import iou
from odd_core.imaging.decode import Picture, from_array

CARTONS, SPORTS, MADE_UP = "hard/cartons", "hard/sports", "made up"
FITTED = (*SETS, CARTONS, SPORTS, MADE_UP)
# Other lettering tempts a logo far more than the unrelated photos do, and these sets show none of their brands.
LOGOS, LETTERED = ("logos", SPORTS), ("buildings", "covers", "shelves", "tabletop", "toys", CARTONS)
ALL, HALF, ALONE, ONE_REFERENCE, SEVERAL, GREY = "all", "half", "alone", "one reference", "several", "grey"
LETTERING, CROPPED = "lettering", "cropped"
MOST_ALONE = 8  # objects of a set that get a model of their own
FAMILIES, NUISANCES = 60, 12
CROPPED_MODELS = 5


@dataclass(frozen=True)
class Search:
    """One model on one photo."""

    set: str
    condition: str
    photo: Photo
    objects: tuple[str, ...]  # of the model
    candidates: list[Hypothesis]  # those that were inspected
    verdicts: list[bool | None]  # None where the labels cannot tell

    @property
    def wanted(self) -> frozenset[str]:
        return self.photo.shows.intersection(self.objects)


def searches_of(name: str) -> list[Search]:
    cv2.setNumThreads(1)
    return list(_made_up() if name == MADE_UP else _labelled(name))


def _labelled(name: str) -> Iterator[Search]:
    models = list(_models(name))
    pictures = ((photo, photo.read()) for photo in photos_of(name))
    made = ((Photo(Path(file)), from_array(rgb, BUDGET.largest_side)) for file, rgb in nuisances(NUISANCES, len(name)))
    for number, (photo, picture) in enumerate(pair for source in (pictures, made) for pair in source):
        sparing = {ONE_REFERENCE, SEVERAL} if number % 2 else set()
        yield from _search(name, photo, picture, [pair for pair in models if pair[0] not in sparing])
        if number % 3 == 0 and name != CARTONS:  # many cartons differ in nothing but colour
            yield from _search(name, photo, replace(picture, rgb=np.dstack([picture.gray] * 3)), [(GREY, models[0][1])])
    others = {*(SHARED_PHOTOS / "unrelated/photos").iterdir()} - {photo.path for photo in photos_of(name)}
    for photo in map(Photo, sorted(others)):
        yield from _search(name, photo, photo.read(), models[:1])
    if name in LOGOS:
        yield from _logos(name, models[0][1])


def _logos(name: str, model: Model) -> Iterator[Search]:
    """Also with further references cut from the photos, which are as small and blurred as learned views are."""
    photos, given = photos_of(name), [each for own in references_of(name).values() for each in own]
    cropped = [
        train([*given, *(each for photo in photos[fold::CROPPED_MODELS] for each in _crops(photo, model))], []).model
        for fold in range(CROPPED_MODELS)
    ]
    for number, photo in enumerate(photos):
        others = [(CROPPED, each) for fold, each in enumerate(cropped) if fold != number % CROPPED_MODELS]
        yield from _search(name, photo, photo.read(), others)
    lettered = (sorted((SHARED_PHOTOS / other / "photos").iterdir())[:: 1 + (other == CARTONS)] for other in LETTERED)
    for number, photo in enumerate(map(Photo, chain(*lettered))):
        yield from _search(name, photo, photo.read(), [(LETTERING, model), (CROPPED, cropped[number % CROPPED_MODELS])])


def _crops(photo: Photo, model: Model) -> Iterator[DescribedReference]:
    """A photo's first labelled box, or else its best find if that is right."""
    boxes = photo.boxes or [(each.object, each.box) for each in Detector(model).detect(photo.path)]
    for shown, box in boxes[:1]:
        if shown in photo.shows:
            yield with_negative(describe_reference(Reference(shown, photo.path.name, box), photo.path))


def _models(name: str) -> Iterator[tuple[str, Model]]:
    references = references_of(name)

    def model_of(objects: Iterable[str]) -> Model:
        return train([each for one in objects for each in references[one]], []).model

    yield ALL, model_of(references)
    if name == CARTONS:
        yield from ((HALF, model_of(list(references)[start::2])) for start in (0, 1))
    shown = sorted({one for photo in photos_of(name) for one in photo.shows})
    for number, one in enumerate(shown[:: -(-len(shown) // MOST_ALONE)]):
        own = references[one]
        yield ALONE, model_of([one])
        if len(own) > 1 and number < MOST_ALONE // 2:
            yield ONE_REFERENCE, train([own[len(own) // 2]], []).model
        if name in (CARTONS, "shelves") and number % 2:  # else only solids and logos would have several references
            yield SEVERAL, train([*own, *_slanted(own[0].reference, name)], []).model


def _slanted(reference: Reference, name: str) -> Iterator[DescribedReference]:
    rgb = Photo(SHARED_PHOTOS / name / "references" / reference.name).read().rgb
    for shear in (-0.08, 0.08):
        warp = np.array([[1, 0, 0], [shear, 1, -shear * rgb.shape[1] / 2]])
        slanted = cv2.warpAffine(rgb, warp, rgb.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        yield describe_reference(replace(reference, name=f"{reference.name}{shear}"), slanted)


def _made_up() -> Iterator[Search]:
    for number, family in enumerate(families(FAMILIES)):
        model = train([describe_reference(Reference(family.kind, family.kind), family.reference)], []).model
        for shot, rgb in enumerate(family.copies + family.look_alikes):
            shows = family.kind if shot < len(family.copies) else "a look-alike"
            photo = Photo(Path(f"{family.kind}-{number}-{shot}"), frozenset([shows]))
            yield from _search(MADE_UP, photo, from_array(rgb, BUDGET.largest_side), [(ALONE, model)])


def _search(name: str, photo: Photo, picture: Picture, models: list[tuple[str, Model]]) -> Iterator[Search]:
    scene = Detector(models[0][1]).describe(picture)
    for condition, model in models:
        objects = tuple(info.id for info in model.objects)
        inspected = [each for each in Detector(model).search(scene).candidates if each.inspection]
        candidates = [replace(each, inspection=None) for each in inspected]
        bounds = [(np.reshape(each.bounds, (2, 2)) / scene.size).clip(0, 1) for each in candidates]
        verdicts = [
            _verdict(name, photo, picture, objects[each.object], *own)
            for each, own in zip(candidates, bounds, strict=True)
        ]
        yield Search(name, condition, photo, objects, candidates, verdicts)


def _verdict(name: str, photo: Photo, picture: Picture, found: str, low: np.ndarray, high: np.ndarray) -> bool | None:
    """`low` and `high` are the corners of a candidate's box, as shares of the photo's size."""
    is_subject = (low < 0.5).all() and (high > 0.5).all() and (high - low).prod() > 0.1
    if found in photo.either or (name == CARTONS and photo.shows and not is_subject):  # only that carton is labelled
        return None
    own = tuple((np.array([low, high - low]) * (picture.width, picture.height)).ravel())
    fit = max((iou(own, box) for labelled, box in photo.boxes if labelled == found), default=1)
    is_wrong = found not in photo.shows or (fit < 0.1 and name != SPORTS)  # Many of its logos have no box.
    return False if is_wrong else True if fit > 0.2 else None
