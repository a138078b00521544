"""Choosing the objects that the network may speak for, and adding it to their model.

It knows kinds of thing and not copies. That suits a plain object, and a printed one that turns, whose print is often
out of sight but whose colours are not. One logo, book or building is much like the next to it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from odd_core.detection.embedding.colours import likeness
from odd_core.detection.embedding.cutouts import Cutout, object_view, object_view_among
from odd_core.detection.embedding.exemplars import chroma_of, enrol, palette_of
from odd_core.detection.embedding.network import Network, Weights
from odd_core.detection.learning.lessons import Lesson
from odd_core.detection.model import ReferenceViews, named_arrays
from odd_core.detection.training import Training
from odd_core.detection.training.appraisal import Appraisal, plain_objects, solids

MOST_OBJECTS = 100  # each adds about 5 ms to a photo
_MOST_REFERENCES = 48  # of an object, spread over its list
_SEVERAL_SIDES = 3  # references
_SAME_COLOURS = 0.86  # the likeness of a reference's palette to the nearest other's. A logo comes in any colours.
_GREY = 0.14  # a chroma that most stone and concrete stay below


def with_network(
    training: Training, weights: Weights, appraisals: Sequence[Appraisal], lessons: Sequence[Lesson]
) -> Training:
    """If no object suits the network, the model stays as it is, and needs no extra."""
    chosen = dict(islice(suitable(training.reference_views, appraisals), MOST_OBJECTS))
    if not chosen:
        return training
    network, arrays = Network(weights), named_arrays("network", weights)
    counter_examples = {lesson.object: lesson.counter_examples for lesson in lessons}
    for number, cutouts in chosen.items():
        own = counter_examples.get(training.reference_views.objects[number].id, ())
        rejected = [Cutout.of_reference(each, object_view(each)) for each in own]
        arrays |= named_arrays(f"exemplars.{number}", enrol(network, cutouts, rejected))
    return training.with_embedded(sorted(chosen), arrays)


def cutouts_of(model: ReferenceViews, number: int) -> dict[int, Cutout]:
    """One for each of an object's references, by the number of its view."""
    views, own = model.views, np.flatnonzero(model.views.objects == number)
    references = np.unique(views.references[own])
    references = references[np.linspace(0, len(references) - 1, min(len(references), _MOST_REFERENCES), dtype=int)]
    groups = (own[views.references[own] == reference] for reference in references)
    chosen = (int(group[object_view_among(views.negative[group].tolist())]) for group in groups)
    return {view: Cutout.of_view(model, view) for view in chosen}


def suitable(model: ReferenceViews, appraisals: Sequence[Appraisal]) -> Iterator[tuple[int, Mapping[int, Cutout]]]:
    """The plainest first."""
    numbers, plain = {info.id: number for number, info in enumerate(model.objects)}, set(plain_objects(appraisals))
    for name, own in solids(appraisals).items():
        if name in plain or len(own) >= _SEVERAL_SIDES:
            cutouts = cutouts_of(model, numbers[name])
            if name in plain or _has_its_own_colours(list(cutouts.values())):
                yield numbers[name], cutouts


def _has_its_own_colours(cutouts: Sequence[Cutout]) -> bool:
    palettes = np.array([palette_of(cutout) for cutout in cutouts])
    nearest = (likeness(palettes, palettes) - np.eye(len(palettes))).max(axis=1)
    return bool(nearest.mean() >= _SAME_COLOURS) and chroma_of(cutouts) >= _GREY
