"""Finding references: in a folder for each object, as loose files, or as boxes in labelled scenes."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from odd_core.detection.types import ObjectInfo, Reference
from odd_core.errors import OddError
from odd_core.formats.coco import LabelledPhoto, parse_coco
from odd_core.formats.label_paths import PhotoLookup
from odd_core.formats.object_file import ObjectFile, parse_object_file
from odd_core.imaging.kinds import MAX_BYTES, PHOTO_SUFFIXES, PICTURE_SUFFIXES, REFERENCE_SUFFIXES, suffix
from odd_core.io import files
from odd_core.io.filesystem import FileInfo
from odd_core.spelling import folded
from odd_core.storage.listing import Selection

MAX_REFERENCES = 50_000
OBJECT_FILE = "object.toml"


@dataclass(frozen=True)
class ReferenceFile:
    """A picture file and the references in it: itself, or the boxes of a scene."""

    path: str
    references: tuple[Reference, ...]
    drawn_on: tuple[int, int] | None = None  # the size that the boxes assume, if it may differ from the picture's


@dataclass(frozen=True, order=True)
class Skipped:
    name: str
    cause: str


TrainingInput = ReferenceFile | ObjectInfo | Skipped


def find_references(path: str, boxes: str | None = None, exclude: Sequence[str] = ()) -> list[TrainingInput]:
    """List what a model is trained from, opening no picture.

    Args:
        path: A folder with a folder or a file for each object; or, with `boxes`, the folder of the scenes.
        boxes: A COCO file.
    """
    labelled = PhotoLookup(parse_coco(files.read(boxes), boxes).photos) if boxes else None
    listed = _list(path, exclude)
    pictures = {name: file for name, file in listed.items() if suffix(name) in PHOTO_SUFFIXES}
    if labelled:
        found = list(_in_scenes(pictures, labelled, path))
    else:
        found = [_whole(name, file) for name, file in listed.items() if not _is_toml(name)]

    references = [reference for item in found if isinstance(item, ReferenceFile) for reference in item.references]
    if not references:
        raise OddError(_why_none(path, boxes, found))
    check_reference_count(len(references), boxes or path)
    objects = {reference.object for reference in references}
    if not labelled:
        objects |= {_object_of(name) for name in listed if _looks_like_reference(name)}
    described = list(_objects(objects, listed))
    object_files = [each for each in described if isinstance(each, ObjectFile)]
    infos = [each.info if isinstance(each, ObjectFile) else each for each in described]
    return [*(found if labelled else _with_boxes(found, object_files)), *infos]


def check_reference_count(count: int, source: str) -> None:
    if count > MAX_REFERENCES:
        raise OddError(f"{source}: {count:,} references are more than the limit of {MAX_REFERENCES:,}")


def _list(path: str, exclude: Sequence[str]) -> dict[str, FileInfo]:
    """The files by relative path. A subfolder that cannot be listed is an error, or the model would lack its object."""
    sources = Selection([path], exclude).resolve(output=path)
    listed = {file.path.rpartition("/")[2]: file for file in sources.named}
    for folder in sources.folders:
        for file in files.walk(folder, sources.rules.skipper(folder)):
            listed[file.path.removeprefix(files.join(folder, ""))] = file
    return {files.printable(name): listed[name] for name in sorted(listed)}


def _looks_like_reference(name: str) -> bool:
    return suffix(name) in PICTURE_SUFFIXES


def _is_toml(name: str) -> bool:
    return ".toml" in name.rpartition("/")[2].lower()


def _object_of(name: str) -> str:
    folder, inside, _ = name.partition("/")
    return _object_id(folder if inside else name.rpartition(".")[0])


def _object_id(spelling: str) -> str:
    """macOS stores accents decomposed. An id must not depend on where the references were kept."""
    return unicodedata.normalize("NFC", spelling.strip() or spelling)


def _whole(name: str, file: FileInfo) -> ReferenceFile | Skipped:
    if suffix(name) not in REFERENCE_SUFFIXES:
        kind = f"{suffix(name)} files" if suffix(name) else "files without an extension"
        return Skipped(name, f"{kind} cannot be references: if it is a picture, save it as JPEG, PNG or SVG")
    return _unless_oversized(name, file, ReferenceFile(file.path, (Reference(_object_of(name), name),)))


def _unless_oversized(name: str, file: FileInfo, found: ReferenceFile) -> ReferenceFile | Skipped:
    return found if file.size <= MAX_BYTES else Skipped(name, f"larger than the limit of {MAX_BYTES >> 20} MiB")


def _in_scenes(pictures: dict[str, FileInfo], labelled: PhotoLookup, folder: str) -> Iterator[ReferenceFile | Skipped]:
    candidates = defaultdict(list)
    for name, file in pictures.items():
        candidates[labelled.number_of(file.path)].append(name)
    # Labelling tools often record folders of the machine that they ran on.
    by_file_name = defaultdict(list)
    for name in candidates[None]:
        by_file_name[_file_name(name)].append(name)
    file_names = Counter(_file_name(photo.name) for photo in labelled.photos)

    for number, photo in enumerate(labelled.photos):
        if all(label.crowd for label in photo.annotations):
            continue
        file_name = _file_name(photo.name)
        names = candidates[number] or (by_file_name[file_name] if file_names[file_name] == 1 else [])
        match [photo.name] if photo.name in names else names:
            case []:
                yield Skipped(photo.name, f"no such picture in {files.printable(folder)}")
            case [name]:
                yield from _in_scene(name, pictures[name], photo)
            case [first, second, *_]:
                yield Skipped(photo.name, f"could be {first} or {second}: give its folder in the labels")


def _file_name(path: str) -> str:
    return folded(path.rpartition("/")[2])


def _in_scene(name: str, file: FileInfo, photo: LabelledPhoto) -> Iterator[ReferenceFile | Skipped]:
    references = {}
    for label in photo.annotations:
        if label.crowd:
            continue
        if label.box is None or min(label.box[2:]) < 1:
            yield Skipped(name, f"its label for {label.object} has no box")
            continue
        object_id, region = _object_id(label.object), ",".join(f"{value:.0f}" for value in label.box)
        reference = Reference(object_id, f"{object_id}/{name}#xywh={region}", label.box)
        references[reference.name] = reference
    if references:
        yield _unless_oversized(name, file, ReferenceFile(file.path, tuple(references.values()), photo.size))


def _objects(ids: set[str], listed: dict[str, FileInfo]) -> Iterator[ObjectFile | ObjectInfo | Skipped]:
    described: dict[str, FileInfo] = {}
    for name, file in listed.items():
        if not _is_toml(name):
            continue
        owner, inside = _object_of(name), name.partition("/")[2]
        if owner not in ids or suffix(name) != ".toml" or inside.lower() not in ("", OBJECT_FILE):
            yield Skipped(name, f"describes no object: name it OBJECT/{OBJECT_FILE} or OBJECT.toml")
        elif described.setdefault(owner, file) != file:
            raise OddError(f"{described[owner].path} and {file.path} both describe {owner}: keep one")
    for object_id in sorted(ids):
        if source := described.get(object_id):
            yield parse_object_file(files.read(source.path), source.path, object_id)
        else:
            yield ObjectInfo(object_id, object_id)


def _with_boxes(
    found: Sequence[ReferenceFile | Skipped], object_files: Sequence[ObjectFile]
) -> list[ReferenceFile | Skipped]:
    """Give references the boxes that their object files name."""
    names = defaultdict(list)
    for reference in (each for item in found if isinstance(item, ReferenceFile) for each in item.references):
        names[reference.object].append(reference.name)
    boxes = {}
    for file in object_files:
        own = names[file.info.id]
        for given, box in file.boxes.items():
            meant = [name for name in own if not given or folded(given) in map(folded, (name, name.partition("/")[2]))]
            if len(meant) != 1:
                problem = f'"{given}" is not one of its pictures' if given else "box needs an object with one picture"
                examples = ", ".join(f'"{name.partition("/")[2] or name}"' for name in own[:3])
                raise OddError(f"{file.source}: {problem}; under [boxes], name one such as {examples}")
            boxes[meant[0]] = box
    return [
        replace(item, references=tuple(replace(each, box=boxes.get(each.name)) for each in item.references))
        if isinstance(item, ReferenceFile)
        else item
        for item in found
    ]


def _why_none(path: str, boxes: str | None, found: Sequence[TrainingInput]) -> str:
    skipped = [item for item in found if isinstance(item, Skipped)]
    if first := min(skipped, key=lambda item: not _looks_like_reference(item.name), default=None):
        return f"{boxes or path} gives no usable reference; for example {first.name}: {first.cause}"
    if boxes:
        return f"{boxes} has no boxes"
    return f"{path} holds no pictures: give each object a folder of them, or one file named after it"
