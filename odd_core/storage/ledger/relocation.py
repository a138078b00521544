"""Points a ledger at photos that have moved."""

from odd_core.errors import OddError
from odd_core.io import files
from odd_core.storage.ledger.moves import Move, record_move
from odd_core.storage.ledger.runs import Runs
from odd_core.storage.ledger.segments import Ledger


def relocate(folder: str, old: str, new: str) -> int:
    """Record that the photos below `old` are now below `new`, and return how many of them the ledger has."""
    runs = Runs.find(folder)
    old, new = files.absolute(old), files.absolute(new)
    if old == new:
        raise OddError(f"{old}: the old and the new folder are the same")
    if not files.exists(new):
        files.require_folder(new)
    moved = sum(files.is_within(photo, old) for photo in Ledger(folder, runs.kind).photos(include_missing=True))
    if not moved:
        raise OddError(f"{folder}: has no photos below {old}")
    record_move(folder, Move(runs.next_time(), old, new))
    return moved
