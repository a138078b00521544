"""What a review keeps in memory, and what each of the page's actions does to the marks."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from odd_core.errors import OddError
from odd_core.geometry.boxes import Box, intersection_area
from odd_core.pages.gallery import MAX_FINDS, Gallery, find_id, picture_name
from odd_core.storage.results import Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import Verdict, copy_at
from odd_core.storage.results.marks import ID_DIGITS, Mark
from odd_core.storage.results.thumbnails import photo_thumbnail

MAX_BLANK_PHOTOS = 100_000

Update = dict[str, Any]
"""The photos that an action changed and the new totals, as `Gallery.data` gives them."""


class Target(NamedTuple):
    """A find, as the page names it."""

    picture: str
    find: int


class _Step(NamedTuple):
    added: list[Mark]
    to_restore: list[Mark]
    """The marks that it withdrew, and those that overruled them, oldest first."""
    target: Target | None


class Session:
    """Thread-safe. Each action is stored before it returns.

    Args:
        on_change: Told of each view that has new marks.
    """

    def __init__(self, corrected: CorrectedResults, on_change: Callable[[CorrectedResults], None]) -> None:
        self._on_change = on_change
        self._lock = threading.Lock()
        self._steps: list[_Step] = []
        self._copies: dict[str, str] = {}
        self._load(corrected)

    def page(self) -> str:
        """The page, with all that runs and other writers have added."""
        with self._lock:
            stored = CorrectedResults.open(self.corrected.results.folder)
            if _state_of_rows(stored) != self._state or stored.corrections.marks != self.corrected.corrections.marks:
                self._load(stored)
            return self._gallery.page(self.corrected, live=True, version=self._state)

    def is_outdated(self, version: str) -> bool:
        """Whether a run has stored rows since a page of this version was made."""
        return version != _state_of_rows(self.corrected)

    def rows(self, picture: str) -> list[Row]:
        """The rows of the files with these contents. The page can name no other file."""
        if picture not in self._by_name:
            raise OddError("This photo is no longer in the results. Reload the page.")
        return self._by_name[picture]

    def judge(self, targets: Sequence[Target], shows: bool, rename: str | None = None) -> Update:
        """Confirm or reject finds, or confirm them as the object `rename`."""
        with self._lock:
            marks, renamings = [], []
            for row, (find, earlier, _) in self._verdicts(targets):
                name = rename or find.object
                if name != find.object and not find.outline:
                    marks.append(self.corrected.new_mark(row, find.object, False))
                instead_of = find.object if name != find.object and find.outline else None
                marks.append(self.corrected.new_mark(row, name, shows, find, instead_of=instead_of))
                if earlier and earlier.instead_of == find.object:  # Or the copy would count as both objects.
                    renamings.append(earlier.id)
            return self._step(marks, renamings, targets[0])

    def draw(self, picture: str, name: str, box: Box, page: int | None, moment: float | None) -> Update:
        """Add a copy that odd missed."""
        with self._lock:
            mark = self.corrected.new_mark(self.rows(picture)[0], name, True, box, page=page, moment=moment)
            return self._step([mark], [], None)

    def clear(self, targets: Sequence[Target]) -> Update:
        """Withdraw the marks on finds."""
        with self._lock:
            ids = []
            for row, verdict in self._verdicts(targets):
                ids += [mark.id for mark in self.corrected.corrections.in_force(row) if _bears_on(mark, verdict)]
            return self._step([], ids, targets[0])

    def undo(self) -> Update:
        """Take back the latest action of this review that is still in force."""
        with self._lock:
            if not self._steps:
                return self._store([], []) | {"undone": False}
            step = self._steps[-1]
            # A withdrawal is final, so a mark is restored as a copy with a new id.
            copies = [replace(mark, id=secrets.token_hex(ID_DIGITS // 2)) for mark in step.to_restore]
            update = self._store(copies, [self._present_id(mark.id) for mark in [*step.added, *step.to_restore]])
            self._copies |= {self._present_id(old.id): new.id for old, new in zip(step.to_restore, copies, strict=True)}
            self._steps.pop()
            return update | {"undone": True, "target": step.target}

    def _load(self, corrected: CorrectedResults) -> None:
        state = _state_of_rows(corrected)  # First, so that what a run adds meanwhile counts as new.
        gallery = Gallery.collect(corrected, corrected.results.rows(), MAX_FINDS, blanks=MAX_BLANK_PHOTOS)
        by_name, by_hash = defaultdict(list), defaultdict(list)
        for row in gallery.rows:
            by_name[picture_name(row)].append(row)
            by_hash[row.picture_hash].append(row)
        self._by_name, self._by_picture_hash = dict(by_name), dict(by_hash)
        self.corrected, self._gallery, self._state = corrected, gallery, state

    def _verdicts(self, targets: Iterable[Target]) -> Iterable[tuple[Row, Verdict]]:
        known: dict[str, dict[int, tuple[Row, Verdict]]] = {}
        for picture, find in dict.fromkeys(targets):
            if picture not in known:
                pairs = ((row, verdict) for row in self.rows(picture) for verdict in self.corrected.verdicts(row))
                known[picture] = {find_id(verdict.find): (row, verdict) for row, verdict in pairs}
            if find not in known[picture]:
                raise OddError("This find is no longer in the results. Reload the page.")
            yield known[picture][find]

    def _step(self, marks: list[Mark], withdrawn: list[str], target: Target | None) -> Update:
        corrections = self.corrected.corrections
        to_restore = {
            other
            for mark in map(corrections.marks.__getitem__, withdrawn)
            for other in corrections.history(mark.content_hash, mark.picture_hash)
            if not other.undone and other.time >= mark.time and _may_clash(mark, other)
        }
        update = self._store(marks, withdrawn)
        if marks or withdrawn:
            self._steps.append(_Step(marks, sorted(to_restore, key=lambda mark: mark.time), target))
        return update

    def _present_id(self, mark_id: str) -> str:
        while mark_id in self._copies:
            mark_id = self._copies[mark_id]
        return mark_id

    def _store(self, marks: list[Mark], withdrawn: list[str]) -> Update:
        before = self.corrected
        changed = [*marks, *(before.corrections.marks[each] for each in withdrawn)]
        rows = {row.photo: row for mark in changed for row in self._rows_of(mark)}.values()
        after = before.add(marks).undo(withdrawn)
        for row in rows:
            self._gallery.count(before.shown(row), -1)
            self._gallery.count(after.shown(row))
        self.corrected = after
        if changed:
            self._on_change(after)
        return self._gallery.data(after, rows)

    def _rows_of(self, mark: Mark) -> list[Row]:
        same_pixels = self._by_picture_hash.get(mark.picture_hash, []) if mark.picture_hash else []
        return [*self._by_name.get(photo_thumbnail(mark.content_hash), []), *same_pixels]


def _bears_on(mark: Mark, verdict: Verdict) -> bool:
    name = verdict.find.object
    if not mark.place:
        return mark == verdict.mark
    return name in (mark.object, mark.instead_of) and copy_at([verdict], name, mark.place) == 0


def _may_clash(a: Mark, b: Mark) -> bool:
    return not (a.place and b.place) or intersection_area(a.place.box, b.place.box) > 0


def _state_of_rows(corrected: CorrectedResults) -> str:
    return replace(corrected, corrections=replace(corrected.corrections, marks={})).fingerprint()
