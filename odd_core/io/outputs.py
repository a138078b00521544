"""The guard on every file that a command writes for the user: it replaces only odd's own output of the same kind."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from odd_core.errors import OddError
from odd_core.io import files


@dataclass(frozen=True)
class OutputKind:
    name: str
    """With its article, such as "a report"."""
    recognises: Callable[[memoryview], object]
    """Whether a file's contents are of this kind, as any release of odd wrote it."""

    @classmethod
    def matching(cls, name: str, signature: str) -> Self:
        """The kind of file whose start matches a regular expression."""
        return cls(name, re.compile(signature.encode(), re.DOTALL).match)

    def may_replace(self, path: str) -> bool:
        """Whether writing to `path` loses nothing of the user's. Pipes and devices hold nothing."""
        earlier = files.stat(path)
        return earlier is None or not earlier.size or bool(self.recognises(files.view(path)))

    def check(self, path: str, remedy: str = "move it, or choose another name") -> None:
        if not self.may_replace(path):
            raise OddError(f"{path}: not written by odd as {self.name}, so odd will not replace it; {remedy}")


def _page(name: str, title: str) -> OutputKind:
    return OutputKind.matching(name, f".{{0,2000}}<title>{title} · odd</title>")


REPORT = _page("a report", "Objects found")
SEARCH_PAGE = _page("a page of search hits", "Search by picture")
REFERENCES_PAGE = _page("a page of references", "References")
FOREGROUNDS_PAGE = _page("a sheet of references", "What training took")
DUPLICATES_PAGE = _page("a page of duplicates", "Duplicates")
EVALUATION_PAGE = _page("an evaluation page", "Evaluation")
DUPLICATE_GROUPS = OutputKind.matching("groups of duplicates", r'\{\s*"format": \d+,\s*"groups": ')
EVALUATION_FIGURES = OutputKind.matching("an evaluation", r'\{"version": \d+, "min_score": [^,]+, "score_floor": ')
FIGURE_SIGNATURE = "Drawn by odd"
FIGURE = OutputKind.matching("a figure", f".*?{FIGURE_SIGNATURE}")
