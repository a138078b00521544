"""The threads that all workers of a process share.

Beam deals out work once and never rebalances it on one machine. So workers only hand files to these pools: no core
idles while another worker has photos left, reads overlap with computing, and photos pass a long video.
"""

import functools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

READ_AHEAD_BYTES_A_THREAD = 32 << 20
# Files under way for each computing thread. A bucket's latency of 50 to 100 ms must hide behind photos of 10 ms.
DISK_FILES_A_THREAD, BUCKET_FILES_A_THREAD = 3, 10


class Pools:
    """A photo has a thread of `disk` or `network` from start to end, which hands the computing to one of `compute`."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.disk = ThreadPoolExecutor(DISK_FILES_A_THREAD * threads, "odd-disk")
        self.network = ThreadPoolExecutor(BUCKET_FILES_A_THREAD * threads, "odd-network")
        self.compute = ThreadPoolExecutor(threads, "odd-compute")
        self.videos = ThreadPoolExecutor(threads, "odd-video")
        self._bytes_held = 0
        self._released = threading.Condition()

    @contextmanager
    def memory_for(self, size: int) -> Iterator[None]:
        """Wait for room to hold a file in memory."""
        with self._released:
            self._released.wait_for(lambda: self._bytes_held < READ_AHEAD_BYTES_A_THREAD * self.threads)
            self._bytes_held += size
        try:
            yield
        finally:
            with self._released:
                self._bytes_held -= size
                self._released.notify_all()


_create = functools.cache(Pools)
_lock = threading.Lock()


def shared_pools(threads: int) -> Pools:
    with _lock:
        return _create(threads)
