"""The threads that all workers of a process share.

Beam deals out work once and never rebalances it on one machine. So workers only hand files to these pools: no core
idles while another worker has photos left, reads overlap with computing, and a long video takes whichever cores
the photos leave.
"""

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from odd_core.machine import cores
from odd_transforms import monitor

READ_AHEAD_BYTES_A_THREAD = 32 << 20
# Files under way for each computing thread. A bucket's latency of 50 to 100 ms must hide behind photos of 10 ms.
DISK_FILES_A_THREAD, BUCKET_FILES_A_THREAD = 3, 10
FRAMES_A_THREAD = 2


class StoppedError(Exception):
    """The run was asked to stop, so the file is left for the next one."""


def stop_if_asked() -> None:
    if monitor.stopping.is_set():
        raise StoppedError


class Pools:
    """A file has a thread of `disk`, `network` or `videos` throughout, which hands the computing to `compute`."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.disk = ThreadPoolExecutor(DISK_FILES_A_THREAD * threads, "odd-disk")
        self.network = ThreadPoolExecutor(BUCKET_FILES_A_THREAD * threads, "odd-network")
        self.compute = ThreadPoolExecutor(threads, "odd-compute")
        self.videos = ThreadPoolExecutor(threads, "odd-video")
        self._room_for_frames = threading.Semaphore(FRAMES_A_THREAD * threads)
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

    def map_frames(self, function: Callable[[Any], Any], frames: Iterable[Any]) -> Iterator[Any]:
        """Like `map`, on the computing threads. All videos together have only a few frames waiting for those."""
        pending: deque[Future[Any]] = deque()
        for frame in frames:
            stop_if_asked()
            self._room_for_frames.acquire()
            pending.append(self.compute.submit(function, frame))
            pending[-1].add_done_callback(lambda _: self._room_for_frames.release())
            while pending and pending[0].done():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


_create = functools.cache(Pools)
_lock = threading.Lock()


def shared_pools(threads: int | None) -> Pools:
    """By default with one computing thread a core."""
    with _lock:
        return _create(threads or cores())
