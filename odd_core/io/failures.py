"""Why a file was skipped, in words."""

from odd_core.errors import OddError
from odd_core.io import files


def describe_failure(error: BaseException, path: str) -> str:
    """One line without the file's path. An error that is not odd's own is given with its type."""
    cause = str(error) if isinstance(error, OddError) else f"{type(error).__name__}: {error}"
    return files.printable(" ".join(cause.removeprefix(f"{path}: ").split()))
