"""Times every feature through each interface that offers it, at a small size and at ten times the usual one.

python benchmarks/breadth.py WORK [FEATURE...] [--times 10] [--write]

Every run is a process of its own. This one imports nothing heavy, since a child's peak memory starts from its parent's.
"""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from measuring import ODD, SHARED_PHOTOS, Measured, markdown, measure, odd, write_tables

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "performance.md"
# A feature that is slow by its nature has a usual size of its own, which keeps a whole run to nine minutes.
SMALL = {"objects": 3, "photos": 10, "seconds": 2, "rows": 100, "marks": 3, "copies": 10, "solids": 1}
USUAL = {"objects": 20, "photos": 200, "seconds": 12, "rows": 5_000, "marks": 5, "copies": 20, "solids": 1}
USUAL_BY_FEATURE = {"scan": 50, "detect-learned": 5}
COMMAND, PYTHON, TRANSFORM = "command", "Python", "PTransform"
FIGURES = "Wall s", "Core s", "Peak MB", "Ratio"
TITLES = ["Feature", "Interface", "Small", *FIGURES, "Large", *FIGURES]

# What is timed, and its command line. A feature yields these, and between them sets the state that each starts from.
Runs = Iterator[tuple[str, list[object]]]


@dataclass(frozen=True)
class Inputs:
    work: Path
    unit: str
    size: int

    def __truediv__(self, name: str) -> Path:
        return self.work / f"{self.size}-{self.unit}" / name

    @property
    def model(self) -> Path:
        return self.work / "model.odd"

    def fresh(self, name: str = "out") -> Path:
        shutil.rmtree(self / name, ignore_errors=True)
        return self / name


def program(name: str, *arguments: object) -> list[object]:
    return [sys.executable, HERE / "breadth_programs.py", name, *arguments]


def train(at: Inputs) -> Runs:
    yield "train", [ODD, "train", at / "references", "--model", at.fresh() / "model.odd"]
    yield "train", program("python_train", at / "references", at.fresh() / "model.odd")
    yield "train", program("beam_train", at / "references", at.fresh() / "model.odd")


def learn_from(at: Inputs) -> Runs:
    references, model = SHARED_PHOTOS / "covers" / "references", at.fresh() / "model.odd"
    yield "train --learn-from", [ODD, "train", references, "--model", model, "--learn-from", at / "results"]


def train_learned(at: Inputs) -> Runs:
    yield "train --learned", [ODD, "train", at / "references", "--model", at / "learned.odd", "--learned"]


def detect_learned(at: Inputs) -> Runs:
    solids = prepared(at.work, "solids", SMALL["solids"])
    if not (model := solids / "learned.odd").exists():
        time_runs(train_learned(solids))
    yield "detect, with the network", [ODD, "detect", at / "photos", "--model", model, "--out", at.fresh()]
    yield "detect, with the network", program("python_detect", at / "photos", model)


def detect(at: Inputs) -> Runs:
    yield "detect", [ODD, "detect", at / "photos", "--model", at.model, "--out", at.fresh()]
    yield "detect", program("python_detect", at / "photos", at.model)
    yield "detect", program("beam_detect", at / "photos", at.model)


def video(at: Inputs) -> Runs:
    yield "video", [ODD, "detect", at / "clip.mp4", "--model", at.model, "--out", at.fresh()]
    yield "video", program("python_video", at / "clip.mp4", at.model)
    yield "video", program("beam_detect", at / "clip.mp4", at.model)


def export(at: Inputs) -> Runs:
    for kind in "jsonl", "csv", "parquet", "coco", "yolo":
        yield f"export, {kind}", [ODD, "export", at / "results", "--format", kind, "--to", at.fresh() / kind]
    yield "read the rows", program("python_read", at / "results")
    yield "read the rows", program("beam_read", at / "results")


def report(at: Inputs) -> Runs:
    for command in program("beam_report", at / "results"), [ODD, "report", at / "results"]:
        (at / "results/report.html").unlink(missing_ok=True)
        yield "report", command


def summary(at: Inputs) -> Runs:
    yield "summary", [ODD, "summary", at / "results"]


def review(at: Inputs) -> Runs:
    yield "review, to its first page", program("command_review", ODD, at / "results")


def mark(at: Inputs) -> Runs:
    name = min((SHARED_PHOTOS / "covers" / "references").iterdir()).name
    yield "mark", [ODD, "mark", at / "results", next((at / "photos").glob("*/*.jpg")), name, "--yes"]


def evaluate(at: Inputs) -> Runs:
    yield "evaluate", [ODD, "evaluate", at / "results", "--truth", at / "labels.csv", "--out", at.fresh()]
    yield "evaluate", program("beam_evaluate", at / "results", at / "labels.csv", at.model)


def rerun(at: Inputs) -> Runs:
    if not (at / "results/report.html").exists():
        odd("report", at / "results")
    yield "detect, nothing new", [ODD, "detect", at / "photos", "--model", at.model, "--out", at / "results"]
    yield "detect, nothing new", program("beam_update", at / "photos", at.model, at / "results")


def tag(at: Inputs) -> Runs:
    command = [ODD, "tag", at / "photos", "--model", at.model, "--out", at / "results"]
    for each in program("beam_tag", at / "photos", at.model, at / "results"), command:
        for sidecar in (at / "photos").glob("*/*.xmp"):
            sidecar.unlink()
        yield "tag, all sidecars", each
    yield "tag, nothing new", command
    next((at / "photos").glob("*/*.jpg")).touch()
    yield "tag, one photo changed", command


