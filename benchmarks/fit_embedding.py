"""Fit the weights in odd_core/detection/embedding/scoring.py, print them, and show how far they travel.

    python benchmarks/fit_embedding.py

Each set is searched with all its objects enrolled and with single ones, along with unrelated photos and some of the
other sets', which hold another duck, drill and can. The last table scores each set with weights fitted without it.
`clutter` is the only set of plain objects in a crowd, so there two objects at a time are left out.

`cartons` is never fitted. Training would not give its objects to the network, since each has one reference. Here they
are given to it one at a time, as a test among look-alikes. Close-ups are chosen by the present weights in every table.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from labelled_sets import BUDGET, Photo, photos_of, references_of
from measuring import SHARED_PHOTOS
from scipy.optimize import minimize
from scipy.special import expit

from odd_core.detection.detector import Detector
from odd_core.detection.embedding.exemplars import enrol
from odd_core.detection.embedding.network import Network, Tokens
from odd_core.detection.embedding.recognition import Recogniser, Recognition, joined
from odd_core.detection.embedding.scoring import WEIGHTS, Terms, score
from odd_core.detection.embedding.selection import cutouts_of, suitable
from odd_core.detection.embedding.weights import load_weights
from odd_core.detection.trace import Hypothesis
from odd_core.detection.training import train
from odd_core.detection.training.appraisal import appraise
from odd_core.detection.types import DEFAULT_MIN_SCORE
from odd_core.geometry.boxes import iou

CLUTTER, LOOK_ALIKES = "hard/clutter", "hard/cartons"
SHARES = {CLUTTER: 1, "drinks": 1.5, "tabletop": 2.5, "toys": 1.5, "turntable": 1}
EMPTY = "unrelated/photos", "ukbench/photos"
ALONE, FOREIGN_STEP, LOOK_ALIKE_STEP, CLUTTER_FOLDS = 6, 6, 3, 4
RIGHT, WRONG = 0.5, 0.25  # intersection over union; between them a region is neither
# A set's own photos are searched twice for each object, and a collection holds far more photos of nothing.
OWN_SHARE, FOREIGN_SHARE, RIGHT_SHARE = 0.5, 5, 2.5
ROUNDS, RIDGE, UNDOUBTED = 3, 1, 0.3


@dataclass(frozen=True)
class Search:
    """One model on one photo."""

    set: str
    photo: Photo
    foreign: bool  # the photo is not of this set
    objects: list[str]
    local: Sequence[Hypothesis]
    checked: Sequence[Hypothesis]  # the same, with the network's say
    recognised: list[Recognition]
    verdicts: list[bool | None]
    verified: list[Recognition]  # in close-ups

    def fold(self, candidate: Recognition) -> str:
        number = list(references_of(self.set)).index(self.objects[candidate.object])
        return f"{self.set} {number % CLUTTER_FOLDS}" if self.set == CLUTTER else self.set


class RememberingNetwork(Network):
    """The models of a set all ask for the same photo's tokens."""

    def __init__(self) -> None:
        super().__init__(load_weights())
        self.seen: dict[tuple[int, int], Tokens] = {}

    def embed(self, rgb: np.ndarray, columns: int, rows: int) -> Tokens:
        if (key := (hash(rgb.tobytes()), columns)) not in self.seen:
            self.seen[key] = super().embed(rgb, columns, rows)
        return self.seen[key]


def photos_for(name: str) -> list[Photo]:
    if name == LOOK_ALIKES:
        return [photo for photo in photos_of(name)[::LOOK_ALIKE_STEP] if photo.shows]
    others = [Photo(photo.path) for other in SHARES if other != name for photo in photos_of(other) if photo.shows]
    empty = [Photo(path) for each in EMPTY for path in sorted((SHARED_PHOTOS / each).iterdir())]
    return list(dict.fromkeys([*photos_of(name), *others[::FOREIGN_STEP], *empty]))


