"""Which files the detector reads: the index's guesses first, then those that resemble what it has found.

A small or blurred copy leaves too few features in the index to be ranked by. But it tends to look like another find,
or to stand in the same surroundings. So this is relevance feedback, with the detector as the judge.
"""

from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import numpy as np

from odd_core.errors import OddError
from odd_core.features.extract import Features, extract
from odd_core.geometry.polygons import contains
from odd_core.imaging.resizing import rescale
from odd_core.io import files
from odd_core.machine import cores
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.retrieval.indexing.colour import colour_similarity
from odd_core.retrieval.indexing.index import Index
from odd_core.retrieval.indexing.signatures import sign
from odd_core.retrieval.searching.hit import Hit
from odd_core.retrieval.searching.localisation import Localisation
from odd_core.retrieval.searching.query import Query
from odd_core.retrieval.searching.query_detector import QueryDetector

AHEAD = 12  # Files chosen before their verdicts are in. Not the number of cores, on which the hits must not depend.
PATIENCE = 64  # The search ends after this many files in a row without a find.
LENDERS = 4  # Sure hits of the index whose neighbours are looked up.
SMALL_SIDES, SMALL_FEATURES = (64, 128), 400  # The query as a distant copy shows it, by the root of its area.
COLOUR_WORTH = 2  # against one form of the query's words
QUERY_WORTH = 4  # of the query's ranking, against each of a find's
RANK_OFFSET, RANKED = 10, 1000  # of reciprocal rank fusion (Cormack et al., 2009)

Verdicts = dict[int, Hit | None]
"""By entry number: the detector's find, or None if it read the file and found nothing."""


def detect_in_likeliest(
    index: Index, query: Query, detector: QueryDetector, located: Mapping[int, Localisation], top: int
) -> Verdicts:
    """Read files until `top` of them are known to show the query, or finds have dried up."""
    priority = QUERY_WORTH * _reciprocal_ranks(_resemblance(index, query, detector))
    sure = {number: place for number, place in located.items() if place.is_sure}
    found = set(index.file_of[list(sure)].tolist())
    # A sure hit is read only if the index could outline no more than a part of the query.
    unread = ~np.isin(index.file_of, [index.file_of[number] for number, place in sure.items() if place.is_whole])
    urgent = [number for number, place in located.items() if place.is_sure or place.is_doubtful]
    urgent.sort(key=lambda number: located[number].weight)
    for number in sorted(sure, key=lambda number: -sure[number].weight)[:LENDERS]:
        priority += _neighbours(index, number, sure[number].outline)

    verdicts: Verdicts = {}
    reading: deque[tuple[int, Future[Hit | None]]] = deque()
    misses = 0
    with ThreadPoolExecutor(cores()) as pool:
        while len(found) < top:
            while len(reading) < AHEAD and unread.any() and (urgent or misses + len(reading) < PATIENCE):
                number = urgent.pop() if urgent else int(np.where(unread, priority, -np.inf).argmax())
                if unread[number]:
                    [file] = index.files_numbered(index.file_of[[number]])
                    unread[file.entries] = False
                    reading.append((number, pool.submit(_look, detector, file, float(index.times[number]))))
            if not reading:
                break
            number, future = reading.popleft()
            misses += 1
            with suppress(OddError):  # Of a file that cannot be read, the index's verdict stands.
                verdicts[number] = future.result()
            if hit := verdicts.get(number):
                misses = 0
                found.add(index.file_of[number])
                outline = np.array(hit.outline) * index.entry(number).canvas[0] / hit.width
                priority += _neighbours(index, number, outline)
        pool.shutdown(cancel_futures=True)
    return verdicts


def _resemblance(index: Index, query: Query, detector: QueryDetector) -> np.ndarray:
    """How like the query each entry is, in any of its forms and sizes, as a sum of standard scores."""

    def words(features: Features) -> np.ndarray:
        return index.scores(replace(query.entry, signatures=sign(features.descriptors)))

    def small(side: int) -> Features:
        gray, alpha = query.picture.gray, query.picture.alpha
        zoom = side / np.sqrt(gray.size)
        return extract(rescale(gray, zoom), SMALL_FEATURES, None if alpha is None else rescale(alpha, zoom))

    forms = [
        index.scores(query.entry),
        np.max([words(view) for view in detector.views], axis=0),
        *(words(small(side)) for side in SMALL_SIDES),
    ]
    colours = colour_similarity(query.entry.colours, index.colours)
    return np.sum([_standardised(form) for form in forms], axis=0) + COLOUR_WORTH * _standardised(colours)


def _neighbours(index: Index, number: int, outline: np.ndarray | None) -> np.ndarray:
    """Votes for the entries that share words with a find, or words or colours with the photo around it."""
    assert outline is not None
    entry = index.entry(number)
    inside = entry[contains(outline.astype(np.float32), entry.points)]
    rankings = index.scores(inside), index.scores(entry), colour_similarity(entry.colours, index.colours)
    return np.sum([_reciprocal_ranks(scores) * (scores > 0) for scores in rankings], axis=0)


def _look(detector: QueryDetector, file: IndexedFile, time: float) -> Hit | None:
    for path in file.paths:
        if (info := files.stat(path)) and info.size == file.size:
            return detector.find(path, file.size, time if file.is_video else None)
    raise OddError(f"{file.paths[0]}: gone or changed since it was indexed")


def _standardised(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / (scores.std() or 1)


def _reciprocal_ranks(scores: np.ndarray) -> np.ndarray:
    best = np.argpartition(-scores, min(RANKED, len(scores) - 1))[:RANKED]
    votes = np.zeros(len(scores))
    votes[best[np.argsort(-scores[best], kind="stable")]] = 1 / (RANK_OFFSET + np.arange(len(best)))
    return votes
