"""Which labelled photo a file is. Labels give a file name, or any end of its path."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace

from odd_core.formats.coco import LabelledPhoto
from odd_core.spelling import folded


class PhotoLookup:
    """`photos` are in the order of the labels, those of one path merged. A photo's place there is its number."""

    def __init__(self, photos: Iterable[LabelledPhoto]) -> None:
        merged: dict[str, LabelledPhoto] = {}
        for photo in photos:
            earlier = merged.get(tail := _tail(photo.name), LabelledPhoto(photo.name))
            merged[tail] = replace(photo, annotations=earlier.annotations + photo.annotations)
        self.photos = tuple(merged.values())
        self._exact = {tail: number for number, tail in enumerate(merged)}
        self._folded = {folded(tail): number for tail, number in self._exact.items()}

    def number_of(self, path: str) -> int | None:
        """Return the number of the label that spells out most of the end of `path`, in any letter case."""
        parts = path.split("/")
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            if (number := self._exact.get(tail, self._folded.get(folded(tail)))) is not None:
                return number
        return None


def _tail(name: str) -> str:
    """Return a label's path without the steps, such as ./ and ../, that no full path ends with."""
    return name if "://" in name else "/".join(part for part in posixpath.normpath(name).split("/") if part != "..")
