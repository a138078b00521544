"""The object file: a display name, further tags and a position, which photos inherit; and references' boxes."""

import math
import tomllib
from typing import Any, NamedTuple

from odd_core.detection.types import ObjectInfo
from odd_core.errors import OddError
from odd_core.geometry.boxes import Box

KEYS = ("name", "tags", "position", "box", "boxes")


class ObjectFile(NamedTuple):
    source: str
    info: ObjectInfo
    boxes: dict[str, Box]  # by the reference's file name; "" stands for the object's only one


def parse_object_file(data: bytes, source: str, object_id: str) -> ObjectFile:
    """Return what the TOML in `data` says of an object. Errors name `source`."""
    try:
        entries = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise OddError(f"{source} is not UTF-8 text: save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise OddError(f'{source} is not valid TOML: {error}. Text needs straight quotes: name = "Big Ben"') from None
    try:
        entries = _by_known_key(entries)
        name = _text(entries.get("name", object_id), "name")
        info = ObjectInfo(object_id, name, _tags(entries.get("tags", [])), _position(entries.get("position")))
        return ObjectFile(source, info, _boxes(entries))
    except ValueError as error:
        raise OddError(f"{source}: {error}") from None


def _by_known_key(entries: dict[str, Any]) -> dict[str, Any]:
    known: dict[str, Any] = {}
    for key, value in entries.items():
        if key.lower() not in KEYS:
            raise ValueError(f'"{key}" is none of {", ".join(KEYS)}')
        if key.lower() in known:
            raise ValueError(f'"{key}" is given twice')
        known[key.lower()] = value
    return known


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{what} must be some text in quotes, not {value!r}")
    return " ".join(value.split())


def _tags(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ValueError(f'tags must be a list such as ["London", "clock"], not {value!r}')
    return tuple(dict.fromkeys(_text(tag, "a tag") for tag in value))


def _position(value: Any) -> tuple[float, float] | None:
    match value:
        case None:
            return None
        case [int() | float() as latitude, int() | float() as longitude]:
            if abs(latitude) <= 90 and abs(longitude) <= 180:
                return float(latitude), float(longitude)
    raise ValueError(f"position must be [latitude, longitude] in degrees, such as [51.5007, -0.1246], not {value!r}")


def _boxes(entries: dict[str, Any]) -> dict[str, Box]:
    named = entries.get("boxes", {})
    if not isinstance(named, dict) or any(isinstance(value, dict) for value in named.values()):
        raise ValueError('boxes must be a table with file names in quotes: [boxes], then "front.jpg" = [x, y, w, h]')
    return {name: _box(value) for name, value in (named | ({"": entries["box"]} if "box" in entries else {})).items()}


def _box(value: Any) -> Box:
    match value:
        case [int() | float() as x, int() | float() as y, int() | float() as width, int() | float() as height]:
            if width > 0 and height > 0 and math.isfinite(x + y + width + height):
                return float(x), float(y), float(width), float(height)
    raise ValueError(f"a box must be [x, y, width, height] in pixels, such as [40, 30, 800, 600], not {value!r}")
