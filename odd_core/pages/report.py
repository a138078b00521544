"""RESULTS/report.html. The finds are data in the page, which its script shows a screenful at a time."""

from contextlib import suppress

from odd_core.io import files, outputs
from odd_core.io.filesystem import MissingFileError
from odd_core.pages.gallery import MAX_FINDS, Gallery
from odd_core.storage.results.corrected import CorrectedResults, digest
from odd_core.storage.results.thumbnail_upkeep import ThumbnailUpkeep, closed_folders

FILE_NAME = "report.html"


def write_report(results: str, force: bool = False, replace_any: bool = False) -> str:
    """Bring the report and the thumbnails in a results folder up to date, and return the report's path.

    Args:
        force: Even if no row has changed.
        replace_any: Even if the page that is there is not odd's.
    """
    corrected, path = CorrectedResults.open(results), files.join(results, FILE_NAME)
    state = digest(corrected.fingerprint(), closed_folders(corrected.results), files.absolute(results))
    stamp = f"<!-- odd report, format 2, of {state} -->\n".encode()
    with suppress(MissingFileError):
        if not force and files.read(path).endswith(stamp):
            return path
    if not replace_any:
        outputs.REPORT.check(path, "move it, then run `odd report`")
    upkeep = ThumbnailUpkeep(corrected)
    page = Gallery.collect(corrected, upkeep.rows(), MAX_FINDS).page(corrected)
    upkeep.apply()  # First, since the stamp says that it has been done.
    files.write(path, page.encode() + stamp)
    return path
