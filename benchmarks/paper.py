"""Repeat the experiments of Vajda et al. on ../shared/photos, and rewrite its claims and plots in docs/performance.md.

    python benchmarks/paper.py

The verdicts on the paper's claims are computed too, so the page's prose holds no figure of ours.
"""

import time
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from labelled_sets import SETS
from measuring import write_tables
from paper_experiments import FULL_METHODS, SIZE_SETS, Measurements, measure, recall, threshold_of
from paper_plots import best_f, plots

from odd_core.detection.types import DEFAULT_MIN_SCORE, Method
from odd_core.diagnostics.figures import save_figure

DOCS = Path(__file__).resolve().parents[1] / "docs"
TEXTURED, PLAIN = ("covers", "shelves"), ("toys", "turntable")
ENOUGH = 0.8  # the recall that the paper asks for

Cells = Sequence[str]


def claims_table(measured: Measurements) -> list[Cells]:
    """Each of the paper's claims, with what its own method and the default one give here."""
    ours = [_claims(measured, method) for method in (Method.PAPER, Method.GRAPH)]
    cells = [[f"{figures} ({'holds' if holds else '**fails**'})" for figures, holds in own.values()] for own in ours]
    return [("Published claim", "`paper`", "`graph`"), *zip(ours[0], *cells, strict=True)]


def _claims(measured: Measurements, method: Method) -> dict[str, tuple[str, bool]]:
    curves = list(measured.by_references[method].values())
    f, rates = [best_f(curve) for curve in curves], [curve.recall_within(0.1) for curve in curves]
    thresholds = [threshold_of(curve.best_threshold() or 0, method, count) for count, curve in enumerate(curves, 1)]
    by_set = {other: {name: best_f(curve) for name, curve in sets.items()} for other, sets in measured.by_set.items()}
    own, lowe, bow = (np.mean(list(by_set[other].values())) for other in (method, Method.LOWE, Method.BOW))
    textured, plain = (np.mean([by_set[method][name] for name in names]) for names in (TEXTURED, PLAIN))
    at_45, ring = recall(measured.by_angle[method][45]), recall(measured.by_ring[method][4])
    small = [recall(measured.by_size[method, name][0.65]) for name in SIZE_SETS]
    return {
        "F rises with 1, 2 and 3 references": (_listed(f), _rises(f)),
        "F reaches 0.80, 0.82, 0.84": (_listed(f), _reach(f, (0.8, 0.82, 0.84))),
        "The true-positive rate is 0.85, 0.92, 0.97 at a false-positive rate of 0.10": (
            _listed(rates),
            _reach(rates, (0.85, 0.92, 0.97)),
        ),
        "The best threshold more than doubles with them: 51, 140, 288": (
            _listed(thresholds, 0 if method == Method.PAPER else 2),
            _rises(thresholds) and thresholds[-1] > 2 * thresholds[0],
        ),
        "Textured objects do better than plain or shiny ones": (
            f"{textured:.2f} against {plain:.2f}",
            textured > plain,
        ),
        "It beats Lowe's method": (f"{own:.2f} against {lowe:.2f}", own > lowe),
        "It beats bag of words": (f"{own:.2f} against {bow:.2f}", own > bow),
        "Recall is 0.80 within 47°": (f"{at_45:.2f} at 45°", at_45 >= ENOUGH),
        "Recall is 0.80 down to 65% size": (
            ", ".join(f"{share:.2f} `{name}`" for share, name in zip(small, SIZE_SETS, strict=True)),
            min(small) >= ENOUGH,
        ),
        "4 views give a recall of 0.80 around a ring": (f"{ring:.2f}", ring >= ENOUGH),
    }


def methods_table(measured: Measurements) -> list[Cells]:
    rows: list[Cells] = [("Method", *SETS, "Mean", "Mean at 0.5")]
    for method, curves in measured.by_set.items():
        best = [best_f(curve) for curve in curves.values()]
        default = np.mean([curve.at(DEFAULT_MIN_SCORE).f() for curve in curves.values()])
        rows.append((f"`{method}`", *(f"{value:.2f}" for value in (*best, np.mean(best), default))))
    return rows


def ring_table(measured: Measurements) -> list[Cells]:
    rows = [(f"`{m}`", *(f"{recall(scores):.2f}" for scores in measured.by_ring[m].values())) for m in FULL_METHODS]
    return [("Recall around the ring", "1 view", "2 views", "4 views"), *rows]


def _listed(values: Iterable[float], digits: int = 2) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in values)


def _rises(values: Iterable[float]) -> bool:
    return all(a < b for a, b in pairwise(values))


def _reach(values: Iterable[float], published: Iterable[float]) -> bool:
    return all(round(value, 2) >= wanted for value, wanted in zip(values, published, strict=True))


def main() -> None:
    cv2.setNumThreads(1)
    measured = measure()
    for name, figure in plots(measured).items():
        save_figure(figure, str(DOCS / "paper" / f"{name}.png"))
    write_tables(
        DOCS / "performance.md",
        {"claims": claims_table(measured), "methods": methods_table(measured), "ring": ring_table(measured)},
    )
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
