"""From described references to a model."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from odd_core.detection.model import Model, Nodes, Views
from odd_core.detection.references import DescribedReference
from odd_core.detection.references.views import SETTINGS, without_nodes
from odd_core.detection.templates import COARSE, Template
from odd_core.detection.training.backdrops import shared_backdrops
from odd_core.detection.types import ObjectInfo, Reference
from odd_core.errors import OddError
from odd_core.vocabulary.neighbours import NeighbourIndex
from odd_core.vocabulary.projection import Projection

_FEWEST_NODES = 25  # a reference with fewer is unlikely to be found
_PROJECTION_SAMPLE = 100_000
_SAME_PICTURE = 0.985  # correlation of two templates
_SAME_COLOURS = 3  # their mean difference in colour, out of 127


@dataclass(frozen=True)
class Training:
    model: Model
    too_plain: list[Reference]
    shared: list[tuple[Reference, Reference]]  # the same picture under two objects

    @property
    def cut_down(self) -> list[Reference]:
        """The references of which only the foreground is learned."""
        views = self.model.views
        return [self.model.references[number] for number in np.unique(views.references[views.shares_backdrop])]


def train(described: Iterable[DescribedReference], objects: Iterable[ObjectInfo]) -> Training:
    """The same references give the same model, in whatever order they come."""
    references = sorted(described, key=lambda d: (d.reference.object, d.reference.name))
    if not references:
        raise OddError("none of the references can be read")
    if not any(len(d.views[0].features) for d in references):
        raise OddError("every reference is too plain to be found: odd needs texture, print or a distinctive outline")
    given = {info.id: info for info in objects}
    infos = [given.get(name, ObjectInfo(name, name)) for name in sorted({d.reference.object for d in references})]
    meta = {"settings": SETTINGS, "references": [asdict(d.reference) for d in references]}
    arrays = _arrays(_without_repeats(references), {info.id: number for number, info in enumerate(infos)})
    digest = hashlib.sha256(json.dumps(meta).encode())
    for array in arrays.values():
        digest.update(array.data)
    # Display names, tags and positions decide no finding, so they are no part of the id.
    model = Model.from_parts(
        meta | {"objects": [asdict(info) for info in infos], "id": digest.hexdigest()[:16]}, arrays
    )
    too_plain = [d.reference for d in references if len(d.views[0].features) < _FEWEST_NODES]
    return Training(model, too_plain, _shared_pictures(references))


def _without_repeats(references: Sequence[DescribedReference]) -> list[DescribedReference]:
    """A picture given again for its object gets no nodes: they would be each other's nearest, and none stand out."""
    seen, kept = set(), []
    for d in references:
        key = d.reference.object, _fingerprint(d)
        kept.append(replace(d, views=(without_nodes(d.views[0]),)) if key in seen else d)
        seen.add(key)
    return kept


def _fingerprint(described: DescribedReference) -> bytes:
    return hashlib.sha256(described.preview.data).digest()


def _arrays(references: Sequence[DescribedReference], object_numbers: dict[str, int]) -> dict[str, np.ndarray]:
    # The vocabulary depends on the order of the nodes, so that follows the pictures and not their names.
    order = sorted(range(len(references)), key=lambda number: _fingerprint(references[number]))
    ordered = [references[number] for number in order]
    described, counts = [view for d in ordered for view in d.views], [len(d.views) for d in ordered]
    views = Views(
        references=np.array(order, np.int32).repeat(counts),
        objects=np.array([object_numbers[d.reference.object] for d in ordered], np.int32).repeat(counts),
        outlines=np.stack([view.outline for view in described]),
        windows=np.stack([view.window for view in described]),
        derived=np.concatenate([np.arange(count) > 0 for count in counts]),
        negative=np.stack([view.negative for view in described]),
        artwork=np.stack([view.artwork for view in described]),
        shares_backdrop=np.zeros(len(described), bool),
    )
    templates = Template(*(np.stack(field) for field in zip(*(view.template for view in described), strict=True)))
    _pool_palettes(templates, views.objects, np.array([not view.on_backdrop.any() for view in described]))

    sizes = [len(view.features) for view in described]
    stride = 1 + sum(sizes) // _PROJECTION_SAMPLE
    projection = Projection.fit(np.concatenate([view.features.descriptors[::stride] for view in described]))
    index = NeighbourIndex.build(np.concatenate([projection.apply(view.features.descriptors) for view in described]))
    nodes = Nodes(
        points=np.concatenate([view.features.points for view in described]),
        frames=np.concatenate([view.features.frames for view in described]),
        reaches=np.concatenate([view.reaches for view in described]),
        on_backdrop=np.concatenate([view.on_backdrop for view in described]),
        views=np.arange(len(described), dtype=np.int32).repeat(sizes),
    )
    screenshots = np.array([d.is_screenshot for d in ordered]).repeat(counts)
    views = views._replace(shares_backdrop=shared_backdrops(nodes, views, index, templates.size, screenshots))

    arrays = projection.to_arrays() | index.to_arrays()
    for name, table in (("nodes", nodes), ("views", views), ("looks", templates)):
        arrays |= {f"{name}.{field}": array for field, array in table._asdict().items()}
    arrays["previews"] = np.concatenate([d.preview for d in references])
    arrays["preview_starts"] = np.cumulative_sum([len(d.preview) for d in references], include_initial=True)
    return arrays


def _pool_palettes(templates: Template, objects: np.ndarray, only_object: np.ndarray) -> None:
    """Give each view that shows only its object the mean palette of all such, since any side may face the camera."""
    pooled = only_object & templates.colourful[:, 0]
    sums = np.zeros((objects.max() + 1, templates.palette.shape[1]), np.float32)
    np.add.at(sums, objects[pooled], templates.palette[pooled])
    templates.palette[pooled] = sums[objects[pooled]] / np.bincount(objects[pooled])[objects[pooled], None]


def _shared_pictures(references: Sequence[DescribedReference]) -> list[tuple[Reference, Reference]]:
    templates = np.stack([d.views[0].template.coarse[0] for d in references]).astype(np.float32)
    for template, d in zip(templates, references, strict=True):
        used = template[: d.views[0].template.grid.prod() * COARSE**2]
        used -= used.mean()
        used /= np.linalg.norm(used) + 1
    pairs = []
    for start in range(0, len(references), 1024):
        for i, j in np.argwhere(templates[start : start + 1024] @ templates[start:].T > _SAME_PICTURE) + start:
            a, b = references[i], references[j]
            colour_difference = abs(a.views[0].template.colours.astype(int) - b.views[0].template.colours).mean()
            if i < j and a.reference.object != b.reference.object and colour_difference < _SAME_COLOURS:
                pairs.append((a.reference, b.reference))
    return pairs
