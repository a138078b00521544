"""`odd detect` without `--out`: prints the finds as they come, stores nothing, and does without Beam."""

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import filterfalse

from rich.cells import cell_len, set_cell_size

from odd_core.detection.detector import Detector
from odd_core.detection.types import Detection
from odd_core.formats.scores import format_score
from odd_core.imaging.kinds import is_video
from odd_core.io import files
from odd_core.io.failures import describe_failure
from odd_core.io.parallel import parallel_map
from odd_core.pages.previews import clock
from odd_core.storage.ledger.summary import RunSummary
from odd_pipelines.cli import progress
from odd_pipelines.cli.console import count, plain, say
from odd_pipelines.cli.run_summary import describe_skipped
from odd_pipelines.detect import DetectJob
from odd_transforms import monitor
from odd_transforms.detectors import shared_detector, shared_model
from odd_transforms.incremental.pools import Pools, shared_pools

_BOX_WIDTH = len("1000,1000,1000,1000")

_Outcome = tuple[str, Sequence[Detection] | str]
"""A file's path, with its detections or the reason why it was skipped."""


def print_finds(job: DetectJob, as_json: bool) -> None:
    summary = RunSummary()
    sources, model = job.selection.resolve(), shared_model(job.model)
    paths = sorted(files.join(file.root, file.path) for file in sources.list_all(summary))
    if paths and sources.folders:
        say(f"{count(len(paths), 'file')} to read. Nothing is stored; --out RESULTS keeps the finds, with a report.")
    table = _Table([info.id for info in model.objects])
    outcomes = _detect_all(shared_detector(job.model, model, job.settings), paths, shared_pools(job.threads))
    with progress.watch(), closing(outcomes):
        monitor.watcher.expect(len(paths))
        for path, outcome in outcomes:
            if isinstance(outcome, str):
                summary.add_problem("unreadable", path, outcome)
            else:
                finds = [find for find in outcome if find.score >= job.min_score]
                summary.counts.update(examined=1, with_finds=bool(finds), finds=len(finds))
                for find in finds:
                    (_print_json if as_json else table.add)(path, find)
            monitor.watcher.advanced()

    examined, finds_in_all = count(summary.counts["examined"], "file"), summary.counts["finds"]
    if finds_in_all:
        say(f"{count(finds_in_all, 'find')} in {summary.counts['with_finds']:,} of {examined}.")
    elif summary.counts["examined"]:
        say(f"Found none of the objects in {examined}.")
    elif not paths:
        say("No photos found.")
    for line in describe_skipped(summary):
        say(line)


def _detect_all(detector: Detector, paths: Sequence[str], pools: Pools) -> Generator[_Outcome, None, None]:
    """The photos, then the videos, whose frames fill the cores."""

    def attempt(path: str) -> _Outcome:
        try:
            return path, _detect_in_video(detector, path, pools) if is_video(path) else detector.detect(path, 0)
        except Exception as error:  # of any kind, since one bad file must not stop the others
            return path, describe_failure(error, path)

    yield from parallel_map(attempt, filterfalse(is_video, paths), pools.threads)
    yield from map(attempt, filter(is_video, paths))


def _detect_in_video(detector: Detector, path: str, pools: Pools) -> Sequence[Detection]:
    from odd_core.detection.video import examine_video

    with files.local_copy(path) as local_path:
        return examine_video(detector, local_path, pools.map_frames, pools.threads).detections


def _print_json(path: str, find: Detection) -> None:
    print(json.dumps({"photo": files.printable(path), **vars(find)}))


class _Table:
    """Columns whose widths are known before the first row is."""

    def __init__(self, objects: Sequence[str]) -> None:
        self._width = max(cell_len(plain(name)) for name in ["object", *objects])
        self._here = files.join(files.absolute("."), "")
        self._is_empty = True

    def add(self, path: str, find: Detection) -> None:
        if self._is_empty:
            self._print("score", "object", "box", "photo")
            self._is_empty = False
        where = path.removeprefix(self._here)
        if find.page:
            where += f"  page {find.page}"
        elif find.times:
            where += f"  {clock(find.times[0])} to {clock(find.times[1])}"
        self._print(format_score(find.score), find.object, ",".join(f"{number:.0f}" for number in find.box), where)

    def _print(self, score: str, name: str, box: str, where: str) -> None:
        print(score, set_cell_size(plain(name), self._width), box.ljust(_BOX_WIDTH), plain(where), sep="  ")
