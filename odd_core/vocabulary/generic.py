"""A projection and trees fitted once, on generated pictures, by benchmarks/fit_vocabulary.py.

A vocabulary fitted to the references would change with every object that is added, and so would every other object's
matches. These stay the same, and real references fill their leaves almost as evenly.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from odd_core.vocabulary.projection import Projection
from odd_core.vocabulary.tree import VocabularyTree

WORDS = (256, 1024, 4096)  # about, in each tree
_FULLEST = 160  # codes a leaf, on average


def generic_projection() -> Projection:
    return Projection.from_arrays(_arrays())


def generic_tree(codes: int) -> VocabularyTree | None:
    """The smallest that has room for so many codes, if any has."""
    for words in WORDS:
        if codes <= _FULLEST * words:
            return VocabularyTree.from_arrays({name.removeprefix(f"{words}/"): a for name, a in _arrays().items()})
    return None


@cache
def _arrays() -> dict[str, np.ndarray]:
    with files(__package__).joinpath("generic.npz").open("rb") as file:
        return dict(np.load(file))
