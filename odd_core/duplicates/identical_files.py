"""Which of the paths that hold the same bytes are files of their own, and which of them to keep."""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path

from odd_core.io import files


def separate_files(paths: Iterable[str]) -> list[str]:
    """One path for each file, the one to keep first. Deleting the others must lose nothing.

    So a link is no copy of its target, and a path that has gone since it was indexed comes last. Of the rest, the
    shortest leads: "a copy.jpg" and "backup/a.jpg" come after "a.jpg".
    """
    first: dict[Hashable, str] = {}
    for path in sorted(paths, key=lambda path: (_is_gone(path), _is_linked(path), len(path), path)):
        first.setdefault(_identity(path), path)
    return list(first.values())


def _is_gone(path: str) -> bool:
    return not files.is_remote(path) and not os.path.exists(path)  # noqa: PTH110 (Path.exists can raise)


def _is_linked(path: str) -> bool:
    return not files.is_remote(path) and os.path.realpath(path) != os.path.abspath(path)  # noqa: PTH100 (keeps links)


def _identity(path: str) -> Hashable:
    try:
        status = Path(path).stat()
    except OSError:  # Gone, or in a bucket.
        return path
    return status.st_dev, status.st_ino
