"""Training's last step: joining quantised references. Nodes stay packed, so it needs little more than the file."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from odd_core.detection.catalogue import Catalogue
from odd_core.detection.model import Model, ReferenceViews, Views, table_of, write_model
from odd_core.detection.nodes import PackedNodes
from odd_core.detection.references.views import SETTINGS
from odd_core.detection.templates import COARSE, Template
from odd_core.detection.training.backdrops import shared_backdrops
from odd_core.detection.training.quantisation import QuantisedReference, Vocabulary
from odd_core.detection.training.sample import Entry, Source
from odd_core.detection.types import ObjectInfo, Reference
from odd_core.errors import OddError

_SAME_PICTURE = 0.985  # correlation of two templates
_SAME_COLOURS = 3  # their mean difference in colour, out of 127
_COMPARED_AT_ONCE = 256


@dataclass(frozen=True)
class Training:
    shared: list[tuple[Reference, Reference]]  # the same picture under two objects
    _meta: Mapping[str, Any]
    _arrays: Mapping[str, np.ndarray]

    @cached_property
    def model(self) -> Model:
        """Unpacked for detection, which takes twice the memory. Nothing else here needs it."""
        return Model.from_parts(self._meta, self._arrays)

    @cached_property
    def reference_views(self) -> ReferenceViews:
        tables = table_of(Views, "views", self._arrays), table_of(Template, "looks", self._arrays)
        return ReferenceViews(Catalogue.from_parts(self._meta, self._arrays), *tables)

    @property
    def cut_down(self) -> list[Reference]:
        """The references of which only the foreground is learned."""
        views, references = self.reference_views.views, self.reference_views.references
        return [references[number] for number in np.unique(views.references[views.shares_backdrop])]

    @property
    def embedded(self) -> list[str]:
        """The ids of the objects that the network speaks for."""
        return [self.reference_views.objects[number].id for number in self._meta.get("embedded", ())]

    def with_embedded(self, objects: Sequence[int], arrays: Mapping[str, np.ndarray]) -> Self:
        """`arrays` are the network's and the exemplars of those objects."""
        meta = {**self._meta, "embedded": objects, "id": _id_of([self._meta["id"], objects], arrays)}
        return replace(self, _meta=meta, _arrays={**self._arrays, **arrays})

    def with_lessons(self, shifts: Mapping[str, tuple[float, float]], counter_examples: Self | None) -> Self:
        meta, arrays = (counter_examples._meta, counter_examples._arrays) if counter_examples else (None, {})
        learned = {"score_shifts": shifts, "counter_examples": meta}
        model_id = _id_of([self._meta["id"], learned], {})
        nested = {f"counter_examples/{name}": array for name, array in arrays.items()}
        return replace(self, _meta={**self._meta, **learned, "id": model_id}, _arrays={**self._arrays, **nested})

    def save(self, path: str) -> None:
        write_model(path, self._meta, self._arrays)


def assemble(
    entries: Iterable[Entry[Source]],
    objects: Iterable[ObjectInfo],
    vocabulary: Vocabulary,
    read: Callable[[Sequence[Source]], Iterable[QuantisedReference]],
) -> Training:
    """`read` gives the references at some sources, in order. None is held for longer than it is used."""
    listed = sorted(entries, key=lambda entry: (entry.object, entry.name))
    if not any(entry.features[0] for entry in listed):
        raise OddError("every reference is too plain to be found: odd needs texture, print or a distinctive outline")
    given = {info.id: info for info in objects}
    infos = [given.get(name, ObjectInfo(name, name)) for name in sorted({entry.object for entry in listed})]
    references, screenshots, arrays = _join(listed, read)

    numbers, owners = {info.id: number for number, info in enumerate(infos)}, arrays["views.references"]
    arrays["views.objects"] = np.array([numbers[entry.object] for entry in listed], np.int32)[owners]
    arrays["views.shares_backdrop"] = np.zeros(len(owners), bool)
    arrays |= vocabulary.to_arrays()
    views, templates = table_of(Views, "views", arrays), table_of(Template, "looks", arrays)
    nodes = table_of(PackedNodes, "nodes", arrays)
    _pool_palettes(templates, views.objects, nodes)
    views.shares_backdrop[:] = shared_backdrops(nodes, vocabulary.tree, views, templates.size, screenshots[owners])

    meta: dict[str, Any] = {"settings": SETTINGS, "references": [asdict(reference) for reference in references]}
    # Display names, tags and positions decide no finding, so they are no part of the id.
    meta |= {"objects": [asdict(info) for info in infos], "id": _id_of(meta, arrays)}
    return Training(_shared_pictures(references, views, templates), meta, arrays)


