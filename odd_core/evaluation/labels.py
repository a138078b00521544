"""Reading labels: a COCO file, or a CSV with a row for each photo and object in it."""

import csv
import io
import re

from odd_core.errors import OddError
from odd_core.formats.coco import Annotation, LabelledPhoto, Labels, parse_coco
from odd_core.imaging.kinds import is_media
from odd_core.io import files

SEPARATORS = ",;\t|"
PHOTO_HEADER = re.compile(r"(photo|image|picture|file)s?([ _-]?(name|path))?|path", re.IGNORECASE)
OBJECT_HEADER = re.compile(r"(object|label|class|category|tag)s?([ _-]?name)?", re.IGNORECASE)


def read_labels(path: str) -> Labels:
    """Return the labels in a COCO file (named *.json) or a CSV file (any other name)."""
    parse = parse_coco if path.lower().endswith(".json") else parse_csv
    labels = parse(files.read(path), path)
    if not labels.photos:
        raise OddError(f"{path} labels no photos")
    return labels


def parse_csv(data: bytes, source: str) -> Labels:
    """Return the labels in a table of photo and object. An empty object says that the photo shows nothing."""
    try:
        pairs = _pairs(data.decode("utf-8-sig"), source)
    except UnicodeDecodeError:
        raise OddError(f'{source} is not UTF-8 text: save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise OddError(f"{source} is not valid CSV: {error}") from None
    annotations: dict[str, list[Annotation]] = {}
    for photo, shown in pairs:
        annotations.setdefault(photo.replace("\\", "/"), []).extend([Annotation(shown)] if shown else [])
    photos = tuple(LabelledPhoto(name, tuple(found)) for name, found in annotations.items())
    return Labels(photos, tuple(dict.fromkeys(shown for _, shown in pairs if shown)))


def _pairs(text: str, source: str) -> list[tuple[str, str]]:
    """Return (photo, object) from the rows below the header, under whichever separator gives one."""
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
        if rows and _is_bare_pair(rows[0][1]):
            rows.insert(0, (0, ["photo", "object"]))
        for number, (_, header) in enumerate(rows):
            photo, shown = _column(header, PHOTO_HEADER), _column(header, OBJECT_HEADER)
            if photo is not None and shown is not None:
                body = [(line, row) for line, row in rows[number + 1 :] if row != header]
                return [_pair(row, photo, shown, len(header), f"{source}, line {line}") for line, row in body]
    raise OddError(f'{source} needs a header row with the columns "photo" and "object" (a COCO file is named *.json)')


def _is_bare_pair(row: list[str]) -> bool:
    return len(row) == 2 and is_media(row[0])


def _column(header: list[str], pattern: re.Pattern[str]) -> int | None:
    return next((column for column, title in enumerate(header) if pattern.fullmatch(title)), None)


def _pair(row: list[str], photo: int, shown: int, columns: int, place: str) -> tuple[str, str]:
    if any(row[columns:]):
        raise OddError(f"{place} has more cells than the header: give each object its own row, and quote separators")
    cells = row + [""] * columns
    if not cells[photo]:
        raise OddError(f"{place} names no photo")
    return cells[photo], cells[shown]
