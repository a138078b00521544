"""Search by picture: words, then geometry on a short list, then once more with what the sure hits add."""

import os
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from odd_core.geometry.boxes import Box
from odd_core.imaging.sources import PictureSource
from odd_core.retrieval.indexing.colour import colour_similarity, is_grey
from odd_core.retrieval.indexing.index import Index
from odd_core.retrieval.indexing.scoring import Scoring
from odd_core.retrieval.searching.hit import Hit
from odd_core.retrieval.searching.localisation import Localisation, expand, localise
from odd_core.retrieval.searching.query import Query, make_query

DEFAULT_TOP = 20
FRAMES_A_CLIP = 3  # on the short list, which one long shot would otherwise fill
BY_COLOUR = 0.1  # The share by which colour alone may lengthen the short list.

# Evidence is counted in verified matches. These are the worth of equal words and of equal colours.
WORDS_WORTH = 300
COLOUR_WORTH = 2
GREY_WORTH = 0.5  # A black-and-white query says little about the colours of what it shows.
# The evidence at which a score is halfway up its range: 0 to 0.5 if unverified, and 0.5 to 1 if verified.
HALFWAY = {False: 8, True: 40}


@dataclass(frozen=True)
class SearchSettings:
    scoring: Scoring = field(default_factory=Scoring)
    colour: bool = True
    verification: bool = True
    expansion: bool = True
    shortlist: int = 80
    """How many pictures are verified; twice the number of hits asked for if that is more."""


class Searcher:
    """Finds pictures in an index. Threads may share one."""

    def __init__(self, index: Index, settings: SearchSettings | None = None) -> None:
        self.index = index
        self.settings = settings or SearchSettings()

    @classmethod
    def load(cls, folder: str | os.PathLike[str], settings: SearchSettings | None = None) -> Self:
        return cls(Index.open(folder), settings)

    def search(self, image: PictureSource, box: Box | None = None, top: int = DEFAULT_TOP) -> list[Hit]:
        """The `top` files most like a picture, or like a box in it. Best first."""
        return self.find(make_query(image, box), top)

    def find(self, query: Query, top: int = DEFAULT_TOP) -> list[Hit]:
        index, settings = self.index, self.settings
        length = max(settings.shortlist, 2 * top) if settings.verification else 0
        words = index.scores(query.entry, settings.scoring)
        colours = colour_similarity(query.entry.colours, index.colours) if settings.colour else np.zeros_like(words)
        located = self._locate(query, self._best(words, length) + self._best(colours, round(BY_COLOUR * length)))
        if settings.expansion and (wider := expand(query, list(located.values()))):
            words += index.scores(wider.entry[len(query.entry) :], settings.scoring)
            found = index.file_of[[number for number, place in located.items() if place.is_verified]]
            located |= self._locate(wider, self._best(np.where(np.isin(index.file_of, found), 0, words), length // 2))
        colour_worth = GREY_WORTH if is_grey(query.entry.colours) else COLOUR_WORTH
        return self._hits(WORDS_WORTH * words + colour_worth * colours**2, located, top)

    def _locate(self, query: Query, numbers: list[int]) -> dict[int, Localisation]:
        return {number: localise(query, self.index.entry(number)) for number in dict.fromkeys(numbers)}

    def _best(self, scores: np.ndarray, count: int, frames: int = FRAMES_A_CLIP) -> list[int]:
        """The entries with the highest scores above zero, best first, with at most `frames` of one file."""
        taken = np.zeros(len(self.index.entry_counts), int)
        best: list[int] = []
        for number in np.argsort(-scores):
            if len(best) >= count or scores[number] <= 0:
                break
            file = self.index.file_of[number]
            taken[file] += 1
            if taken[file] <= frames:
                best.append(int(number))
        return best

    def _hits(self, similarity: np.ndarray, located: dict[int, Localisation], top: int) -> list[Hit]:
        scores = _score(similarity, verified=False)
        for number, place in located.items():
            scores[number] = _score(similarity[number] + place.weight, place.is_verified)
        best = self._best(scores, top, frames=1)
        hits = []
        for number, file in zip(best, self.index.files_numbered(self.index.file_of[best]), strict=True):
            place = located.get(number) or Localisation(self.index.entry(number))
            hits += [Hit.of(path, file.size, float(scores[number]), place) for path in file.paths[:top]]
        return sorted(hits, key=lambda hit: (-hit.score, hit.photo))[:top]


def _score(evidence: np.ndarray, verified: bool) -> np.ndarray:
    return (verified + evidence / (evidence + HALFWAY[verified])) / 2
