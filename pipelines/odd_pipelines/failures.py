"""Recovers odd's own errors from those that Beam raises."""

import re

from odd_core.errors import OddError


def unwrap_error(error: BaseException | None) -> OddError | None:
    """The `OddError` that a step raised, without what Beam added to it."""
    while error is not None:
        if isinstance(error, OddError):
            return OddError(re.sub(r" \[while running '.*'\]$", "", str(error)))
        # From a worker in another process only the traceback's text arrives.
        if told := re.search(r"\bodd_core\.[\w.]+Error: (.+?)(?: \[while running '.*)?$", str(error), re.MULTILINE):
            return OddError(told[1])
        error = error.__cause__ or error.__context__
    return None
