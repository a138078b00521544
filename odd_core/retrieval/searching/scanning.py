"""Search without an index: the detector reads every file."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from odd_core.io import files
from odd_core.io.failures import describe_failure
from odd_core.machine import cores
from odd_core.retrieval.searching.hit import Hit, best_first
from odd_core.retrieval.searching.query_detector import QueryDetector
from odd_core.storage.ledger.summary import RunSummary
from odd_core.storage.listing import ListedFile


def scan(
    detector: QueryDetector, listed: Sequence[ListedFile], summary: RunSummary, advance: Callable[[], None]
) -> list[Hit]:
    """The hits, best first, found on all cores. `advance` is called for each file; failures go into `summary`."""
    hits = []
    pool = ThreadPoolExecutor(cores())
    try:
        paths = [files.join(file.root, file.path) for file in listed]
        futures = [pool.submit(detector.find, path, file.size) for path, file in zip(paths, listed, strict=True)]
        for path, future in zip(paths, futures, strict=True):
            if error := future.exception():  # of any kind, since one bad file must not lose the others' hits
                summary.add_problem("unreadable", path, describe_failure(error, path))
            elif hit := future.result():
                hits.append(hit)
            advance()
    finally:
        pool.shutdown(cancel_futures=True)
    return best_first(hits)
