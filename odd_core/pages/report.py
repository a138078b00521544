"""RESULTS/report.html. The finds are data in the page, which report.js shows a screenful at a time."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from odd_core.detection.types import Detection
from odd_core.io import files, outputs
from odd_core.io.filesystem import MissingFileError
from odd_core.pages.rendering import data_uri, render
from odd_core.storage.results import Row, thumbnails
from odd_core.storage.results.corrected import CorrectedResults, digest
from odd_core.storage.results.corrections import is_placed
from odd_core.storage.results.thumbnail_upkeep import ThumbnailUpkeep, closed_folders

FILE_NAME = "report.html"
MAX_CARDS = 200_000
MAX_EMBEDDED_CARDS = 2_000
MAX_ERRORS = 1_000
MAX_FOLDERS = 5


class _Card(NamedTuple):
    """The copies of one object in one photo or video frame. Cards sort by their best score."""

    score: float
    photo: str
    object: str
    picture: str
    width: int
    height: int
    reference: tuple[str, ...]
    """Its name and thumbnail, if odd matched one."""
    copies: list[list[float]]
    times: tuple[float, ...]
    page: int


def write_report(results: str, force: bool = False, replace_any: bool = False) -> str:
    """Bring the report and the thumbnails in a results folder up to date, and return the report's path.

    Args:
        force: Even if no row has changed.
        replace_any: Even if the page that is there is not odd's.
    """
    corrected, path = CorrectedResults.open(results), files.join(results, FILE_NAME)
    state = digest(corrected.fingerprint(), closed_folders(corrected.results))
    stamp = f"<!-- odd report, format 2, of {state} -->\n".encode()
    with suppress(MissingFileError):
        if not force and files.read(path).endswith(stamp):
            return path
    if not replace_any:
        outputs.REPORT.check(path, "move it, then run `odd report`")
    upkeep = ThumbnailUpkeep(replace(corrected, min_score=0))
    page = render_report(corrected, rows=upkeep.rows())
    upkeep.apply()  # First, since the stamp says that it has been done.
    files.write(path, page.encode() + stamp)
    return path


def render_report(corrected: CorrectedResults, standalone: bool = False, rows: Iterable[Row] | None = None) -> str:
    """The page. It loads thumbnails from the results folder beside it; a `standalone` one holds the best finds'.

    Args:
        rows: By default those of `corrected`.
    """
    photos = skipped = offered = 0
    folders: set[str] = set()
    errors: list[tuple[str, str]] = []
    cards: list[_Card] = []
    limit = MAX_EMBEDDED_CARDS if standalone else MAX_CARDS
    for row in corrected.rows() if rows is None else rows:
        folders.add(row.root)
        if row.error:
            skipped += 1
            if len(errors) < MAX_ERRORS:
                errors.append((files.printable(row.photo), row.error))
            continue
        photos += 1
        for card in _cards(row):
            offered += 1
            (heapq.heappush if len(cards) < limit else heapq.heappushpop)(cards, card)

    cards.sort(key=lambda card: (-card.score, card.photo))
    named = [files.printable(folder) for folder in heapq.nsmallest(MAX_FOLDERS, folders)]
    return render(
        "report.html",
        folders=named + ["…"] * (len(folders) > MAX_FOLDERS),
        photos=photos,
        skipped=skipped,
        errors=errors,
        left_out=offered - len(cards),
        data=_data(cards, corrected) | {"pictures": _embedded(cards, corrected.results.folder) if standalone else {}},
    )


def _cards(row: Row) -> Iterator[_Card]:
    groups: defaultdict[tuple[str, float | None, object], list[Detection]] = defaultdict(list)
    for detection in sorted(row.detections, key=lambda detection: -detection.score):
        groups[detection.object, detection.page or detection.moment, detection.times].append(detection)
    for (name, moment, _), copies in groups.items():
        best = copies[0]
        yield _Card(
            best.score,
            files.printable(row.photo),
            name,
            thumbnails.photo_thumbnail(row.content_hash or "", moment),
            row.width or 1,
            row.height or 1,
            (best.reference, thumbnails.reference_thumbnail(row.model, best.reference)) if best.reference else (),
            # Rounded down, so that the page and the exports agree on which side of a threshold a score is.
            [[int(copy.score * 1000 + 1e-9) / 1000, *_shape(copy)] for copy in copies],
            best.times or (),
            best.page or 0,
        )


def _shape(detection: Detection) -> list[int]:
    if not is_placed(detection):
        return []
    x, y, width, height = detection.box
    corners = detection.outline or ((x, y), (x + width, y), (x + width, y + height), (x, y + height))
    return [round(value) for corner in corners for value in corner]


def _data(cards: list[_Card], corrected: CorrectedResults) -> dict[str, Any]:
    """The cards as lists, in which what many share is a number in a table."""
    names = dict.fromkeys([*corrected.objects, *(card.object for card in cards)])
    objects = {name: number for number, name in enumerate(names)}
    folders, references = _numbering(), _numbering()
    packed = []
    for card in cards:
        folder, _, file = card.photo.rpartition("/")
        where = folders[f"{folder}/"], file, card.picture, card.width, card.height
        reference = references[card.reference] if card.reference else None
        packed.append([objects[card.object], *where, reference, card.copies, *filter(None, [card.times or card.page])])
    return {
        "minScore": corrected.min_score,
        "thumbnails": thumbnails.FOLDER,
        "objects": [[name, corrected.info(name).name] for name in objects],
        "folders": list(folders),
        "references": list(references),
        "finds": packed,
    }


def _numbering() -> defaultdict[Any, int]:
    return defaultdict(itertools.count().__next__)


def _embedded(cards: list[_Card], results: str) -> dict[str, str]:
    pictures = {}
    for name in {name for card in cards for name in (card.picture, *card.reference[1:])}:
        with suppress(MissingFileError):
            pictures[name] = data_uri(files.read(thumbnails.thumbnail_path(results, name)))
    return pictures
