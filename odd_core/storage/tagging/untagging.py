"""Takes odd's tags out of sidecars again."""

from collections.abc import Iterable, Iterator

from odd_core.errors import OddError
from odd_core.formats.xmp.embedded import Embedded
from odd_core.formats.xmp.record import Claim, Hashes, Removal
from odd_core.formats.xmp.sidecar import Owner, PhotoTags, Sidecar
from odd_core.imaging.kinds import suffix
from odd_core.io import files
from odd_core.storage.ledger.runs import Runs
from odd_core.storage.results import KIND, Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.tagging.changes import Change
from odd_core.storage.tagging.names import sidecars_in, sidecars_of
from odd_core.storage.tagging.sidecars import hidden_by, left_alone, read, save, tagged_twin
from odd_core.storage.tagging.state import TaggingState
from odd_core.storage.tagging.survey import survey


def untag(paths: Iterable[str], dry_run: bool = False) -> Iterator[Change]:
    """Take all that odd wrote out of the sidecars meant by folders, photos and sidecars, and its own for a RESULTS."""
    sidecars, results = [], []
    for given in dict.fromkeys(paths):
        if files.exists(given):
            sidecars += [given] if suffix(given) == ".xmp" else [file.path for file in sidecars_of(given)]
        elif files.exists(Runs(given, KIND).latest_path):
            results.append(given)
        else:
            sidecars += sorted(file.path for file in sidecars_in(given))
    for folder in results:
        yield from _untag_results(folder, dry_run)
    for path in dict.fromkeys(sidecars):
        yield from _clear(path, dry_run)


def _clear(path: str, dry_run: bool) -> Iterator[Change]:
    try:
        sidecar = Sidecar(read(path))
        if sidecar.record.photo:
            before = sidecar.own_parts()
            sidecar.clear()
            yield save(path, sidecar, before, True, dry_run)
    except OddError as error:
        yield left_alone(path, error)


def _untag_results(folder: str, dry_run: bool) -> Iterator[Change]:
    corrected, state = CorrectedResults.open(folder), TaggingState.load(folder)
    owner = Owner(state.owner, frozenset(corrected.objects))
    rows = corrected.results.rows(include_missing=True)
    reached = (row for row in rows if not state.tagging or state.tagging.reaches(row.photo))
    pairs = [(file, row) for row in reached for file in sidecars_of(row.photo)]
    yield from survey(corrected, owner, {file for file, _ in pairs}, dry_run).changes
    if not dry_run:
        TaggingState(state.owner).save(folder)
    done = set()
    for file, row in pairs:
        if file not in done and (change := _withdraw(file.path, row, owner, dry_run)):
            done.add(file)
            yield change


def _withdraw(path: str, row: Row, owner: Owner, dry_run: bool) -> Change | None:
    """Take one owner's part out of a sidecar."""
    try:
        sidecar = Sidecar(read(path))
        parts: list[Claim | Removal] = [*sidecar.record.claims, *sidecar.record.removals]
        if not any(map(owner.owns, parts)) or tagged_twin(sidecar, row.photo):
            return None
        embedded = hidden_by(path, row.photo) if sidecar.is_shared(owner) and files.exists(row.photo) else Embedded()
        before, size = sidecar.own_parts(), (row.width or 1, row.height or 1)
        sidecar.update(PhotoTags(row.photo, Hashes(""), size, [], owner), embedded, forget=True)
        return save(path, sidecar, before, True, dry_run)
    except OddError as error:
        return left_alone(path, error)