def index(at: Inputs) -> Runs:
    yield "index", program("beam_index", at / "photos", at.fresh())
    yield "index", program("python_index", at / "photos")
    yield "index", (command := [ODD, "index", at / "photos", "--index", at.fresh("index")])
    yield "index, nothing new", command


def search(at: Inputs) -> Runs:
    query = at / "photos/000005.jpg"
    yield "search", [ODD, "search", query, "--index", indexed(at)]
    yield "search", program("python_search", query, indexed(at))


def scan(at: Inputs) -> Runs:
    yield "search, without an index", [ODD, "search", at / "photos/000005.jpg", at / "photos", "--json"]


def near_copies(at: Inputs) -> Runs:
    yield "duplicates, of one photo", [ODD, "duplicates", "--index", indexed(at), "--out", at.fresh()]


def duplicates(at: Inputs) -> Runs:
    yield "duplicates", [ODD, "duplicates", "--index", indexed(at), "--out", at.fresh()]
    yield "duplicates", program("python_duplicates", indexed(at))
    yield "duplicates", program("beam_duplicates", indexed(at), at.fresh())


def start_up(_: Inputs) -> Runs:
    yield "`odd --help`", [ODD, "--help"]
    yield "`odd detect --help`", [ODD, "detect", "--help"]


def indexed(at: Inputs) -> Path:
    if not (at / "index").exists():
        odd("index", at / "photos", "--index", at / "index")
    return at / "index"


# Each with the unit of its size.
FEATURES: dict[str, tuple[Callable[[Inputs], Runs], str]] = {
    "help": (start_up, ""),
    "train": (train, "objects"),
    "learn-from": (learn_from, "marks"),
    "train-learned": (train_learned, "solids"),
    "detect": (detect, "photos"),
    "detect-learned": (detect_learned, "photos"),
    "video": (video, "seconds"),
    "export": (export, "rows"),
    "report": (report, "rows"),
    "summary": (summary, "rows"),
    "review": (review, "rows"),
    "evaluate": (evaluate, "rows"),
    "rerun": (rerun, "rows"),
    "tag": (tag, "rows"),
    "mark": (mark, "rows"),
    "index": (index, "photos"),
    "search": (search, "photos"),
    "scan": (scan, "photos"),
    "duplicates": (duplicates, "photos"),
    "near-copies": (near_copies, "copies"),
}


@cache
def prepared(work: Path, unit: str, size: int) -> Inputs:
    if unit:
        measure(sys.executable, HERE / "breadth_inputs.py", unit, work, size)
    return Inputs(work, unit, size)


def time_runs(runs: Runs) -> dict[str, dict[str, Measured]]:
    """By what was timed, and then by interface."""
    timed: dict[str, dict[str, Measured]] = {}
    for what, command in runs:
        interface = COMMAND if ODD in command else PYTHON if str(command[2]).startswith("python") else TRANSFORM
        timed.setdefault(what, {})[interface] = measure(*command)
    return timed


def cells(interfaces: dict[str, Measured], interface: str) -> list[str]:
    run, python = interfaces[interface], interfaces.get(PYTHON)
    ratio = f"{run.core_seconds / python.core_seconds:.2f}" if python and run is not python else ""
    return [f"{run.seconds:.1f}", f"{run.core_seconds:.1f}", f"{run.peak_mb:,.0f}", ratio]


def feature_rows(name: str, work: Path, times: int) -> Iterator[list[str]]:
    feature, unit = FEATURES[name]
    sizes = [SMALL[unit], times * USUAL_BY_FEATURE.get(name, USUAL[unit])] if unit else [0]
    timed = {size: time_runs(feature(prepared(work, unit, size))) for size in sizes}
    for what, interfaces in timed[sizes[0]].items():
        for interface in filter(interfaces.__contains__, (COMMAND, PYTHON, TRANSFORM)):
            row = [what, interface]
            for size in sizes:
                row += [f"{size:,} {unit}" if unit else "", *cells(timed[size][what], interface)]
            print(*row, sep="  ", file=sys.stderr)
            yield row + [""] * (len(TITLES) - len(row))


def compile_kernels(names: list[str], work: Path) -> None:
    """Run the chosen features' commands once where they have kernels, so that no figure includes compiling them."""
    for name in names:
        feature, unit = FEATURES[name]
        if unit not in ("", "rows"):
            measure(*next(feature(prepared(work, unit, SMALL[unit])))[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="keeps the generated inputs between runs")
    parser.add_argument("features", nargs="*", metavar="feature", help=f"any of {', '.join(FEATURES)}; by default all")
    parser.add_argument("--times", type=int, default=10, help="the large size, in multiples of the usual one")
    parser.add_argument("--write", action="store_true", help=f"replace the table in docs/{PAGE.name}")
    arguments = parser.parse_args()
    if unknown := set(arguments.features) - set(FEATURES):
        parser.error(f"no feature is called {', '.join(sorted(unknown))}")
    if arguments.write and (arguments.features or arguments.times != parser.get_default("times")):
        parser.error("--write is for the whole table, at its own sizes")

    work, names = arguments.work.resolve(), arguments.features or list(FEATURES)
    odd("train", SHARED_PHOTOS / "covers" / "references", "--model", work / "model.odd")
    compile_kernels(names, work)
    table = [TITLES, *(row for name in names for row in feature_rows(name, work, arguments.times))]
    write_tables(PAGE, {"breadth": table}) if arguments.write else print(markdown(table))


if __name__ == "__main__":
    main()
