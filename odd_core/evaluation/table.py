"""An evaluation's figures as text, the same in the terminal and on the page."""

from dataclasses import dataclass
from typing import Any

# What the user should know before trusting the figures: for each list of names, its noun and what became of them.
NOTES = {
    "unknown_photos": ("labelled photo", "not in the results, counted as missed"),
    "unreadable_photos": ("labelled photo", "unreadable, counted as missed"),
    "ambiguous_photos": ("label", "left out for fitting several photos (put the folder in the name)"),
    "reshaped_photos": ("photo", "labelled in other proportions (before EXIF rotation?), boxes not compared"),
    "stale_photos": ("labelled photo", "last examined by an earlier model or method, counted as found then"),
    "unknown_objects": ("labelled object", "not in the model, counted as missed"),
    "unlabelled_objects": ("object", "absent from the labels, every find counted as false"),
}


@dataclass(frozen=True)
class Table:
    titles: list[str]
    rows: list[tuple[str, list[str]]]  # the objects that were labelled or found, weakest first
    total: list[str]


def tabulate(figures: dict[str, Any], brief: bool = False) -> Table:
    """Return the columns that the labels support; if `brief`, those that fit a narrow terminal."""
    titles = {"tp": "TP", "fp": "FP", "fn": "FN", "tn": "TN", "precision": "Prec.", "recall": "Recall", "f1": "F1"}
    titles |= {"f_beta": f"F{figures['beta']:g}"} if figures["beta"] != 1 else {}
    titles |= {"ap": "AP", "best_threshold": "Best at"}
    if not brief:
        boxes = {"copies_f1": "Copies F1", "box_accuracy": "Box acc.", "mean_iou": "Mean IoU", "box_ap": "Box AP"}
        titles |= {key: title for key, title in boxes.items() if figures[key] is not None}

    def cells(of: dict[str, Any]) -> list[str]:
        return [_cell(key, of[key]) for key in titles]

    seen = [(name, of) for name, of in figures["objects"].items() if of["tp"] + of["fp"] + of["fn"]]
    seen.sort(key=lambda named: (named[1]["f1"], -named[1]["fp"] - named[1]["fn"]))
    return Table(list(titles.values()), [(name, cells(of)) for name, of in seen], cells(figures))


def notes(figures: dict[str, Any]) -> list[tuple[str, list[str]]]:
    """Return a sentence on each kind of label or photo that was not plainly counted, with the names concerned."""
    told = [(_counted(len(figures[kind]), *words), figures[kind]) for kind, words in NOTES.items() if figures[kind]]
    if left_out := figures["photos"]["left_out"]:
        hint = "" if figures["unlisted"] == "empty" else " (--unlisted empty takes them to show nothing)"
        told.append((_counted(left_out, "photo", f"without labels left out{hint}"), []))
    return told


def _counted(number: int, noun: str, fate: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'} {fate}"


def _cell(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else str(value) if key == "best_threshold" else f"{value:.3f}"
