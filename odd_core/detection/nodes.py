"""The nodes of a model's graphs: as detection reads them, and as the file stores them, compressed view by view."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import zstandard

from odd_core.vocabulary.neighbours import NeighbourIndex
from odd_core.vocabulary.projection import DIMENSIONS
from odd_core.vocabulary.tree import VocabularyTree

_GEOMETRY = {"points": np.dtype("(2,)<f4"), "frames": np.dtype("(2,2)<f4"), "reaches": np.dtype("<f2")}
_BANDS = 4  # of a code's dimensions, whose spreads fall from the first to the last
_NODE_BYTES = DIMENSIONS + sum(kind.itemsize for kind in _GEOMETRY.values())
# Hardly anything repeats, so the gain is all in zstd's Huffman coding, which chance matches would only disturb.
_ENTROPY_CODING = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=6)


class Nodes(NamedTuple):
    """The graphs' nodes, view by view, in the pixels of their views.

    A node has an edge to each node of its view within its reach. An edge's length and direction follow from `points`.
    """

    points: np.ndarray  # float32 (n, 2)
    frames: np.ndarray  # float32 (n, 2, 2): scale, orientation and shape
    reaches: np.ndarray  # float16 (n,)
    on_backdrop: np.ndarray  # bool (n,): beside the foreground of an uncropped reference
    views: np.ndarray  # int32 (n,)


class PackedNodes(NamedTuple):
    """Those of several views are each field's concatenation, so they are joined without being unpacked."""

    counts: np.ndarray  # int32 (v,): each view's nodes
    lengths: np.ndarray  # int32 (v,): its bytes in `records`
    records: np.ndarray  # uint8: each view's geometry and codes
    words: np.ndarray  # unsigned (n,): the leaf that each node is filed under
    on_backdrop: np.ndarray  # bool (n,)


def pack_nodes(nodes: Nodes, codes: np.ndarray, tree: VocabularyTree, views: int) -> PackedNodes:
    """Loses nothing. Values that were rounded beforehand take less space."""
    starts = np.searchsorted(nodes.views, np.arange(views + 1, dtype=np.int32))
    records = [_record(nodes, codes, own) for own in map(slice, starts[:-1], starts[1:])]
    return PackedNodes(
        counts=np.diff(starts).astype(np.int32),
        lengths=np.array([len(record) for record in records], np.int32),
        records=np.frombuffer(b"".join(records), np.uint8),
        words=tree.lookup(codes)[:, 0].astype(np.min_scalar_type(tree.words)),
        on_backdrop=nodes.on_backdrop,
    )


def unpack_nodes(
    packed: PackedNodes, tree: VocabularyTree, chosen: np.ndarray | None = None
) -> tuple[Nodes, NeighbourIndex]:
    """The nodes and the index of their codes. With the mask `chosen`, only those nodes take up memory."""
    words = packed.words if chosen is None else packed.words[chosen]
    nodes = Nodes(
        **{name: np.empty(len(words), kind) for name, kind in _GEOMETRY.items()},
        on_backdrop=packed.on_backdrop.copy() if chosen is None else packed.on_backdrop[chosen],
        views=np.empty(len(words), np.int32),
    )

    def fill_nodes_and_yield_codes() -> Iterator[np.ndarray]:
        decompressor, filled = zstandard.ZstdDecompressor(), 0
        records = np.split(packed.records, packed.lengths.cumsum()[:-1])
        for view, (count, end) in enumerate(zip(packed.counts.tolist(), packed.counts.cumsum().tolist(), strict=True)):
            kept = slice(None) if chosen is None else np.flatnonzero(chosen[end - count : end])
            if not count or (isinstance(kept, np.ndarray) and not len(kept)):
                continue
            *geometry, codes = (field[kept] for field in _fields(decompressor.decompress(records[view].data), count))
            own = slice(filled, filled + len(codes))
            for name, values in zip(_GEOMETRY, geometry, strict=True):
                getattr(nodes, name)[own] = values
            nodes.views[own], filled = view, own.stop
            yield codes

    index = NeighbourIndex.build(tree, words, fill_nodes_and_yield_codes())
    for array in nodes:
        array.flags.writeable = False  # as in format 1, so that kernels compile once for both
    return nodes, index


def _record(nodes: Nodes, codes: np.ndarray, own: slice) -> bytes:
    """One zstd frame. Each byte plane of the geometry and each band of the codes is a block with its own table."""
    if not len(codes[own]):
        return b""
    blocks = [plane for name in _GEOMETRY for plane in getattr(nodes, name)[own].reshape(-1, 1).view(np.uint8).T]
    blocks += np.split(codes[own], _BANDS, axis=1)
    frame = zstandard.ZstdCompressor(compression_params=_ENTROPY_CODING).compressobj(len(codes[own]) * _NODE_BYTES)
    parts = [frame.compress(block.tobytes()) + frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for block in blocks]
    return b"".join([*parts, frame.flush()])


def _fields(record: bytes, count: int) -> Iterator[np.ndarray]:
    """The geometry's fields and then the codes, each with a row a node."""
    rest = np.frombuffer(record, np.uint8)
    for kind in _GEOMETRY.values():
        planes, rest = rest[: kind.itemsize * count], rest[kind.itemsize * count :]
        yield np.frombuffer(cv2.merge(list(planes.reshape(kind.base.itemsize, 1, -1))).data, kind)
    bands = rest.view(f"V{DIMENSIONS // _BANDS}").reshape(_BANDS, count)
    yield np.ascontiguousarray(bands.T).view(np.int8)