def searches_of(name: str) -> list[Search]:
    network, references, finders = RememberingNetwork(), references_of(name), []
    appraised = cache(lambda each: [*map(appraise, references[each])])
    names = list(references)
    alone = sorted({names[step * len(names) // ALONE] for step in range(ALONE)})
    for objects in ([] if name == LOOK_ALIKES else [names]) + [[each] for each in alone]:
        model = train([reference for each in objects for reference in references[each]], []).model
        appraisals = [appraisal for each in objects for appraisal in appraised(each)]
        chosen = [(0, cutouts_of(model, 0))] if name == LOOK_ALIKES else suitable(model, appraisals)
        exemplars = {number: enrol(network, cutouts, []) for number, cutouts in chosen}
        finders.append((objects, Detector(model), Recogniser(model, network, exemplars) if exemplars else None))
    searches = []
    for photo in photos_for(name):
        network.seen.clear()
        picture, foreign = photo.read(), not photo.path.parent.parent.match(name)
        for objects, detector, recogniser in finders[: 1 if foreign else None]:
            trace = detector.trace(picture)
            trace = replace(trace, hypotheses=[replace(each, inspection=None) for each in trace.hypotheses])
            checked, recognised = recogniser.examine(trace, picture.rgb, BUDGET) if recogniser else (trace, [])
            verified = recogniser.verify(recognised, picture.rgb, trace.size, BUDGET) if recogniser else []
            zoom = picture.width / trace.size[0]
            verdicts = [verdict(photo, objects[each.object], np.multiply(each.bounds, zoom)) for each in recognised]
            local = trace.hypotheses, checked.hypotheses
            searches.append(Search(name, photo, foreign, objects, *local, recognised, verdicts, verified))
    return searches


def verdict(photo: Photo, name: str, bounds: np.ndarray) -> bool | None:
    if name not in photo.shows:
        return None if name in photo.either else False
    box = (*bounds[:2], *(bounds[2:] - bounds[:2]))
    overlap = max((iou(box, own) for label, own in photo.boxes if label == name), default=1)
    return None if WRONG < overlap < RIGHT else bool(overlap >= RIGHT)


def rows_of(searches: Sequence[Search]) -> Iterator[tuple]:
    """A bag holds an object's right regions in one search, or its wrong ones. Its best one counts.

    A set's own look-alikes in clear view are left to the doubt, and would only make the score shy of true copies.
    """
    bags: dict[object, int] = {}
    for number, search in enumerate(each for each in searches if each.set in SHARES):
        share = SHARES[search.set] * (FOREIGN_SHARE if search.foreign else OWN_SHARE)
        for each, right in zip(search.recognised, search.verdicts, strict=True):
            if right is not None and (search.foreign or each.doubt < UNDOUBTED):
                bag = bags.setdefault((number, each.object, right), len(bags))
                yield each.evidence, right, bag, share * (RIGHT_SHARE if right else 1), search.fold(each)


def fit(evidence: np.ndarray, right: np.ndarray, bags: np.ndarray, shares: np.ndarray) -> Terms:
    """Logistic regression, taking turns with choosing each bag's best."""
    weights, penalty = np.array(WEIGHTS), RIDGE * evidence.var(axis=0)

    def loss(weights: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        logits = evidence[rows] @ weights
        value = shares[rows] @ (np.logaddexp(0, logits) - right[rows] * logits) + penalty @ weights**2 / 2
        return value, shares[rows] * (expit(logits) - right[rows]) @ evidence[rows] + penalty * weights

    for _ in range(ROUNDS):
        order = np.lexsort((-evidence @ weights, bags))
        weights = minimize(loss, weights, order[np.diff(bags[order], prepend=-1) > 0], jac=True).x
    return Terms(*weights.round(2).tolist())


def report(searches: Sequence[Search], weights: Callable[[str], Terms] | None) -> None:
    """`weights` gives those for a fold. Without it, the network has no say."""
    counts = Counter[tuple[str, str]]()
    for search in searches:
        rescored = [
            replace(each, score=score(Terms(*each.evidence), each.doubt, weights(search.fold(each))))
            for each in (search.recognised if weights else ())
        ]
        hypotheses = joined(search.checked, rescored + search.verified) if weights else search.local
        found = (each for each in hypotheses if each.score >= DEFAULT_MIN_SCORE)
        named = {search.objects[each.object] for each in found} - search.photo.either
        condition = "alone" if len(search.objects) == 1 else "foreign" if search.foreign else "all"
        counts[search.set, f"{condition} wanted"] += len(search.photo.shows.intersection(search.objects))
        counts[search.set, f"{condition} named"] += len(named)
        counts[search.set, f"{condition} right"] += len(named & search.photo.shows)
    for name in dict.fromkeys(search.set for search in searches):
        print(f"{name:13}", end="")
        for condition in ("all", "alone") if name in SHARES else ("alone",):
            wanted, named, right = (counts[name, f"{condition} {what}"] for what in ("wanted", "named", "right"))
            print(
                f"{condition}: f1 {2 * right / (wanted + named):.3f}, precision {right / max(named, 1):.3f}", end="; "
            )
        print(f"{counts[name, 'foreign named']} finds in other photos")


def main(searches: Sequence[Search]) -> None:
    *columns, folds = map(np.array, zip(*rows_of(searches), strict=True))
    weights = fit(*columns)
    print(f"{weights}\n\nLocal features alone:")
    report(searches, None)
    print("\nFitted on all sets:")
    report(searches, lambda _: weights)
    print("\nLeft out of the fit:")
    report(searches, cache(lambda fold: fit(*(column[folds != fold] for column in columns))))


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        main([search for searches in pool.map(searches_of, [*SHARES, LOOK_ALIKES]) for search in searches])
