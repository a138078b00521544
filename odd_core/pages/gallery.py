"""The data behind the report and the review page, as templates/report_data.js reads it."""

import heapq
import itertools
import shlex
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from odd_core.detection.types import Detection
from odd_core.formats.scores import score_in_thousandths
from odd_core.imaging.kinds import is_video
from odd_core.io import files
from odd_core.pages.rendering import render
from odd_core.storage.results import Results, Row, thumbnails
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import Verdict
from odd_core.storage.results.marks import Mark
from odd_core.storage.results.totals import Totals

MAX_FINDS = 200_000
MAX_ERRORS = 1_000
MAX_FOLDERS = 5
MARKS_TO_LEARN_FROM = 3


@dataclass
class Gallery:
    """The stored rows that a page shows, and the counts of all rows."""

    rows: list[Row] = field(default_factory=list)
    floor: float = 0
    """Finds that rank lower are left out."""
    left_out: int = 0
    blanks_left_out: int = 0
    totals: Totals = field(default_factory=Totals)
    with_finds: int = 0
    skipped: int = 0
    errors: list[tuple[str, str]] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)
    _model_since: datetime | None = None

    @classmethod
    def collect(
        cls, corrected: CorrectedResults, rows: Iterable[Row], limit: int, floor: float = 0, blanks: int = 0
    ) -> Self:
        """Keep the stored rows of the `limit` best finds from `floor` up, and `blanks` rows without any candidate."""
        gallery, order, offered = cls(floor=floor), itertools.count(), 0
        best: list[tuple[float, int, Row]] = []
        for row in rows:
            gallery.folders.add(row.root)
            if row.error:
                gallery.skipped += 1
                if len(gallery.errors) < MAX_ERRORS:
                    gallery.errors.append((files.printable(row.photo), row.error))
                continue
            shown = corrected.shown(row)
            gallery.count(shown)
            if row.detections or shown.detections:
                for rank in map(_rank, corrected.verdicts(row)):
                    if rank >= floor:
                        offered += 1
                        (heapq.heappush if len(best) < limit else heapq.heappushpop)(best, (rank, -next(order), row))
            elif len(gallery.rows) < blanks:
                gallery.rows.append(row)
            elif blanks:
                gallery.blanks_left_out += 1
        gallery.rows += {row.photo: row for _, _, row in best}.values()
        gallery.rows.sort(key=lambda row: row.photo)
        if offered > limit:
            gallery.floor = best[0][0]
            gallery.left_out = offered - sum(len(gallery.verdicts(corrected, row)) for row in gallery.rows)
        return gallery

    def count(self, shown: Row, sign: Literal[1, -1] = 1) -> None:
        self.totals.add(shown, sign)
        self.with_finds += sign * bool(shown.detections)

    def verdicts(self, corrected: CorrectedResults, row: Row) -> list[Verdict]:
        return [verdict for verdict in corrected.verdicts(row) if _rank(verdict) >= self.floor]

    def data(self, corrected: CorrectedResults, rows: Iterable[Row]) -> dict[str, Any]:
        """Some rows as lists, in which what many share is a number in a table, and the totals of all."""
        objects, folders, references = _numbering(), _numbering(), _numbering()
        photos = []
        for row in rows:
            finds = []
            for verdict in self.verdicts(corrected, row):
                find = verdict.find
                packed = [find_id(find), objects[find.object], score_in_thousandths(find.score)]
                reference = references[row.model, find.reference] if find.reference else None
                outline = [round(value) for corner in find.outline for value in corner]
                finds.append([*packed, reference, outline, *filter(None, [_details(verdict, corrected)])])
            folder, _, file = files.printable(row.photo).rpartition("/")
            where = [folders[f"{folder}/"], file, picture_name(row), row.width or 1, row.height or 1]
            photos.append([*where, finds, *[1] * is_video(row.photo)])
        totals = self.totals.by_object()
        names = {name: corrected.info(name).name for name in [*objects, *(total.object for total in totals)]}
        if marks := corrected.marks():  # Most results have none, and thousands of runs.
            self._model_since = self._model_since or _latest_model_since(corrected.results)
        learnable = objects_to_learn(marks, self._model_since) if self._model_since else []
        return {
            "objects": list(names.items()),
            "folders": list(folders),
            "references": [[name, thumbnails.reference_thumbnail(model, name)] for model, name in references],
            "photos": photos,
            "withFinds": self.with_finds,
            "totals": [total._asdict() for total in totals],
            "learnable": [corrected.info(name).name for name in learnable],
        }

    def page(self, corrected: CorrectedResults, live: bool = False, **more: Any) -> str:
        """The report, or if `live` the review page. `more` is added to its data."""
        run, results = corrected.results.latest_run(), files.printable(files.absolute(corrected.results.folder))
        model = shlex.quote(files.printable(run.model_path or "FILE"))
        named = [files.printable(folder) for folder in heapq.nsmallest(MAX_FOLDERS, self.folders)]
        enrolled = [[info.id, info.name] for info in corrected.results.objects(run.model)]
        settings = {"live": live, "minScore": corrected.min_score, "results": results, "thumbnails": thumbnails.FOLDER}
        return render(
            "report.html",
            live=live,
            gallery=self,
            folders=named + ["…"] * (len(self.folders) > MAX_FOLDERS),
            review_command=f"odd review {shlex.quote(results)}",
            learn_command=f"odd train REFERENCES --model {model} --learn-from {shlex.quote(results)}",
            data=self.data(corrected, self.rows) | settings | {"enrolled": enrolled} | more,
        )


def objects_to_learn(marks: Iterable[Mark], model_since: datetime) -> list[str]:
    """The objects with enough marks on finds or boxes that the latest model, first used then, cannot have seen."""
    counts = Counter(mark.object for mark in marks if mark.place and mark.time > model_since)
    return sorted(name for name, count in counts.items() if count >= MARKS_TO_LEARN_FROM)


def _latest_model_since(results: Results) -> datetime:
    """When the latest run's model was first used. It reads the record of every run."""
    latest = results.latest_run()
    return min(run.time for run in [latest, *results.runs()] if run.model == latest.model)


def picture_name(row: Row) -> str:
    """What a page calls a file's contents."""
    return thumbnails.photo_thumbnail(row.content_hash or "")


def find_id(find: Detection) -> int:
    """Tells a find from the others in its picture, whatever marks are added."""
    return zlib.crc32(struct.pack("4d", *find.box) + ascii((find.object, find.page, find.moment)).encode())


def _details(verdict: Verdict, corrected: CorrectedResults) -> dict[str, Any]:
    find, mark, shows = verdict
    details: dict[str, Any] = {"page": find.page, "moment": find.moment, "times": find.times, "reason": find.reason}
    if mark:
        details |= {"verdict": "confirmed" if shows else "rejected", "marked": round(mark.time.timestamp() * 1000)}
        if mark.instead_of:
            details["was" if shows else "now"] = corrected.info(mark.instead_of if shows else mark.object).name
    return {name: value for name, value in details.items() if value is not None}


def _rank(verdict: Verdict) -> float:
    return 1 if verdict.shows else verdict.find.score


def _numbering() -> defaultdict[Any, int]:
    return defaultdict(itertools.count().__next__)
