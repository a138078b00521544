"""What this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def cores() -> int:
    """The cores that this process is allowed, which in a container may be far fewer than the machine has."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # No cgroups, or a quota of "max".
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        count = min(count, math.ceil(quota / period))
    return count


def stop_opencv_threads() -> None:
    """The workers already fill the cores, and OpenCV's own threads would only spin beside them."""
    import cv2

    cv2.setNumThreads(1)
