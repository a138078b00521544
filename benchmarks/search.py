"""The figures on search in docs/performance.md.

    python benchmarks/search.py refinements
    python benchmarks/search.py indexing WORK
    python benchmarks/search.py hidden WORK
    python benchmarks/search.py scale WORK [COUNT ...]

WORK keeps the photos and indexes that are made, and a second run uses them again.
"""

import json
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from collages import PART, SOURCES, make_collection
from measuring import SHARED_PHOTOS, odd

from odd_core import Detector, train_model
from odd_core.evaluation.labels import read_labels
from odd_core.machine import cores
from odd_core.retrieval.indexing.index import Index, rows_of
from odd_core.retrieval.indexing.scoring import Scoring
from odd_core.retrieval.indexing.weights import Weights
from odd_core.retrieval.indexing.words import learn_words
from odd_core.retrieval.searching.query import Query, make_query
from odd_core.retrieval.searching.searcher import Searcher, SearchSettings

UKBENCH = SHARED_PHOTOS / "ukbench" / "photos"
PLAIN = Scoring(signatures=False, burstiness=False, probes=1)
WORDS_ONLY = SearchSettings(PLAIN, colour=False, verification=False, expansion=False)
TF_IDF = replace(WORDS_ONLY, scoring=replace(PLAIN, weights=Weights.TF_IDF))
SIGNED = replace(WORDS_ONLY, scoring=Scoring())
INDEX_ALONE = SearchSettings(detection=False)
STEPS = {
    "binary weights": replace(WORDS_ONLY, scoring=replace(PLAIN, weights=Weights.BINARY)),
    "TF-IDF weights": TF_IDF,
    "frequency weights": WORDS_ONLY,
    "+ signatures": replace(WORDS_ONLY, scoring=replace(PLAIN, signatures=True)),
    "+ burstiness": replace(WORDS_ONLY, scoring=Scoring(probes=1)),
    "+ several words a feature": SIGNED,
    "+ verification": replace(INDEX_ALONE, colour=False, expansion=False),
    "+ colour": replace(INDEX_ALONE, expansion=False),
    "+ expansion": INDEX_ALONE,
    "the same with TF-IDF": replace(INDEX_ALONE, scoring=Scoring(Weights.TF_IDF)),
    "the same without signatures": replace(INDEX_ALONE, scoring=Scoring(signatures=False)),
    "all, with the detector": SearchSettings(),
}
VOCABULARIES = (256, 4096, 32768)
HIDDEN_SETS, HIDDEN_AMONG = ("drinks", "logos"), 5000


@dataclass(frozen=True)
class Question:
    query: Query
    right: set[str]
    ignored: set[str]


class Task:
    """Photos, and queries with known answers. Scored by mean average precision."""

    def __init__(self, photos: list[Path], questions: list[Question]) -> None:
        self.rows, self.questions = [rows_of(str(photo)) for photo in photos], questions
        self.index = Index(self.rows)

    def score(self, *compared: SearchSettings, words: int | None = None) -> str:
        index = Index(self.rows, learn_words(self.index.signatures, words)) if words else self.index
        marks = ([self.mark(Searcher(index, settings), each) for each in self.questions] for settings in compared)
        return " / ".join(f"{statistics.mean(own):.3f}" for own in marks)

    def mark(self, searcher: Searcher, question: Question) -> float:
        hits = searcher.find(question.query, top=40)
        right = np.array([hit.photo in question.right for hit in hits if hit.photo not in question.ignored])
        return (np.cumsum(right) / np.arange(1, len(right) + 1))[right].sum() / len(question.right)


class UKBench(Task):
    """Scored by N-S: how many of a photo's top four hits are of its own four."""

    def __init__(self) -> None:
        photos = sorted(UKBENCH.iterdir())
        fours = [{str(photo) for photo in photos[first : first + 4]} for first in range(0, len(photos), 4)]
        super().__init__(photos, [Question(make_query(path), four, set()) for four in fours for path in sorted(four)])

    def mark(self, searcher: Searcher, question: Question) -> float:
        return sum(hit.photo in question.right for hit in searcher.find(question.query, top=4))


