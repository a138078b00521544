"""What the network makes of a cutout, and what a model keeps of that for one object."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from odd_core.detection.embedding import colours
from odd_core.detection.embedding.cutouts import Cutout
from odd_core.detection.embedding.network import Network
from odd_core.imaging.resizing import resize

GRID, _COARSE_GRID = 8, 4  # patches across a cutout; a distant copy covers about as many of a photo's as the coarse one
COLOUR_GRID = 32
_MOST_VIEWS = 12
_ON_OBJECT = 0.33  # the least weight of a patch that is kept


class Embedding(NamedTuple):
    whole: np.ndarray  # (WIDTH,)
    patches: np.ndarray  # (n, WIDTH)
    colours: np.ndarray  # (n, 3): the patches' coordinates
    weights: np.ndarray  # (n,)


class Exemplars(NamedTuple):
    """One object. Tokens are stored as float16."""

    views: np.ndarray  # int32 (v,): index into Model.views
    wholes: np.ndarray  # (v, WIDTH)
    patches: np.ndarray  # (n, WIDTH): those of all views that lie on the object
    colours: np.ndarray  # float32 (n, 3)
    palette: np.ndarray  # float32: a histogram
    chroma: np.ndarray  # float32 ()
    detail: np.ndarray  # float32 ()
    rejected_patches: np.ndarray  # (r, WIDTH): those of the finds that a user rejected
    rejected_colours: np.ndarray  # float32 (r, 3)

    def unpacked(self) -> "Exemplars":
        return Exemplars(*(field.astype(np.float32) if field.dtype == np.float16 else field for field in self))


def embed(network: Network, cutout: Cutout, grid: int = GRID) -> Embedding:
    return Embedding(*network.embed(cutout.rgb, grid, grid), *_colours_and_weights(cutout, grid))


def _colours_and_weights(cutout: Cutout, grid: int) -> tuple[np.ndarray, np.ndarray]:
    return colours.coordinates(resize(cutout.rgb, grid, grid)).reshape(-1, 3), cutout.weights(grid, grid).ravel()


def chroma_of(cutouts: Iterable[Cutout]) -> float:
    """Of their mean colour."""
    pairs = (_colours_and_weights(cutout, GRID) for cutout in cutouts)
    patch_colours, weights = map(np.concatenate, zip(*pairs, strict=True))
    return float(np.linalg.norm(np.average(patch_colours[:, 1:], axis=0, weights=weights**2)))


def colour_bins(cutout: Cutout) -> np.ndarray:
    return colours.bins(resize(cutout.rgb, COLOUR_GRID, COLOUR_GRID))


def palette_of(cutout: Cutout) -> np.ndarray:
    return colours.histogram(colour_bins(cutout), cutout.weights(COLOUR_GRID, COLOUR_GRID) ** 2)


def enrol(network: Network, cutouts: Mapping[int, Cutout], rejected: Sequence[Cutout]) -> Exemplars:
    """`cutouts` are those of an object's views, by their numbers."""
    fine = {view: embed(network, cutout) for view, cutout in cutouts.items()}
    views = [list(fine)[number] for number in _most_varied(np.array([each.whole for each in fine.values()]))]
    embeddings = [fine[view] for view in views] + [embed(network, cutouts[view], _COARSE_GRID) for view in views]
    embeddings += [embed(network, each) for each in rejected]
    _, patches, patch_colours, weights = map(np.concatenate, zip(*embeddings, strict=True))
    is_own = np.arange(len(weights)) < len(weights) - len(rejected) * GRID**2
    own, other = is_own & (weights >= _ON_OBJECT), ~is_own & (weights >= _ON_OBJECT)
    return Exemplars(
        views=np.array(views, np.int32),
        wholes=np.array([fine[view].whole for view in views], np.float16),
        patches=patches[own].astype(np.float16),
        colours=patch_colours[own],
        palette=np.mean([palette_of(cutouts[view]) for view in views], axis=0),
        chroma=np.array(chroma_of(cutouts[view] for view in views), np.float32),
        detail=np.array(np.median([cutouts[view].detail() for view in views]), np.float32),
        rejected_patches=patches[other].astype(np.float16),
        rejected_colours=patch_colours[other],
    )


def _most_varied(tokens: np.ndarray) -> list[int]:
    """Farthest-point sampling."""
    similarities, chosen = tokens @ tokens.T, [0]
    while len(chosen) < min(len(tokens), _MOST_VIEWS):
        nearest = similarities[chosen].max(axis=0)
        nearest[chosen] = np.inf
        chosen.append(int(nearest.argmin()))
    return chosen
