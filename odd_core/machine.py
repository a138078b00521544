"""What this process may use, and how its libraries are set to use it."""

import math
import os
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # cgroups v2 and v1

_PILLOW_BLOCK_BYTES = 64 << 20
LIBRARY_SETTINGS = {
    # Workers already fill the cores.
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"),
    # Blocks this large go back to the system when freed; smaller ones stay with each thread that decoded a huge photo.
    "PILLOW_BLOCK_SIZE": str(_PILLOW_BLOCK_BYTES),
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own keeps what each thread has freed.
}


def cores() -> int:
    """The cores that this process is allowed, which in a container may be far fewer than the machine has."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # No such cgroups, or a quota of "max".
            quota, period = (int(word) for name in names for word in (CGROUP / name).read_text().split())
            if quota > 0:
                count = min(count, math.ceil(quota / period))
    return count


def tune_libraries() -> None:
    """Set the variables that libraries read when first imported, except those that the user has set."""
    for variable, value in LIBRARY_SETTINGS.items():
        os.environ.setdefault(variable, value)


def tune_imported_libraries() -> None:
    """`tune_libraries` for a process that odd did not start, where they may have been imported already."""
    import pyarrow as pa
    from PIL import Image
    from threadpoolctl import threadpool_limits

    if "OPENBLAS_NUM_THREADS" not in os.environ:
        threadpool_limits(1)
    if "PILLOW_BLOCK_SIZE" not in os.environ:
        Image.core.set_block_size(_PILLOW_BLOCK_BYTES)
    if "ARROW_DEFAULT_MEMORY_POOL" not in os.environ:
        pa.set_memory_pool(pa.system_memory_pool())
    tune_libraries()


def stop_opencv_threads() -> None:
    """The workers already fill the cores, and OpenCV's own threads would only spin beside them."""
    import cv2

    cv2.setNumThreads(1)
