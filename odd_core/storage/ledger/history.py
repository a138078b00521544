"""Keeps the records of runs from piling up under a schedule. No row depends on a record."""

from concurrent.futures import ThreadPoolExecutor

from odd_core.errors import OddError
from odd_core.io import documents, files
from odd_core.io.filesystem import MissingFileError
from odd_core.storage.ledger.runs import Run, Runs, time_in_id

RECENT = 5
"""So many of the newest records stay, whatever they say."""
MAX_RECORDS = 1000
_DELETIONS_AT_ONCE = 16


def prune_records(runs: Runs, ended: Run) -> None:
    """After a run, delete the records that have just ceased to be recent if they tell nothing, and the oldest."""
    older = [run_id for run_id in runs.ids() if time_in_id(run_id) and run_id != ended.id][: 1 - RECENT]
    surplus = older[: RECENT - MAX_RECORDS]
    uneventful = [run_id for run_id in older[-RECENT:] if _is_uneventful(runs, run_id, ended)]

    def delete(run_id: str) -> None:
        files.delete(sidecar_changes_path(runs.folder, run_id))
        files.delete(runs.path(run_id))

    with ThreadPoolExecutor(_DELETIONS_AT_ONCE) as pool:
        list(pool.map(delete, surplus + uneventful))


def sidecar_changes_path(folder: str, run_id: str) -> str:
    """Where `odd tag` adds to a run's record."""
    return files.join(folder, "sidecars", f"{run_id}.json")


def _is_uneventful(runs: Runs, run_id: str, ended: Run) -> bool:
    """Whether a run changed nothing, or failed just as the one that has `ended`."""
    run = runs.get(run_id)
    if run is None:
        return False
    if run.error:
        return run.error == ended.error and (run.summary is None or run.summary.is_idle)
    if run.summary is None or not run.summary.is_idle:
        return False
    try:
        return not any(documents.load(sidecar_changes_path(runs.folder, run_id)).get("counts", {}).values())
    except OddError as error:
        return isinstance(error, MissingFileError)