def labelled(name: str, photos_too: bool) -> Task:
    """A labelled set among the unrelated photos. Its references ask, and perhaps each labelled photo for the others."""
    folder = SHARED_PHOTOS / name
    labels = read_labels(str(folder / "truth.json")).photos
    labelled = [(str(folder / "photos" / photo.name), label) for photo in labels for label in photo.annotations]
    questions = []
    for references in sorted((folder / "references").iterdir()):
        own = [(path, label.crowd) for path, label in labelled if label.object == references.name]
        right, either = ({path for path, crowd in own if crowd == wanted} for wanted in (False, True))
        for path in [*map(str, sorted(references.iterdir())), *(sorted(right) if photos_too else ())]:
            if right - {path}:
                questions.append(Question(make_query(path), right - {path}, either | {path}))
    return Task(
        [*sorted((folder / "photos").iterdir()), *sorted((SHARED_PHOTOS / "unrelated/photos").iterdir())], questions
    )


def refinements() -> None:
    tasks = {
        "ukbench N-S": UKBench(),
        "buildings mAP": labelled("buildings", True),
        "logos mAP": labelled("logos", False),
    }
    print_row("", *(f"{name} ({len(task.questions)} queries)" for name, task in tasks.items()), heading=True)
    for name, settings in STEPS.items():
        print_row(name, *(task.score(settings) for task in tasks.values()))
    print()
    print_row("words", *tasks, heading=True)
    for words in VOCABULARIES:
        print_row(f"{words:,}", *(task.score(WORDS_ONLY, TF_IDF, SIGNED, words=words) for task in tasks.values()))


def indexing(work: Path) -> None:
    index, photos, runs = work / "index-ukbench", len(list(UKBENCH.iterdir())), []
    for _ in range(3):
        shutil.rmtree(index, ignore_errors=True)
        runs.append(odd("index", UKBENCH, "--index", index))
    best = min(runs, key=lambda run: run.seconds)
    print(f"ukbench: {photos / best.seconds:.0f} photos/s with start-up, {best.core_seconds:.1f} core-seconds")
    print(f"         {size_of(index) / photos / 1000:.1f} KB a photo")


def hidden(work: Path) -> None:
    """Each object's last reference is sought with the index, and by the detector in every photo of its own set."""
    others, index = work / "others", work / "index-hidden"
    make_collection(others, HIDDEN_AMONG, tuple(name for name in SOURCES if name not in HIDDEN_SETS))
    odd("index", others, *(SHARED_PHOTOS / name / "photos" for name in HIDDEN_SETS), "--index", index)
    compare_with_detector(index)


def compare_with_detector(index: Path) -> None:
    alone = Searcher.load(index, INDEX_ALONE)
    alone.search(next(UKBENCH.iterdir()))  # Loads the kernels.
    times = "median s", "slowest s", "median core-s"
    print_row("set", "method", "of the detector's right finds", "right", "wrong", *times, heading=True)
    for name in HIDDEN_SETS:
        folder = (SHARED_PHOTOS / name).resolve()  # as the index spells it
        labels = read_labels(str(folder / "truth.json")).photos
        shows = {str(folder / "photos" / p.name): {label.object for label in p.annotations} for p in labels}
        rows = {"the detector": [], "the index alone": [], "`odd search`": []}
        for references in sorted((folder / "references").iterdir()):
            query, right = max(references.iterdir()), {photo for photo in shows if references.name in shows[photo]}
            with ThreadPoolExecutor(cores()) as pool:
                finds = pool.map(Detector(train_model({"query": query})).detect, shows)
            detected = {photo for photo, found in zip(shows, finds, strict=True) if found}
            for method, searcher in zip(rows, (None, alone, Searcher(alone.index)), strict=True):
                started = np.array([time.perf_counter(), time.process_time()])
                hits = {hit.photo for hit in searcher.search(query, top=None) if hit.verified} if searcher else detected
                # Only the set's own photos are labelled, and some of the others do show these brands.
                counts = hits & detected & right, hits & right, hits & shows.keys() - right
                rows[method].append([*map(len, counts), *(time.perf_counter(), time.process_time()) - started])
        for method, own in rows.items():
            *counts, wall, core = np.transpose(own)
            seconds = (
                "" if method == "the detector" else f"{s:.2f}" for s in (np.median(wall), max(wall), np.median(core))
            )
            print_row(name, method, *(f"{sum(count):.0f}" for count in counts), *seconds)


