"""What a model knows about its objects, without the features. Quick to import and to load."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from odd_core.detection.types import ObjectInfo, Reference
from odd_core.errors import OddError
from odd_core.io import files
from odd_core.io.arrays import unpack
from odd_core.spelling import folded

KIND, VERSION = "model", 2


@dataclass(frozen=True)
class Catalogue:
    id: str  # a hash of all that decides findings
    objects: tuple[ObjectInfo, ...]
    references: tuple[Reference, ...]
    _previews: np.ndarray  # JPEG files, end to end
    _preview_starts: np.ndarray

    @classmethod
    def load(cls, path: str) -> "Catalogue":
        return cls.from_parts(*unpack_model(path, files.view(path), ["previews", "preview_starts"]))

    @classmethod
    def from_parts(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Catalogue":
        objects = tuple(ObjectInfo(**_with_tuples(fields)) for fields in meta["objects"])
        references = tuple(stored_reference(fields) for fields in meta["references"])
        return cls(meta["id"], objects, references, arrays["previews"], arrays["preview_starts"])

    def preview(self, name: str) -> bytes:
        """A small JPEG of the reference of that name."""
        number = self._numbers[name]
        return self._previews[self._preview_starts[number] : self._preview_starts[number + 1]].tobytes()

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {reference.name: number for number, reference in enumerate(self.references)}


def unpack_model(
    path: str, data: bytes | memoryview, only: Iterable[str] | None = None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        return unpack(data, KIND, VERSION, only=only)
    except OddError as error:
        raise OddError(f"{path}: {error}") from error


def stored_reference(fields: Mapping[str, Any]) -> Reference:
    """From its fields as JSON holds them."""
    return Reference(**_with_tuples(fields))


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def resolve_object(name: str, objects: Collection[ObjectInfo]) -> ObjectInfo:
    """The object with this id, or else the only one whose id or display name is spelled like it."""
    meant = [info for info in objects if info.id == name]
    meant = meant or [info for info in objects if folded(name) in (folded(info.id), folded(info.name))]
    if len(meant) == 1:
        return meant[0]
    nearest = [info.id for info in meant] or difflib.get_close_matches(name, [info.id for info in objects], 5, 0)
    problem = "several objects are" if meant else "no object is"
    raise OddError(f'{problem} called "{name}"; the nearest ids are {", ".join(nearest)}')
