"""Search by picture: words, then geometry on a short list, then the detector wherever those leave doubt."""

import os
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from odd_core.detection.types import Effort
from odd_core.errors import OddError
from odd_core.geometry.boxes import Box
from odd_core.imaging.sources import PictureSource
from odd_core.retrieval.indexing.colour import colour_similarity, is_grey
from odd_core.retrieval.indexing.entry import FEATURES, SMALL_SIDE
from odd_core.retrieval.indexing.index import Index
from odd_core.retrieval.indexing.scoring import Scoring
from odd_core.retrieval.searching.hit import Hit, best_first
from odd_core.retrieval.searching.localisation import SURE_WEIGHT, Localisation, expand, localise
from odd_core.retrieval.searching.query import Query, make_query

DEFAULT_TOP = 20
FRAMES_A_CLIP = 3  # on the short list, which one long shot would otherwise fill
BY_COLOUR = 0.1  # The share by which colour alone may lengthen the short list.
BY_MIRROR, MIRROR_FEATURES = 0.1, 250  # The same for mirror images, which only the strongest features look up.
LATE_HITS = 0.05  # A short list with more than this share of hits in its second half was too short.
STRONG_WEIGHT = 2 * SURE_WEIGHT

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
    detection: bool | None = None
    """Whether the detector reads the likeliest photos. By default it does unless the index settles the query."""
    effort: Effort = Effort.NORMAL
    """The detector's."""


class Searcher:
    """Finds pictures in an index. Threads may share one."""

    def __init__(self, index: Index, settings: SearchSettings | None = None) -> None:
        self.index = index
        self.settings = settings or SearchSettings()

    @classmethod
    def load(cls, folder: str | os.PathLike[str], settings: SearchSettings | None = None) -> Self:
        return cls(Index.open(folder), settings)

    def search(self, image: PictureSource, box: Box | None = None, top: int | None = DEFAULT_TOP) -> list[Hit]:
        """The `top` files most like a picture, or like a box in it. Best first.

        With `top=None`, every verified hit, and if those are few, similar files up to DEFAULT_TOP.
        """
        return self.find(make_query(image, box), top)

    def find(self, query: Query, top: int | None = DEFAULT_TOP) -> list[Hit]:
        most = top or len(self.index)
        similarity, located = self._consult_index(query, top or DEFAULT_TOP, most)
        detect = self.settings.detection
        if detect is None:
            detect = self.settings.verification and not self._is_settled(query, located, most)
        return self._hits(similarity, located, self._detect(query, located, most) if detect else {}, top)

    def _consult_index(self, query: Query, least: int, most: int) -> tuple[np.ndarray, dict[int, Localisation]]:
        """Each entry's evidence from words and colours, and the alignments of a short list."""
        index, settings = self.index, self.settings
        words = index.scores(query.entry, settings.scoring)
        colours = colour_similarity(query.entry.colours, index.colours) if settings.colour else np.zeros_like(words)
        located: dict[int, Localisation] = {}
        if settings.verification:
            length = max(settings.shortlist, 2 * least)
            located = self._locate(query, colours, round(BY_COLOUR * length), 0)
            located |= self._locate(query, words, length, most)
            if (
                settings.expansion
                and self._sure_files(located) < most
                and (wider := expand(query, list(located.values())))
            ):
                words += index.scores(wider.entry[len(query.entry) :], settings.scoring)
                found = index.file_of[[number for number, place in located.items() if place.is_verified]]
                located |= self._locate(wider, np.where(np.isin(index.file_of, found), 0, words), length // 2, most)
            mirror = query.mirrored()
            mirror_words = index.scores(mirror.entry[:MIRROR_FEATURES], settings.scoring)
            for number, place in self._locate(mirror, mirror_words, round(BY_MIRROR * length), most).items():
                if place.is_sure and (number not in located or place.weight > located[number].weight):
                    located[number], words[number] = place, max(words[number], mirror_words[number])
        colour_worth = GREY_WORTH if is_grey(query.entry.colours) else COLOUR_WORTH
        return WORDS_WORTH * words + colour_worth * colours**2, located

    def _locate(self, query: Query, scores: np.ndarray, length: int, most: int) -> dict[int, Localisation]:
        """Verify the best `length` entries, and twice as many while the list's second half has hits, up to `most`."""
        located: dict[int, Localisation] = {}
        while True:
            numbers = self._best(scores, length)
            located |= {number: localise(query, self.index.entry(number)) for number in numbers[len(located) :]}
            hits = [number for number in numbers if located[number].is_verified]
            late = sum(located[number].is_verified for number in numbers[length // 2 :])
            if len(numbers) < length or late <= LATE_HITS * length or len(set(self.index.file_of[hits])) >= most:
                return located
            length *= 2

    def _sure_files(self, located: dict[int, Localisation]) -> int:
        return len({self.index.file_of[number] for number, place in located.items() if place.is_sure})

    def _is_settled(self, query: Query, located: dict[int, Localisation], most: int) -> bool:
        """Whether reading the photos is unlikely to add a hit.

        That is so when there are enough sure hits already. It is also so for a large and detailed picture with a
        strong hit and no doubtful one, since one with faint copies too has some that the index nearly sees.
        """
        if self._sure_files(located) >= most:
            return True
        picture = query.picture
        is_detailed = len(query.entry) >= FEATURES and min(picture.width, picture.height) >= SMALL_SIDE
        has_strong_hit = any(place.weight >= STRONG_WEIGHT for place in located.values())
        has_doubt = any(place.is_doubtful for place in located.values())
        return is_detailed and picture.alpha is None and has_strong_hit and not has_doubt

    def _detect(self, query: Query, located: dict[int, Localisation], most: int) -> dict[int, Hit | None]:
        if not (len(self.index) and len(query.entry)):
            return {}
        from odd_core.retrieval.searching.feedback import detect_in_likeliest
        from odd_core.retrieval.searching.query_detector import QueryDetector

        try:
            detector = QueryDetector(query, self.settings.effort)
        except OddError:  # The query is too small or too plain for it.
            return {}
        return detect_in_likeliest(self.index, query, detector, located, most)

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

    def _hits(
        self, similarity: np.ndarray, located: dict[int, Localisation], verdicts: dict[int, Hit | None], top: int | None
    ) -> list[Hit]:
        index, places = self.index, dict(located)
        refuted = {index.file_of[number] for number, found in verdicts.items() if not found}
        scores = _score(similarity, verified=False)
        for number, place in located.items():
            if index.file_of[number] in refuted and not place.is_sure:
                places[number] = replace(place, outline=None)
            scores[number] = _score(similarity[number] + place.weight, places[number].is_verified)
        for number, found in verdicts.items():
            if found:
                weight = located[number].weight if number in located else 0
                scores[number] = _score(similarity[number] + max(weight, SURE_WEIGHT * found.score), verified=True)

        best = self._best(scores, top or max(DEFAULT_TOP, len(set(index.file_of[scores >= 0.5]))), frames=1)
        hits = []
        for number, file in zip(best, index.files_numbered(index.file_of[best]), strict=True):
            score = round(float(scores[number]), 6)
            place = places.get(number) or Localisation(index.entry(number))
            hit = verdicts.get(number) or Hit.of(file.paths[0], file.size, score, place)
            hits += [replace(hit, photo=path, score=score) for path in file.paths[:top]]
        return best_first(hits)[: top or max(DEFAULT_TOP, sum(hit.verified for hit in hits))]


def _score(evidence: np.ndarray, verified: bool) -> np.ndarray:
    return (verified + evidence / (evidence + HALFWAY[verified])) / 2
