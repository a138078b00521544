"""Fit the generic vocabulary on generated pictures, or the distance that chance gives on the labelled sets.

    python benchmarks/fit_vocabulary.py odd_core/vocabulary/generic.npz
    python benchmarks/fit_vocabulary.py

A model stores the vocabulary that it was trained with, so a new one leaves stored models as they are.
"""

import sys

import cv2
import numpy as np
from fit_hyperplanes import dead_leaves
from labelled_sets import SETS, Photo, references_of
from measuring import SHARED_PHOTOS
from nuisances import text_page, wordmark

from odd_core.detection.matching import ChanceTerms, chance_terms
from odd_core.features.extract import extract
from odd_core.vocabulary.generic import WORDS, generic_projection
from odd_core.vocabulary.neighbours import LEAF_SIZE, NeighbourIndex
from odd_core.vocabulary.projection import Projection
from odd_core.vocabulary.tree import VocabularyTree

PICTURES, FEATURES = 200, 1500
RANK, PROBES = 10, 3  # chance is the tenth-nearest in a model whose leaves have the usual size
QUERY_PHOTOS = 20


def generic_descriptors() -> np.ndarray:
    """Of pictures with the statistics of photos, and a seventh of lettering."""
    rng = np.random.default_rng(0)
    parts = [extract(dead_leaves(rng), FEATURES) for _ in range(PICTURES)]
    for draw, count, features in ((wordmark, PICTURES // 2, 300), (text_page, PICTURES // 8, 800)):
        parts += [extract(cv2.cvtColor(draw(n, n), cv2.COLOR_RGB2GRAY), features) for n in range(count)]
    return np.concatenate([part.descriptors for part in parts])


def write_vocabulary(path: str) -> None:
    descriptors = generic_descriptors()
    projection = Projection.fit(descriptors)
    codes, arrays = projection.apply(descriptors), projection.to_arrays()
    for words in WORDS:
        arrays |= {f"{words}/{name}": array for name, array in VocabularyTree.fit(codes, words).to_arrays().items()}
    np.savez_compressed(path, **arrays)


def fit_chance() -> None:
    projection, generic = generic_projection(), generic_descriptors()
    views = (view for name in SETS for own in references_of(name).values() for each in own for view in each.views)
    codes = projection.apply(np.concatenate([view.features.descriptors for view in views]))
    np.random.default_rng(0).shuffle(codes)
    photos = map(Photo, sorted((SHARED_PHOTOS / "unrelated/photos").iterdir())[:QUERY_PHOTOS])
    queries = projection.apply(np.concatenate([extract(photo.read().gray, FEATURES).descriptors for photo in photos]))
    terms, distances = [], []
    for words in (64, 256, 1024, 2048):
        tree, stored = VocabularyTree.fit(projection.apply(generic), words), codes[: LEAF_SIZE * words]
        index = NeighbourIndex.build(tree, tree.lookup(stored)[:, 0], [stored])
        to_words = tree.nearest(queries, PROBES)[1][:, 0]
        terms.append([chance_terms(*each, tree.words) for each in zip(queries, to_words, strict=True)])
        distances.append(index.search(queries, RANK, PROBES)[1][:, -1])
    x, y = np.concatenate(terms), np.concatenate(distances)
    x, y = x[np.isfinite(y)], np.log(y[np.isfinite(y)])
    weights = np.linalg.lstsq(x.astype(float), y)[0].round(3)
    print(ChanceTerms(*weights.tolist()), f"errs by {(y - x @ weights).std():.1%}; a constant would by {y.std():.1%}")


if __name__ == "__main__":
    write_vocabulary(sys.argv[1]) if sys.argv[1:] else fit_chance()
