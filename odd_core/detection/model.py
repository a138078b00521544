"""A trained model: the vocabulary tree, and every object's spatial graph over its views."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from odd_core.detection.catalogue import KIND, VERSION, Catalogue, unpack_model
from odd_core.detection.templates import Template
from odd_core.detection.types import ObjectInfo, Reference
from odd_core.io import files
from odd_core.io.arrays import pack
from odd_core.vocabulary.neighbours import NeighbourIndex
from odd_core.vocabulary.projection import Projection


class Nodes(NamedTuple):
    """The graphs' nodes, view by view, in the pixels of their views.

    A node has an edge to each node of its view within its reach. An edge's length and direction follow from `points`.
    """

    points: np.ndarray  # float32 (n, 2)
    frames: np.ndarray  # float32 (n, 2, 2): scale, orientation and shape
    reaches: np.ndarray  # float16 (n,)
    on_backdrop: np.ndarray  # bool (n,): beside the foreground of an uncropped reference
    views: np.ndarray  # int32 (n,)


class Views(NamedTuple):
    """A view is a reference as given, or is derived from one: its negative, or the foreground cut out of it."""

    references: np.ndarray  # int32 (v,): index into Model.references
    objects: np.ndarray  # int32 (v,): index into Model.objects
    outlines: np.ndarray  # float32 (v, corners, 2): a convex polygon around the object
    windows: np.ndarray  # float32 (v, 4): x, y, width, height in the preview, as shares; mirrored if width < 0
    derived: np.ndarray  # bool (v,)
    negative: np.ndarray  # bool (v,)
    artwork: np.ndarray  # bool (v,): flat and in two tones, like a logo
    shares_backdrop: np.ndarray  # bool (v,): another object was photographed against the same one


@dataclass(frozen=True)
class Model:
    catalogue: Catalogue
    projection: Projection
    index: NeighbourIndex  # of the nodes' codes
    nodes: Nodes
    views: Views
    templates: Template
    _parts: tuple[Mapping[str, Any], Mapping[str, np.ndarray]]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        # Read whole: a mapped file would crash a running job if someone copied a new model over it.
        return cls.from_parts(*unpack_model(os.fspath(path), files.read(os.fspath(path))))

    @classmethod
    def from_parts(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Model":
        for array in arrays.values():
            array.flags.writeable = False  # as from a file, so that kernels compile once for both

        def table(kind: Any, name: str) -> Any:
            return kind(*(arrays[f"{name}.{field}"] for field in kind._fields))

        tables = table(Nodes, "nodes"), table(Views, "views"), table(Template, "looks")
        vocabulary = Projection.from_arrays(arrays), NeighbourIndex.from_arrays(arrays)
        return cls(Catalogue.from_parts(meta, arrays), *vocabulary, *tables, (meta, arrays))

    def save(self, path: str | os.PathLike[str]) -> None:
        files.write(os.fspath(path), pack(KIND, VERSION, *self._parts))

    @property
    def id(self) -> str:
        return self.catalogue.id

    @property
    def objects(self) -> tuple[ObjectInfo, ...]:
        return self.catalogue.objects

    @property
    def references(self) -> tuple[Reference, ...]:
        return self.catalogue.references

    def preview(self, name: str) -> bytes:
        return self.catalogue.preview(name)
