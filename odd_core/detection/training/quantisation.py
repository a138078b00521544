"""Fitting the vocabulary to a sample, and turning each reference into its share of the model, on any worker."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from odd_core.detection.catalogue import stored_reference
from odd_core.detection.model import named_arrays
from odd_core.detection.nodes import Nodes, PackedNodes, pack_nodes
from odd_core.detection.references import DescribedReference
from odd_core.detection.templates import Template
from odd_core.detection.training.sample import Sample, Source
from odd_core.detection.types import Reference
from odd_core.io.arrays import pack, unpack
from odd_core.vocabulary.generic import generic_projection, generic_tree
from odd_core.vocabulary.neighbours import LEAF_SIZE
from odd_core.vocabulary.projection import Projection
from odd_core.vocabulary.tree import VocabularyTree

# What a large model's nodes are rounded to, so that they compress to less.
_CODE_STEP = 3  # squared distances to neighbours grow by under 1%
_POINT_STEP = 1 / 16  # of a pixel
_FRAME_BITS = 8  # significant ones


@dataclass(frozen=True)
class Vocabulary:
    projection: Projection
    tree: VocabularyTree
    rounds: bool  # A model that its sample holds whole is small anyway, and keeps its nodes exactly.

    @classmethod
    def fit(
        cls, sample: Sample[Source], read: Callable[[Sequence[Source]], Iterable[DescribedReference]]
    ) -> "Vocabulary":
        """The generic vocabulary, but with a tree of its own for a model that is too large for that.

        `read` gives the references at some sources, in order. None is held for longer than it is used.
        """
        chosen, projection = sample.chosen, generic_projection()
        nodes = sum(sum(entry.features) for entry in chosen) * sample.pictures // len(chosen)
        if not (tree := generic_tree(nodes)):
            views = (view for described in read([entry.source for entry in chosen]) for view in described.views)
            codes = np.concatenate([projection.apply(view.features.descriptors) for view in views])
            tree = VocabularyTree.fit(codes, nodes // LEAF_SIZE)
        return cls(projection, tree, rounds=len(chosen) < sample.pictures)

    def quantise(self, described: DescribedReference) -> "QuantisedReference":
        views = described.views
        nodes = Nodes(
            points=np.concatenate([view.features.points for view in views]),
            frames=np.concatenate([view.features.frames for view in views]),
            reaches=np.concatenate([view.reaches for view in views]),
            on_backdrop=np.concatenate([view.on_backdrop for view in views]),
            views=np.arange(len(views), dtype=np.int32).repeat([len(view.features) for view in views]),
        )
        codes = self.projection.apply(np.concatenate([view.features.descriptors for view in views]))
        if self.rounds:
            nodes, codes = _rounded(nodes, codes)
        templates = Template(*map(np.stack, zip(*(view.template for view in views), strict=True)))
        arrays = {
            "views.outlines": np.stack([view.outline for view in views]),
            "views.windows": np.stack([view.window for view in views]),
            "views.derived": np.arange(len(views)) > 0,
            "views.negative": np.stack([view.negative for view in views]),
            "views.artwork": np.stack([view.artwork for view in views]),
            **named_arrays("looks", templates),
            **named_arrays("nodes", pack_nodes(nodes, codes, self.tree, len(views))),
        }
        return QuantisedReference(described.reference, described.is_screenshot, described.preview, arrays)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.projection.to_arrays() | self.tree.to_arrays()

    def to_bytes(self) -> bytes:
        return pack("vocabulary", 1, {"rounds": self.rounds}, self.to_arrays())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Vocabulary":
        meta, arrays = unpack(data, "vocabulary", 1)
        return cls(Projection.from_arrays(arrays), VocabularyTree.from_arrays(arrays), meta["rounds"])


def _rounded(nodes: Nodes, codes: np.ndarray) -> tuple[Nodes, np.ndarray]:
    def to_step(values: np.ndarray, step: float) -> np.ndarray:
        return (np.rint(values / step) * step).astype(values.dtype)

    mantissas, exponents = np.frexp(nodes.frames)
    frames = np.ldexp(to_step(mantissas, 2.0**-_FRAME_BITS), exponents)
    return nodes._replace(points=to_step(nodes.points, _POINT_STEP), frames=frames), to_step(codes, _CODE_STEP)


@dataclass(frozen=True)
class QuantisedReference:
    reference: Reference
    is_screenshot: bool
    preview: np.ndarray
    arrays: Mapping[str, np.ndarray]  # its rows of the model's arrays

    def as_repeat(self) -> "QuantisedReference":
        """Its first view alone, without nodes."""
        zero = np.zeros(1, np.int32)
        none = PackedNodes(zero, zero, *(self.arrays[f"nodes.{name}"][:0] for name in PackedNodes._fields[2:]))
        arrays = {name: array[:1] for name, array in self.arrays.items()} | named_arrays("nodes", none)
        return QuantisedReference(self.reference, self.is_screenshot, self.preview, arrays)

    def to_bytes(self) -> bytes:
        meta = {"reference": asdict(self.reference), "is_screenshot": self.is_screenshot}
        return pack("quantised reference", 1, meta, {**self.arrays, "preview": self.preview})

    @classmethod
    def from_bytes(cls, data: bytes) -> "QuantisedReference":
        meta, arrays = unpack(data, "quantised reference", 1)
        return cls(stored_reference(meta["reference"]), meta["is_screenshot"], arrays.pop("preview"), arrays)
