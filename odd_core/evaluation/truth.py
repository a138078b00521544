"""Tying the names in labels to the photos and objects in results."""

from collections.abc import Iterable
from dataclasses import replace

from odd_core.detection.types import ObjectInfo
from odd_core.formats.coco import Labels
from odd_core.formats.label_paths import PhotoLookup
from odd_core.spelling import folded


class Truth(PhotoLookup):
    """Labels in the terms of a model: one entry a photo, with objects under their ids.

    Attributes:
        objects: The ids of everything that is labelled or was looked for, sorted.
        unknown_objects: Labelled, but never looked for.
        unlabelled_objects: Looked for, but not mentioned by the labels.
    """

    def __init__(self, labels: Labels, looked_for: Iterable[ObjectInfo]) -> None:
        known = {info.id: info.name for info in looked_for}
        by_spelling = _unambiguous(known.items()) | _unambiguous(zip(known, known, strict=True))
        ids = {name: name if name in known else by_spelling.get(folded(name), name) for name in labels.objects}

        super().__init__(
            replace(photo, annotations=tuple(replace(label, object=ids[label.object]) for label in photo.annotations))
            for photo in labels.photos
        )
        labelled = {label.object for photo in self.photos for label in photo.annotations if not label.crowd}
        self.objects = tuple(sorted(labelled | known.keys()))
        self.unknown_objects = tuple(sorted(labelled - known.keys()))
        self.unlabelled_objects = tuple(sorted(known.keys() - ids.values()))


def _unambiguous(spellings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map each folded spelling to its id, leaving out those that several ids share."""
    owners: dict[str, list[str]] = {}
    for owner, spelling in spellings:
        owners.setdefault(folded(spelling), []).append(owner)
    return {spelling: ids[0] for spelling, ids in owners.items() if len(ids) == 1}
