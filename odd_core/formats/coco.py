"""Reading COCO files: which objects each photo shows, and where."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from odd_core.errors import OddError
from odd_core.geometry.boxes import Box

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Annotation:
    """One copy of an object in a photo."""

    object: str
    box: Box | None = None  # x, y, width, height in the photo as displayed
    crowd: bool = False  # COCO's `iscrowd`: finding it is neither right nor wrong


@dataclass(frozen=True, slots=True)
class LabelledPhoto:
    name: str  # the file name or path as the labels give it, with forward slashes
    annotations: tuple[Annotation, ...] = ()
    size: tuple[int, int] | None = None  # width and height of the picture that the boxes were drawn on


@dataclass(frozen=True)
class Labels:
    photos: tuple[LabelledPhoto, ...]
    objects: tuple[str, ...]


def parse_coco(data: bytes, source: str) -> Labels:
    """Return the labels in a COCO file's bytes. Errors name `source` and the faulty entry."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise OddError(f"{source} is not valid JSON: {error}") from None
    if not isinstance(document, dict) or not all(
        isinstance(document.get(section), list) for section in ("images", "annotations", "categories")
    ):
        raise OddError(f'{source} is not a COCO file: it needs the lists "images", "annotations" and "categories"')

    images = _by_id(document, "images", source, _name_and_size)
    categories = _by_id(document, "categories", source, lambda entry: _text(entry, "name"))
    annotations: dict[str, list[Annotation]] = {image: [] for image in images}
    for number, entry in enumerate(document["annotations"], 1):
        with _blaming(source, "annotations", number):
            image, category = str(entry["image_id"]), str(entry["category_id"])
            if image not in images:
                raise ValueError(f"no image has the id {image}")
            if category not in categories:
                raise ValueError(f"no category has the id {category}")
            crowd = bool(int(entry.get("iscrowd") or 0))
            annotations[image].append(Annotation(categories[category], _box(entry.get("bbox")), crowd))
    photos = (LabelledPhoto(name, tuple(annotations[image]), size) for image, (name, size) in images.items())
    return Labels(tuple(photos), tuple(dict.fromkeys(categories.values())))


@contextmanager
def _blaming(source: str, section: str, number: int) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError) as error:
        cause = f'it has no "{error.args[0]}"' if isinstance(error, KeyError) else error
        raise OddError(f'{source}, entry {number} of "{section}": {cause}') from None


def _by_id(document: dict[str, Any], section: str, source: str, parse: Callable[[Any], T]) -> dict[str, T]:
    parsed: dict[str, T] = {}
    for number, entry in enumerate(document[section], 1):
        with _blaming(source, section, number):
            if (key := str(entry["id"])) in parsed:
                raise ValueError(f"the id {key} is used twice")
            parsed[key] = parse(entry)
    return parsed


def _text(entry: dict[str, Any], field: str) -> str:
    if entry[field] is None or not (text := str(entry[field]).strip()):
        raise ValueError(f'its "{field}" is empty')
    return text


def _name_and_size(image: dict[str, Any]) -> tuple[str, tuple[int, int] | None]:
    width, height = (int(image.get(side) or 0) for side in ("width", "height"))
    return _text(image, "file_name").replace("\\", "/"), (width, height) if min(width, height) > 0 else None


def _box(bbox: Any) -> Box | None:
    if not bbox:
        return None
    if isinstance(bbox, list) and len(bbox) == 4:
        x, y, width, height = map(float, bbox)
        if math.isfinite(x + y + width + height) and min(width, height) >= 0:
            return x, y, width, height
    raise ValueError(f"the bbox {bbox} is not [x, y, width, height]")
