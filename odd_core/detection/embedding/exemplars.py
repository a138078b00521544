"""What the network makes of a cutout, and what a model keeps of that for one object."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from odd_core.detection.embedding import colours
from odd_core.detection.embedding.cutouts import Cutout
from odd_core.detection.embedding.network import WIDTH, Network
from odd_core.imaging.resizing import resize

GRID, _COARSE_GRID = 8, 4  # patches across a cutout; a distant copy covers about as many of a photo's as the coarse one
COLOUR_GRID = 32
_MOST_VIEWS = 12
_TURNS = 4  # The network does not know a can that lies on its side by one that stands.
_COLOUR_COST = 0.5  # of a unit of distance between two patches' chromas, in similarity
_ON_OBJECT = 0.33  # the least weight of a patch that is kept


class Embedding(NamedTuple):
    whole: np.ndarray  # (WIDTH,)
    patches: np.ndarray  # (n, WIDTH)
    chromas: np.ndarray  # (n, 2)
    weights: np.ndarray  # (n,)

    def on_object(self) -> "Embedding":
        kept = self.weights >= _ON_OBJECT
        return Embedding(self.whole, self.patches[kept], self.chromas[kept], self.weights[kept])

    def similarities(self, patches: np.ndarray, chromas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each of its patches to each of these: by their tokens, and by their colours too."""
        by_tokens = self.patches @ patches.T
        return by_tokens, by_tokens - _COLOUR_COST * cdist(self.chromas, chromas)


class Exemplars(NamedTuple):
    """One object. An exemplar is one of its views at one quarter turn. Tokens are stored as float16."""

    views: np.ndarray  # int32 (e,): index into Model.views
    wholes: np.ndarray  # (e, WIDTH)
    elongations: np.ndarray  # float32 (e,)
    patches: np.ndarray  # (n, WIDTH): those of all exemplars that lie on the object
    chromas: np.ndarray  # float32 (n, 2)
    owners: np.ndarray  # int32 (n,): each patch's exemplar
    heat_patches: np.ndarray  # (h, WIDTH): those of the upright views, on both grids
    palette: np.ndarray  # float32: a histogram
    chroma: np.ndarray  # float32 ()
    detail: np.ndarray  # float32 ()
    self_coverage: np.ndarray  # float32 (): how well a view is covered by the nearest other one, or 0 if there is none
    rejected_patches: np.ndarray  # (r, WIDTH): those of the finds that a user rejected
    rejected_chromas: np.ndarray  # float32 (r, 2)

    def unpacked(self) -> "Exemplars":
        return Exemplars(*(field.astype(np.float32) if field.dtype == np.float16 else field for field in self))


def embed(network: Network, cutout: Cutout, grid: int = GRID) -> Embedding:
    return Embedding(*network.embed(cutout.rgb, grid, grid), *_chromas_and_weights(cutout, grid))


def _chromas_and_weights(cutout: Cutout, grid: int) -> tuple[np.ndarray, np.ndarray]:
    return colours.chromas(resize(cutout.rgb, grid, grid)).reshape(-1, 2), cutout.weights(grid, grid).ravel()


def chroma_of(cutouts: Iterable[Cutout]) -> float:
    """Of their mean colour."""
    pairs = (_chromas_and_weights(cutout, GRID) for cutout in cutouts)
    chromas, weights = map(np.concatenate, zip(*pairs, strict=True))
    return float(np.linalg.norm(np.average(chromas, axis=0, weights=weights**2)))


def colour_bins(cutout: Cutout) -> np.ndarray:
    return colours.bins(resize(cutout.rgb, COLOUR_GRID, COLOUR_GRID))


def palette_of(cutout: Cutout) -> np.ndarray:
    return colours.histogram(colour_bins(cutout), cutout.weights(COLOUR_GRID, COLOUR_GRID) ** 2)


def enrol(network: Network, cutouts: Mapping[int, Cutout], rejected: Sequence[Cutout]) -> Exemplars:
    """`cutouts` are those of an object's views, by their numbers."""
    fine = {view: embed(network, cutout).on_object() for view, cutout in cutouts.items()}
    views = [list(fine)[number] for number in _most_varied(np.array([each.whole for each in fine.values()]))]
    chosen, upright = [cutouts[view] for view in views], [fine[view] for view in views]
    turned = [cutout.turned(quarters) for quarters in range(1, _TURNS) for cutout in chosen]
    own = upright + [embed(network, cutout).on_object() for cutout in turned]
    coarse = [embed(network, cutout, _COARSE_GRID).on_object() for cutout in chosen]
    others = [embed(network, cutout).on_object() for cutout in rejected]
    return Exemplars(
        views=np.array(views * _TURNS, np.int32),
        wholes=np.array([each.whole for each in own], np.float16),
        elongations=np.array([cutout.elongation for cutout in chosen + turned], np.float32),
        patches=_patches_of(own),
        chromas=_chromas_of(own),
        owners=np.repeat(np.arange(len(own), dtype=np.int32), [len(each.patches) for each in own]),
        heat_patches=_patches_of(upright + coarse),
        palette=np.mean([palette_of(cutout) for cutout in chosen], axis=0),
        chroma=np.array(chroma_of(chosen), np.float32),
        detail=np.array(np.median([cutout.detail() for cutout in chosen]), np.float32),
        self_coverage=np.array(_self_coverage(upright), np.float32),
        rejected_patches=_patches_of(others),
        rejected_chromas=_chromas_of(others),
    )


def _patches_of(embeddings: Iterable[Embedding]) -> np.ndarray:
    return np.vstack([np.empty((0, WIDTH)), *(each.patches for each in embeddings)], dtype=np.float16)


def _chromas_of(embeddings: Iterable[Embedding]) -> np.ndarray:
    return np.vstack([np.empty((0, 2)), *(each.chromas for each in embeddings)], dtype=np.float32)


def coverage(similarities: np.ndarray) -> float:
    """How near an object's patches (the columns) come to any of a picture's. A mere blob of its colour covers few."""
    return float(similarities.max(axis=0).mean())


def _self_coverage(views: Sequence[Embedding]) -> float:
    def by_nearest(view: Embedding) -> float:
        others = (other.similarities(view.patches, view.chromas)[1] for other in views if other is not view)
        return max(map(coverage, others), default=0)

    return float(np.mean([by_nearest(view) for view in views]))


def _most_varied(tokens: np.ndarray) -> list[int]:
    """Farthest-point sampling."""
    similarities, chosen = tokens @ tokens.T, [0]
    while len(chosen) < min(len(tokens), _MOST_VIEWS):
        nearest = similarities[chosen].max(axis=0)
        nearest[chosen] = np.inf
        chosen.append(int(nearest.argmin()))
    return chosen