def scale(work: Path, counts: list[int]) -> None:
    columns = {count: dict(measure_size(work, count)) for count in counts}
    print_row("photos", *(f"{count:,}" for count in counts), heading=True)
    for name in columns[counts[0]]:
        print_row(name, *(column[name] for column in columns.values()))


def measure_size(work: Path, count: int) -> Iterator[tuple[str, str]]:
    planted, index = make_collection(work / "photos", count), work / f"index-{count}"
    parts = [work / "photos" / str(part) for part in range(count // PART)]
    made = work / f"index-{count}.json"
    if not (index.exists() and made.exists()):
        shutil.rmtree(index, ignore_errors=True)
        made.write_text(json.dumps(vars(odd("index", *parts, "--index", index))))
    built = json.loads(made.read_text())
    yield "`odd index`, photos/s", f"{count / built['seconds']:.0f}"
    yield "`odd index`, core-ms a photo", f"{1000 * built['core_seconds'] / count:.1f}"
    yield "`odd index`, peak MB", f"{built['peak_mb']:.0f}"
    yield "`odd index` with nothing new, s", f"{odd('index', *parts, '--index', index).seconds:.1f}"
    yield "KB a photo", f"{size_of(index) / count / 1000:.1f}"

    runs = [odd("search", query, "--index", index, "--json", "--no-detect") for query in list(planted["phone"])[:5]]
    yield "`odd search`, median s", f"{statistics.median(run.seconds for run in runs):.2f}"
    yield "`odd search`, median core-s", f"{statistics.median(run.core_seconds for run in runs):.2f}"
    yield "`odd search`, peak MB", f"{max(run.peak_mb for run in runs):.0f}"
    yield from measure_queries(Searcher.load(index, INDEX_ALONE), planted)


def measure_queries(searcher: Searcher, planted: dict[str, dict[str, list[str]]]) -> Iterator[tuple[str, str]]:
    yield "words", f"{searcher.index.tree.words:,}"
    searcher.search(next(iter(planted["phone"])))  # Loads the kernels.
    seconds = []
    for kind, questions in planted.items():
        found = verified = total = 0
        for query, right in list(questions.items())[:40]:
            started = time.perf_counter()
            hits = searcher.search(query, top=max(20, len(right)))
            seconds += [time.perf_counter() - started] if len(right) <= 20 else []
            found += sum(hit.photo in right for hit in hits)
            verified += sum(hit.photo in right and hit.verified for hit in hits)
            total += len(right)
        yield f"recall of `{kind}` / as verified hits", f"{found / total:.2f} / {verified / total:.2f} of {total}"
    yield "API query, median / slowest ms", f"{1000 * statistics.median(seconds):.0f} / {1000 * max(seconds):.0f}"

    # No cover is among the photos that collages are cut from, so any other photo is a wrong hit.
    covers = {photo for kind in ("phone", "popular") for right in planted[kind].values() for photo in right}
    started = time.process_time()
    hits = [hit for query in planted["phone"] for hit in searcher.search(query) if hit.verified]
    yield "API query, mean core-ms", f"{1000 * (time.process_time() - started) / len(planted['phone']):.0f}"
    yield "verified hits for covers that show none", f"{sum(hit.photo not in covers for hit in hits)} of {len(hits)}"


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def print_row(*cells: str, heading: bool = False) -> None:
    print("|", " | ".join(cells), "|", flush=True)
    if heading:
        print("|---" * len(cells) + "|")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["refinements"]:
            refinements()
        case ["indexing", work]:
            indexing(Path(work))
        case ["hidden", work]:
            hidden(Path(work))
        case ["scale", work, *counts]:
            scale(Path(work), [int(count) for count in counts] or [2000, 20_000])
        case _:
            sys.exit(__doc__)
