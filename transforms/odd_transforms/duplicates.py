"""Groups the duplicates in an index."""

from collections.abc import Iterable, Iterator

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.utils.shared import Shared

from odd_core.duplicates.groups import absolute_folders, connected, groups_of, in_order
from odd_core.duplicates.links import Link, Linker
from odd_core.duplicates.stored import PAGE, save_groups
from odd_core.duplicates.types import Group
from odd_core.io import access, files
from odd_core.machine import stop_opencv_threads
from odd_core.pages.duplicates import duplicates_page
from odd_core.retrieval.indexing.index import Index
from odd_transforms import monitor
from odd_transforms.bounded import require_bounded
from odd_transforms.incremental.pools import shared_pools

SHARDS = 512


class FindDuplicates(beam.PTransform):
    """A pipeline's beginning -> the `Group`s of copies and of one scene in the index at `index`.

    Each worker opens the index once and finds the links of its share of the files. Only links cross between workers.
    Workers read the photos that seem to be copies. Of equally good copies, one in a folder of `prefer` is kept.
    A process confirms copies on `threads` threads, by default one a core, even if all are of one picture.
    """

    def __init__(self, index: str, prefer: Iterable[str] = (), threads: int | None = None) -> None:
        super().__init__()
        self._index = index
        self._prefer = absolute_folders(prefer)
        self._threads = threads

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        linker = Shared()
        return (
            begin
            | "Shards" >> beam.Create(range(SHARDS))
            | "Link" >> beam.ParDo(_LinkFn(self._index, linker))
            | "Gather" >> beam.combiners.ToList()
            | "Split" >> beam.FlatMap(connected)
            | "Spread" >> beam.Reshuffle()
            | "Group" >> beam.ParDo(_GroupFn(self._index, linker), self._prefer, self._threads)
        )


class WriteDuplicates(beam.PTransform):
    """`Group`s -> their number, once `folder` holds them as duplicates.json and as a page, duplicates.html."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder

    def expand(self, groups: beam.PCollection) -> beam.PCollection:
        require_bounded(self, groups)
        return groups | beam.combiners.ToList() | "Write" >> beam.Map(_write, self._folder)


class _WithLinker(beam.DoFn):
    def __init__(self, index: str, shared: Shared) -> None:
        self._index = index
        self._shared = shared

    def setup(self) -> None:
        stop_opencv_threads()
        self._linker: Linker = self._shared.acquire(self._open)

    def _open(self) -> Linker:
        linker = Linker(Index.open(self._index))
        monitor.watcher.expect(len(linker.files))
        return linker


class _LinkFn(_WithLinker):
    def process(self, shard: int) -> Iterator[Link]:
        for file in self._linker.shard(shard, SHARDS):
            yield from self._linker.links(file)
            Metrics.counter("odd", "files_linked").inc()
            monitor.watcher.advanced()


class _GroupFn(_WithLinker):
    def process(self, links: list[Link], prefer: list[str], threads: int | None) -> Iterator[Group]:
        for group in groups_of(self._linker, links, shared_pools(threads).compute, prefer):
            Metrics.counter("odd", f"groups_{group.kind}").inc()
            yield group


def _write(groups: list[Group], folder: str) -> int:
    groups = in_order(groups)
    save_groups(folder, groups)
    photos = (member.photo for group in groups for member in group.members)
    access.write_showing(files.join(folder, PAGE), duplicates_page(groups).encode(), photos)
    return len(groups)
