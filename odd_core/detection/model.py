"""A trained model: the vocabulary tree, and every object's spatial graph over its views."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from odd_core.detection.appearance import Appearance, at_working_size, is_on_paper, window_of
from odd_core.detection.catalogue import KIND, VERSION, Catalogue, unpack_model
from odd_core.detection.nodes import Nodes, PackedNodes, pack_nodes, unpack_nodes
from odd_core.detection.shapes.library import Library, build_library
from odd_core.detection.templates import Template
from odd_core.detection.types import ObjectInfo, Reference
from odd_core.geometry.matches import Regions
from odd_core.io import files
from odd_core.io.arrays import pieces
from odd_core.vocabulary.neighbours import NeighbourIndex
from odd_core.vocabulary.projection import Projection
from odd_core.vocabulary.tree import VocabularyTree

_CACHED_APPEARANCES = 256  # of 0.3 MB each
_OTHER_COLOURS = 0.1  # between the mean chromas of two prints
_INCOMPRESSIBLE = {"previews", "nodes.records"}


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
class ReferenceViews:
    """A model without its nodes: enough to show what was learned."""

    catalogue: Catalogue
    views: Views
    templates: Template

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

    def template(self, view: int) -> Template:
        return Template(*(field[view] for field in self.templates))

    def picture_of(self, view: int) -> np.ndarray:
        """The part of its reference's preview that a view shows."""
        preview = np.frombuffer(self.preview(self.references[self.views.references[view]].name), np.uint8)
        rgb = window_of(np.asarray(cv2.imdecode(preview, cv2.IMREAD_COLOR_RGB)), self.views.windows[view])
        return 255 - rgb if self.views.negative[view] else rgb


@dataclass(frozen=True)
class Model(ReferenceViews):
    projection: Projection
    index: NeighbourIndex  # of the nodes' codes
    nodes: Nodes
    _parts: tuple[Mapping[str, Any], Mapping[str, np.ndarray]]  # the file's, but for the nodes

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        return cls.from_parts(*unpack_model(os.fspath(path), files.view(os.fspath(path))))

    @classmethod
    def from_parts(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Model":
        # Copies: a mapped file would crash a running job if someone copied a new model over it.
        own = {name: array.copy() for name, array in arrays.items() if name != "nodes.records"}
        for array in own.values():
            array.flags.writeable = False
        if "nodes.records" in arrays:
            nodes, index = unpack_nodes(table_of(PackedNodes, "nodes", arrays), VocabularyTree.from_arrays(own))
        else:  # Format 1 stores them unpacked.
            nodes, index = table_of(Nodes, "nodes", own), NeighbourIndex.from_arrays(own)
        rest = {name: array for name, array in own.items() if not name.startswith(("nodes.", "leaves."))}
        tables = table_of(Views, "views", own), table_of(Template, "looks", own)
        return cls(Catalogue.from_parts(meta, own), *tables, Projection.from_arrays(own), index, nodes, (meta, rest))

    def save(self, path: str | os.PathLike[str]) -> None:
        meta, rest = self._parts
        packed = pack_nodes(self.nodes, self.index.codes(), self.index.tree, len(self.views.objects))
        write_model(os.fspath(path), meta, {**rest, **named_arrays("nodes", packed)})

    @property
    def score_shifts(self) -> Mapping[str, tuple[float, float]]:
        """For each object that learned from marks, what is added to the log odds of a reference and a learned view."""
        return self._parts[0].get("score_shifts", {})

    @property
    def embedded(self) -> Sequence[int]:
        """The objects that the network speaks for, as indices. Without any, the model has no network."""
        return self._parts[0].get("embedded", ())

    @property
    def arrays(self) -> Mapping[str, np.ndarray]:
        """The file's, but for the nodes."""
        return self._parts[1]

    @cached_property
    def counter_examples(self) -> "Model | None":
        """The rejected finds, as a model of their own under the ids of the objects that they are not."""
        meta, arrays = self._parts
        own = {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith("counter_examples/")}
        return self.from_parts(meta["counter_examples"], own) if own else None

    @cached_property
    def appearance(self) -> Callable[[int], Appearance]:
        return lru_cache(_CACHED_APPEARANCES)(self._appearance)

    @cached_property
    def shapes(self) -> Library | None:
        return build_library(self.views, self.picture_of, self._varies_in_colour)

    def _appearance(self, view: int) -> Appearance:
        template = self.template(view)
        own = np.arange(*np.searchsorted(self.nodes.views, np.array([view, view + 1], np.int32)))
        rgb, mask = at_working_size(self.picture_of(view), template)
        artwork, negative = self.views.artwork[view], self.views.negative[view]
        return Appearance(
            rgb=rgb,
            mask=mask,
            size=tuple(template.size.tolist()),
            nodes=Regions(self.nodes.points[own], self.nodes.frames[own]),
            codes=self.index.codes(own),
            on_backdrop=self.nodes.on_backdrop[own],
            uncropped=bool(self.nodes.on_backdrop[own].any() or (self.views.derived[view] and not negative)),
            colourful=bool(template.colourful[0]),
            drawn_in_grey=bool(artwork and not negative and not template.colourful[0]),
            any_colour=bool(artwork and (negative or is_on_paper(rgb, mask) or self._varies_in_colour(view))),
            is_logo=bool(self.shapes and self.views.objects[view] in self.shapes.objects),
        )

    def _varies_in_colour(self, view: int) -> bool:
        """Whether the references of a view's object show it in several colours."""
        colours = self.templates.colours[(self.views.objects == self.views.objects[view]) & ~self.views.derived] / 127
        chromas = (colours[:, 1:3] * colours[:, 3:]).sum(axis=2) / (colours[:, 3:].sum(axis=2) + 1e-6)
        return bool(np.ptp(chromas, axis=0).max() > _OTHER_COLOURS)


def write_model(path: str, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    with files.create(path) as file:
        file.writelines(pieces(KIND, VERSION, meta, dict(sorted(arrays.items())), arrays.keys() - _INCOMPRESSIBLE))


def named_arrays(name: str, table: NamedTuple) -> dict[str, np.ndarray]:
    """A table's fields, under their names in the file."""
    return {f"{name}.{field}": array for field, array in table._asdict().items()}


def table_of(kind: Any, name: str, arrays: Mapping[str, np.ndarray]) -> Any:
    return kind(*(arrays[f"{name}.{field}"] for field in kind._fields))
