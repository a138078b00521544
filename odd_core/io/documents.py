"""Small JSON files that record their format version."""

import json
from typing import Any

from odd_core.errors import OddError
from odd_core.io import files

FORMAT = 2


class DamagedFileError(OddError):
    """A stored file cannot be understood, and reading it again will not help."""


def save(path: str, document: dict[str, Any]) -> None:
    files.write(path, json.dumps({"format": FORMAT, **document}, indent=1).encode() + b"\n")


def load(path: str) -> dict[str, Any]:
    try:
        document = json.loads(files.read(path))
        check_format(path, document.pop("format"))
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        raise DamagedFileError(f"{path}: damaged, or not written by odd") from error
    return document


def names(folder: str) -> list[str]:
    """Of the documents in a folder, without `.json`. File managers and users may have put other things there."""
    prefix = files.join(folder, "")
    inside = (file.path.removeprefix(prefix) for file in files.contents(folder))
    return [name.removesuffix(".json") for name in inside if name.endswith(".json") and "/" not in name]


def check_format(path: str, version: int) -> None:
    if version > FORMAT:
        raise OddError(f"{path}: written by a newer odd (format {version}); upgrade odd to read it")
