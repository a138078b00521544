"""Disks that a cluster's workers share with the launcher, which a command line declares by writing file:// paths.

Where a disk is not mounted, its mount point is an empty folder. A worker there would take the photos for gone, and
write its rows where nobody finds them. So the launcher notes what it sees on each disk, and workers must see it too.
"""

import os
import re
import socket
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from odd_core.errors import OddError
from odd_core.io import files

MARKER = ".odd-shared"
"""An empty file at the output, which only a launcher writes."""
SAMPLED_FILES = 8

_declared: set[str] = set()


def declare(args: Sequence[str]) -> list[str]:
    """Note the file:// paths of a command line, and return it with plain paths, which is all that commands see."""
    _declared.clear()
    plain_args = []
    for arg in args:
        if url := re.fullmatch(rf"(--[\w-]+=)?({files.FILE_SCHEME}.*)", arg, re.DOTALL):
            path = files.plain(url[2])
            _declared.update((path, files.absolute(path)))
            arg = (url[1] or "") + path
        plain_args.append(arg)
    return plain_args


def is_declared(path: str) -> bool:
    return path in _declared


def require_reachable(path: str) -> None:
    if not (files.is_remote(path) or is_declared(path)):
        raise OddError(
            f"{path} is on this machine, where the cluster's workers cannot reach it: "
            f"use a gs:// or s3:// path, or file://{files.absolute(path)} if they all have this disk"
        )


@dataclass(frozen=True)
class SharedFolder:
    """A folder as the launcher sees it."""

    path: str
    sample: tuple[str, ...]
    """Some of the files in it."""
    inode: int | None = None

    def require(self) -> None:
        """Fail unless this process sees the same folder."""
        # Either sign is enough: files leave an inbox during a job, and FUSE numbers inodes anew on each machine.
        with suppress(OSError):
            if Path(self.path).stat().st_ino == self.inode or not self.sample or any(map(os.path.exists, self.sample)):
                return
        raise OddError(
            f"{self.path}: the worker on {socket.gethostname()} does not see this folder as the launcher does; "
            "mount the shared disk at this path on every worker"
        )


def survey(paths: Sequence[str]) -> list[SharedFolder]:
    """The folders on shared disks that a job needs. `paths` is all that it reads, and last its output.

    Raises:
        OddError: A path is neither in a bucket nor declared as shared, or is an input that does not exist.
    """
    for path in paths:
        require_reachable(path)
    *inputs, output = paths
    samples = defaultdict(list)
    for path in inputs:
        if files.is_remote(path):
            continue
        if files.exists(path):
            samples[Path(path).parent].append(path)
        else:
            listing = files.walk(path, on_unreadable=lambda *_: None)
            samples[Path(path)] += [file.path for file in islice(listing, SAMPLED_FILES)]
    shared = [SharedFolder(str(at), tuple(sample[:SAMPLED_FILES]), at.stat().st_ino) for at, sample in samples.items()]
    if not files.is_remote(output):
        folder = next(filter(os.path.isdir, (Path(output), *Path(output).parents)))
        if not files.exists(marker := str(folder / MARKER)):
            files.write(marker, b"")
        shared.append(SharedFolder(str(folder), (marker,)))
    return shared
