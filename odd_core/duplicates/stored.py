"""The groups that `odd duplicates` last found, kept in the index's folder."""

from collections.abc import Iterable

from odd_core.duplicates.types import Group
from odd_core.io import documents, files

GROUPS = "duplicates.json"
PAGE = "duplicates.html"


def save_groups(index: str, groups: Iterable[Group]) -> None:
    documents.save(files.join(index, GROUPS), {"groups": [group.to_json() for group in groups]})


def load_groups(index: str) -> list[Group]:
    return [Group.from_json(group) for group in documents.load(files.join(index, GROUPS))["groups"]]