def _id_of(meta: object, arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(meta).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].data)
    return digest.hexdigest()[:16]


def _join(
    listed: Sequence[Entry[Source]], read: Callable[[Sequence[Source]], Iterable[QuantisedReference]]
) -> tuple[list[Reference], np.ndarray, dict[str, np.ndarray]]:
    """The references as listed, which of them are screenshots, and their arrays end to end."""
    # Ties in a search go by the order of the nodes, so that follows the pictures and not their names.
    order = sorted(range(len(listed)), key=listed.__getitem__)
    starts = np.cumulative_sum([entry.preview_length for entry in listed], include_initial=True)
    previews, screenshots = np.empty(starts[-1], np.uint8), np.empty(len(listed), bool)
    buffers = defaultdict[str, bytearray](bytearray)  # These grow in place; concatenating would hold all twice.
    references, seen = {}, set()
    for number, part in zip(order, read([listed[number].source for number in order]), strict=True):
        references[number], screenshots[number] = part.reference, part.is_screenshot
        previews[starts[number] : starts[number + 1]] = part.preview
        # A picture given again for its object gets no nodes: they would be each other's nearest, and none stand out.
        key = listed[number].object, listed[number].fingerprint
        rows = dict((part.as_repeat() if key in seen else part).arrays)
        seen.add(key)
        rows["views.references"] = np.full(len(rows["views.derived"]), number, np.int32)
        for name, array in rows.items():
            buffers[name] += array.tobytes()
    arrays = {
        name: np.frombuffer(buffers[name], like.dtype).reshape(-1, *like.shape[1:]) for name, like in rows.items()
    }
    arrays |= {"previews": previews, "preview_starts": starts}
    return [references[number] for number in range(len(listed))], screenshots, arrays


def _pool_palettes(templates: Template, objects: np.ndarray, nodes: PackedNodes) -> None:
    """Give each view that shows only its object the mean palette of all such, since any side may face the camera."""
    only_object = np.array([not own.any() for own in np.split(nodes.on_backdrop, nodes.counts.cumsum()[:-1])])
    pooled = only_object & templates.colourful[:, 0]
    sums = np.zeros((objects.max() + 1, templates.palette.shape[1]), np.float32)
    np.add.at(sums, objects[pooled], templates.palette[pooled])
    sums /= np.bincount(objects[pooled], minlength=len(sums)).clip(1)[:, None]
    templates.palette[pooled] = sums[objects[pooled]]


def _shared_pictures(
    references: Sequence[Reference], views: Views, templates: Template
) -> list[tuple[Reference, Reference]]:
    as_given = np.unique(views.references, return_index=True)[1]
    grays = templates.coarse[as_given, 0].astype(np.float32)
    for gray, grid in zip(grays, templates.grid[as_given], strict=True):
        used = gray[: grid.prod() * COARSE**2]
        used -= used.mean()
        used /= np.linalg.norm(used) + 1
    pairs = []
    for start in range(0, len(references), _COMPARED_AT_ONCE):
        for i, j in np.argwhere(grays[start : start + _COMPARED_AT_ONCE] @ grays[start:].T > _SAME_PICTURE) + start:
            if i < j and references[i].object != references[j].object:
                first, second = templates.colours[as_given[[i, j]]].astype(int)
                if abs(first - second).mean() < _SAME_COLOURS:
                    pairs.append((references[i], references[j]))
    return pairs
