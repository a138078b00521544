"""From the user's reference pictures to a model, without Beam."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from odd_core.detection.embedding.network import Weights
from odd_core.detection.embedding.selection import with_network
from odd_core.detection.learning.lessons import Lesson, train_with
from odd_core.detection.model import Model
from odd_core.detection.references import DescribedReference, describe_reference, read_reference
from odd_core.detection.training.appraisal import appraise, too_plain
from odd_core.detection.types import ObjectInfo, Reference
from odd_core.errors import BrokenPhotoError, OddError
from odd_core.imaging.decode import Picture
from odd_core.imaging.sources import PictureSource
from odd_core.io import files
from odd_core.io.failures import describe_failure
from odd_core.io.filesystem import MissingFileError
from odd_core.learning import learn_from_results
from odd_core.machine import cores
from odd_core.storage.references import ReferenceFile, Skipped, check_reference_count, find_references

ASPECT_TOLERANCE = 0.02  # between a scene and the size in its labels; more than rounding explains

NamedPictures = Mapping[str, PictureSource | Sequence[PictureSource]]


def train_model(
    references: str | os.PathLike[str] | NamedPictures,
    learn_from: str | os.PathLike[str] | None = None,
    *,
    learned: bool = False,
    weights: str | os.PathLike[str] | None = None,
) -> Model:
    """Learn objects from a folder as `odd train` does, or from a mapping of each object's name to its pictures.

    A file in the folder that cannot be used, or a picture that is too plain or is cut down, gives a warning.
    `learn_from` names results whose marked finds are learned too.
    `learned` adds the network for the objects that suit it. So does `weights`, a folder to take it from
    instead of Hugging Face.

    Raises:
        OddError: A picture in the mapping cannot be used, no reference can, or the network cannot be had.
    """
    network = fetch_network(os.fspath(weights) if weights else None) if learned or weights else None
    with ThreadPoolExecutor(cores()) as pool:
        if isinstance(references, Mapping):
            parts: list[object] = list(pool.map(_describe_named, *zip(*_named(references), strict=True)))
        else:
            parts = list(found := find_references(os.fspath(references)))
            pictures = [item for item in found if isinstance(item, ReferenceFile)]
            parts += [part for described in pool.map(describe_file, pictures) for part in described]
        references_read = [part for part in parts if isinstance(part, DescribedReference)]
        appraisals = list(pool.map(appraise, references_read))
        if learn_from:
            parts += learn_from_results(os.fspath(learn_from), references_read, pool)
    for skipped in sorted({part for part in parts if isinstance(part, Skipped)}):
        warnings.warn(f"skipped {skipped.name}: {skipped.cause}", stacklevel=2)
    lessons = [part for part in parts if isinstance(part, Lesson)]
    training = train_with(lessons, references_read, [part for part in parts if isinstance(part, ObjectInfo)])
    if network:
        training = with_network(training, network, appraisals, lessons)
    for reference in too_plain(training, appraisals):
        advice = "" if network else "; for a solid object, try learned=True"
        warnings.warn(f"{reference.name} is too plain to be found{advice}", stacklevel=2)
    for reference in training.cut_down:
        warnings.warn(f"{reference.name} was cut down to what stands out from its backdrop", stacklevel=2)
    return training.model


def fetch_network(folder: str | None) -> Weights:
    from odd_core.detection.embedding.weights import load_weights  # It needs the `learned` extra.

    return load_weights(folder)


def describe_file(file: ReferenceFile) -> list[DescribedReference | Skipped]:
    """Each of the references in one picture file, or why it cannot be used.

    A failure that may pass is raised, since a model without the object would have its tags deleted.
    """
    try:
        picture = read_reference(files.read(file.path), any(reference.box for reference in file.references))
        scale = _scale_of_boxes(picture, file.drawn_on) if file.drawn_on else 1.0
    except (MissingFileError, BrokenPhotoError) as error:
        return [Skipped(reference.name, describe_failure(error, file.path)) for reference in file.references]
    return [_describe_or_skip(_scaled(reference, scale), picture) for reference in file.references]


def _named(references: NamedPictures) -> Iterator[tuple[Reference, PictureSource]]:
    listed: dict[str, Any] = {name: own if isinstance(own, list | tuple) else [own] for name, own in references.items()}
    check_reference_count(sum(map(len, listed.values())), "the mapping")
    if not listed:
        raise OddError("there are no references: give each object's name one picture or a list of them")
    for name, pictures in listed.items():
        if not (isinstance(name, str) and name.strip() and pictures):
            raise OddError(f"{name!r}: an object needs a name and at least one picture")
        yield from ((Reference(name, f"{name}/{number}"), picture) for number, picture in enumerate(pictures, 1))


def _describe_named(reference: Reference, source: PictureSource) -> DescribedReference:
    try:
        return describe_reference(reference, source)
    except OddError as error:
        raise type(error)(f"{reference.name}: {error}") from error


def _describe_or_skip(reference: Reference, picture: Picture) -> DescribedReference | Skipped:
    try:
        return describe_reference(reference, picture)
    except BrokenPhotoError as error:
        return Skipped(reference.name, str(error))


def _scale_of_boxes(picture: Picture, drawn_on: tuple[int, int]) -> float:
    """Labelling tools often work on a smaller copy of a scene."""
    across, down = picture.width / drawn_on[0], picture.height / drawn_on[1]
    if abs(across / down - 1) > ASPECT_TOLERANCE:
        raise BrokenPhotoError(
            f"its boxes were drawn on {drawn_on[0]}x{drawn_on[1]} pixels, "
            f"but it is displayed as {picture.width}x{picture.height}"
        )
    return across


def _scaled(reference: Reference, scale: float) -> Reference:
    if reference.box is None:
        return reference
    x, y, width, height = (value * scale for value in reference.box)
    return replace(reference, box=(x, y, width, height))
