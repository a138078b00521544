"""The evaluation page: curves, the table of objects, and near misses and false alarms as pictures."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from odd_core.errors import OddError
from odd_core.evaluation.summary import Evaluation, Figures
from odd_core.evaluation.table import notes, tabulate
from odd_core.evaluation.tally import Mistake
from odd_core.imaging.drawing import thumbnail
from odd_core.imaging.frames import read_frame
from odd_core.io import files
from odd_core.pages.rendering import render
from odd_core.storage.results.thumbnails import frame_of

PICTURE_SIDE = 1024
MOST_PICTURED = 24  # of each kind of mistake
MOST_CHARTED = 200  # objects; with more, the page would be slow to open
_QUARTERS = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class Series:
    name: str
    tone: str
    points: Sequence[tuple[float, float]]  # in the unit square


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    x_ticks: Sequence[tuple[float, str]]
    lines: Sequence[Series]
    marks: Sequence[Series] = ()


@dataclass(frozen=True)
class Card:
    mistake: Mistake
    path: str
    jpeg: bytes | None = None
    width: int = 0
    height: int = 0


def evaluation_page(evaluation: Evaluation, source: str, results: str) -> str:
    """Return the page as one file. It reads the photos of the mistakes that it shows; `source` names the labels."""
    figures, table, picture = evaluation.figures, tabulate(evaluation.figures), cache(_picture)
    pictured = pictured_photos(evaluation)

    def card(mistake: Mistake) -> Card:
        path, frame = files.printable(mistake.photo), frame_of(mistake.best) if mistake.best else None
        return Card(mistake, path, *picture(mistake.photo, frame)) if mistake.photo in pictured else Card(mistake, path)

    return render(
        "evaluation.html",
        all=figures,
        source=source,
        results=shlex.quote(files.printable(files.absolute(results))),
        table=table,
        notes=notes(figures),
        charts=partial(_charts, min_score=figures["min_score"], beta=figures["beta"]),
        charted=[name for name, _ in table.rows[:MOST_CHARTED]],
        misses=[*map(card, evaluation.misses[:MOST_PICTURED])],
        false_alarms=[*map(card, evaluation.false_alarms[:MOST_PICTURED])],
    )


def pictured_photos(evaluation: Evaluation) -> set[str]:
    """Return the paths of the photos that the page shows. An unknown photo is only a name from the labels."""
    mistakes = evaluation.misses[:MOST_PICTURED] + evaluation.false_alarms[:MOST_PICTURED]
    return {mistake.photo for mistake in mistakes}.difference(evaluation.figures["unknown_photos"])


def _picture(path: str, frame: float | None) -> tuple[bytes | None, int, int]:
    """Return a JPEG and the full size, or no JPEG for a file that cannot be read."""
    try:
        picture = read_frame(path, frame, PICTURE_SIDE)
    except OddError:
        return None, 0, 0
    return thumbnail(picture.rgb, PICTURE_SIDE), picture.width, picture.height


def _charts(of: Figures, min_score: float, beta: float) -> list[Chart]:
    curve = of["curve"]
    unit_ticks = [(at, f"{at:g}") for at in _QUARTERS]
    points = [(f"at {min_score:g}", "bad", of | {"threshold": min_score})]
    points += [(f"best, at {of['best_threshold']}", "good", of["best"])] if of["best"] else []

    def marks(x: str, y: str, span: float = 1) -> list[Series]:
        return [Series(name, tone, [(point[x] / span, point[y])]) for name, tone, point in points]

    def by_threshold(measure: str, name: str, tone: str) -> Series:
        # A measure keeps its value from one score down to the next.
        lows = [point["threshold"] for point in curve[1:] + curve[-1:]]
        steps = [(x, point[measure]) for point, low in zip(curve, lows, strict=True) for x in (point["threshold"], low)]
        return Series(name, tone, steps)

    # False-positive rates are tiny when there are many objects, so that axis ends where the curve does.
    span = _round_up(curve[-1]["false_positive_rate"] if curve else 0)
    roc = [(0, 0), *((point["false_positive_rate"] / span, point["recall"]) for point in curve)]
    measures = [by_threshold("precision", "precision", "muted"), by_threshold("recall", "recall", "warn")]
    measures += [by_threshold("f1", "F1", "info")] + ([by_threshold("f_beta", f"F{beta:g}", "good")] * (beta != 1))
    return [
        Chart(
            "Precision against recall",
            "recall",
            unit_ticks,
            [Series("", "info", [(point["recall"], point["precision"]) for point in curve])],
            marks("recall", "precision"),
        ),
        Chart(
            "ROC: true against false positives",
            "false-positive rate",
            [(at, f"{at * span:.2g}") for at in (0, 0.5, 1)],
            [Series("", "info", roc)],
            marks("false_positive_rate", "recall", span),
        ),
        Chart("F against the threshold", "threshold", unit_ticks, measures, marks("threshold", "f_beta")),
        Chart(
            "Best threshold against β",
            "β (above 1, recall counts more than precision)",
            [(at, f"{16**at / 4:g}") for at in _QUARTERS],
            [Series("", "info", [(math.log(4 * other, 16), best) for other, best in of["best_by_beta"]])],
        ),
    ]


def _round_up(rate: float) -> float:
    return min(step for power in range(-12, 1) for digit in (1, 2, 5) if (step := digit * 10**power) >= (rate or 0.01))
