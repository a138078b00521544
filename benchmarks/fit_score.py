"""Fit the weights in odd_core/detection/scoring.py, print them, and show how far they travel.

    python benchmarks/fit_score.py

A logistic regression says from the evidence of an object's best find in a photo whether the object is there. Which
find is best depends on the weights, so fitting and suppression take turns. Besides each labelled set as it is, the fit
sees what the sets lack: black-and-white photos; models of every object, of three, and of one reference; references
that look uncropped; and pages of print, stripes and screenshots. The last table scores each set with weights fitted
without it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from labelled_sets import BUDGET, SETS, Photo, model_of, photos_of, references_of
from measuring import SHARED_PHOTOS
from nuisances import nuisances
from scipy.optimize import minimize
from scipy.special import expit

from odd_core.detection.detector import Detector
from odd_core.detection.merging import merge_views
from odd_core.detection.model import Model
from odd_core.detection.references import describe_reference
from odd_core.detection.scoring import WEIGHTS, Terms, probabilities
from odd_core.detection.trace import Hypothesis
from odd_core.detection.training import train
from odd_core.geometry.polygons import overlap
from odd_core.imaging.decode import Picture, from_array

SAMPLE = 25  # photos of a set under each added condition
NUISANCES = 48
ROUNDS = 3
RIDGE = 0.2  # on weights scaled by their term's deviation
EMPTY_SHARE = 3  # photos of nothing weigh this much, since collections hold far more of them than the sets do
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
AS_IT_IS = "as it is"


@dataclass(frozen=True)
class Search:
    set: str
    condition: str
    model: Model
    photo: Photo
    size: tuple[int, int] = (1, 1)  # of the scene
    zoom: float = 1  # the photo's pixels to one of the scene's
    candidates: Sequence[Hypothesis] = ()
    points: np.ndarray | None = None

    @property
    def wanted(self) -> set[str]:
        return self.photo.shows & {info.id for info in self.model.objects}


def planned() -> Iterator[tuple[Picture, list[Search]]]:
    """Each picture, with the searches to run on it."""
    models = {name: model_of(name) for name in SETS}
    everything = train([each for name in SETS for own in references_of(name).values() for each in own], []).model
    for name, model in models.items():
        references = [each for own in references_of(name).values() for each in own]
        others = [("every object", everything), ("square references", squared(name))]
        others += [
            ("three objects", train([each for own in [*references_of(name).values()][-3:] for each in own], []).model)
        ]
        others += [("one reference", train([references[at]], []).model) for at in (1, len(references) // 2 + 1)]
        for number, photo in enumerate(photos_of(name)):
            picture, sampled = photo.read(), number % max(len(photos_of(name)) // (2 * SAMPLE), 1) == 0
            own = [(AS_IT_IS, model)] if photo.path.parent.parent.name == name else []
            yield picture, [Search(name, *pair, photo) for pair in own + others * sampled]
            if sampled:
                yield (
                    replace(picture, rgb=np.dstack([picture.gray] * 3)),
                    [Search(name, "black and white", model, photo)],
                )
    for path in sorted((SHARED_PHOTOS / "unrelated/photos").iterdir()):
        yield Photo(path).read(), [Search(name, AS_IT_IS, model, Photo(path)) for name, model in models.items()]
    for file_name, pixels in nuisances(NUISANCES):
        searches = [
            Search(name, "print and stripes", model, Photo(SHARED_PHOTOS / file_name)) for name, model in models.items()
        ]
        yield from_array(pixels, BUDGET.largest_side), searches


def squared(name: str) -> Model:
    """A model of the set's references cut square, as a camera might have framed them."""
    described = []
    for each in (each for own in references_of(name).values() for each in own[:2]):
        picture = Photo(SHARED_PHOTOS / name / "references" / each.reference.name).read()
        height, width = picture.gray.shape
        side = round(0.7 * min(height, width)) if height == width else min(height, width)
        square = picture.rgb[(height - side) // 2 :, (width - side) // 2 :][:side, :side]
        described.append(describe_reference(each.reference, from_array(square, side)))
    return train(described, []).model


def gather() -> list[Search]:
    done = []
    for picture, searches in planned():
        scene = Detector(searches[0].model).describe(picture) if searches else None
        for search in searches:
            trace = Detector(search.model).search(scene)
            zoom = picture.width / trace.size[0]
            done.append(
                replace(
                    search,
                    size=trace.size,
                    zoom=zoom,
                    candidates=trace.candidates,
                    points=trace.matches.target_points.copy(),
                )
            )
    return done


def verdict(search: Search, hypothesis: Hypothesis) -> bool | None:
    """Whether a find is right, or None if the labels cannot tell."""
    name = search.model.objects[hypothesis.object].id
    if name not in search.wanted:
        # A set labels only its own objects, and a look-alike that is not enrolled passes for a half-hidden copy.
        unlabelled = search.condition == "every object" and name not in references_of(search.set) and search.photo.shows
        look_alike = (
            search.condition in ("one reference", "three objects")
            and search.photo.shows
            and search.set in ("shelves", "turntable")
        )
        return None if name in search.photo.either or unlabelled or look_alike else False
    boxes = [np.reshape(box, (2, 2)) for labelled, box in search.photo.boxes if labelled == name]
    low, high = np.reshape(hypothesis.bounds, (2, 2)).clip(0, search.size) * search.zoom
    fit = max((overlap(low + UNIT_SQUARE * (high - low), at + UNIT_SQUARE * size)[1] for at, size in boxes), default=1)
    return True if fit > 0.3 else False if fit < 0.15 else None


def judged(searches: Sequence[Search], weights: Terms) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each object's best right find and best wrong one in each search: the search, the verdict, the evidence."""
    rows = []
    for number, search in enumerate(searches):
        if search.candidates:
            scores = probabilities(np.array([hypothesis.evidence for hypothesis in search.candidates]), weights)
            scored = [
                replace(hypothesis, score=score)
                for hypothesis, score in zip(search.candidates, scores, strict=True)
                if score > 1e-3
            ]
            evidence = {hypothesis.score: hypothesis.evidence for hypothesis in scored}
            best = {
                (hypothesis.object, verdict(search, hypothesis)): hypothesis
                for hypothesis in merge_views(scored, search.points, search.model.views)[::-1]
            }
            rows += [
                (number, right, *evidence[hypothesis.score])
                for (_, right), hypothesis in best.items()
                if right is not None
            ]
    table = np.array(rows)
    return table[:, 0].astype(int), table[:, 1], table[:, 2:]


def fit(right: np.ndarray, evidence: np.ndarray, shares: np.ndarray) -> Terms:
    mean, deviation = evidence.mean(0), evidence.std(0)
    mean[0], deviation[0] = 0, 1
    standard, ridge = (evidence - mean) / deviation, RIDGE * (np.arange(len(mean)) > 0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = standard @ weights
        value = shares @ (np.logaddexp(0, logits) - right * logits) + ridge @ weights**2 / 2
        return value, shares * (expit(logits) - right) @ standard + ridge * weights

    weights = minimize(loss, np.zeros(len(mean)), jac=True).x / deviation
    weights[0] -= weights @ mean
    return Terms(*weights.round(2).tolist())


def report(searches: Sequence[Search], numbers: np.ndarray, right: np.ndarray, scores: np.ndarray) -> None:
    counts: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(4))
    for search in searches:
        counts[search.condition, search.set][0] += len(search.wanted)
    for number, is_right in zip(numbers[scores >= 0.5], right[scores >= 0.5], strict=True):
        search = searches[number]
        counts[search.condition, search.set][1:] += is_right, 1 - is_right, not search.photo.shows and not is_right
    for condition in dict.fromkeys(condition for condition, _ in counts):
        wanted, hits, wrong, alarms = np.array([counts[condition, name] for name in SETS]).T
        f1 = 2 * hits / np.maximum(wanted + hits + wrong, 1)
        each, errors = " ".join(f"{value:.2f}" for value in f1), f"{wrong.sum():.0f} wrong"
        print(f"{condition:18} f1 {f1.mean():.3f} ({each}), {errors}, {alarms.sum():.0f} of them in photos of nothing")
    for low, high in pairwise((0.05, 0.3, 0.5, 0.7, 0.9, 0.99, 1)):
        band = (low < scores) & (scores <= high)
        print(f"scores {low} to {high}: {band.sum()}, mean {scores[band].mean():.2f}, right {right[band].mean():.2f}")


def main() -> None:
    searches, weights = gather(), WEIGHTS
    sets = np.array([search.set for search in searches])
    shares = np.array([1.0 if search.condition == AS_IT_IS else 0.5 for search in searches])
    shares *= [1 if search.photo.shows else EMPTY_SHARE for search in searches]
    for _ in range(ROUNDS):
        numbers, right, evidence = judged(searches, weights)
        weights = fit(right, evidence, shares[numbers])
    print(f"WEIGHTS = {weights}\n\nFitted on all of {', '.join(SETS)}:")
    report(searches, numbers, right, probabilities(evidence, weights))

    scores = np.zeros(len(right))
    for name in SETS:
        own = sets[numbers] == name
        scores[own] = probabilities(evidence[own], fit(right[~own], evidence[~own], shares[numbers[~own]]))
    print("\nEach set left out:")
    report(searches, numbers, right, scores)


if __name__ == "__main__":
    main()
