"""From the marks in RESULTS to what they teach, without Beam."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial

from odd_core.detection.effort import BUDGETS
from odd_core.detection.learning.lessons import Example, Lesson, learn
from odd_core.detection.references import DescribedReference, describe_reference
from odd_core.detection.references.views import SIDE
from odd_core.detection.types import MARKED, Effort, Reference
from odd_core.errors import OddError
from odd_core.imaging.decode import Picture
from odd_core.io import files
from odd_core.io.failures import describe_failure
from odd_core.io.filesystem import StorageError
from odd_core.storage.references import Skipped
from odd_core.storage.results.close_ups import read_examined, side_to_decode
from odd_core.storage.results.corrected import digest
from odd_core.storage.results.marked_finds import MarkedFind, marked_finds


def learn_from_results(
    results: str, references: Iterable[DescribedReference], pool: Executor
) -> list[Lesson | Skipped]:
    by_object: dict[str, list[DescribedReference]] = {}
    for each in references:
        by_object.setdefault(each.reference.object, []).append(each)
    finds, skipped = marked_finds(results, by_object)
    learned = pool.map(learn_object, [by_object[name] for name in finds], finds.values())
    return [*skipped, *(part for parts in learned for part in parts)]


def learn_object(references: Sequence[DescribedReference], finds: Iterable[MarkedFind]) -> list[Lesson | Skipped]:
    """One object's lesson, if any of its marked finds can be used, and why the others cannot.

    A failure of storage that may pass is raised, since the model would forget what it has learned.
    """
    examples, skipped = [], set()
    for marked in finds:
        try:
            examples.append(_example(marked))
        except StorageError:
            raise
        except OddError as error:
            photo = marked.rows[0].photo
            skipped.add(Skipped(files.printable(photo), describe_failure(error, photo)))
    return [*skipped, *([learn(references, examples)] if examples else [])]


def _example(marked: MarkedFind) -> Example:
    find, mark = marked.find, marked.mark
    file_name = files.printable(mark.photo.rpartition("/")[2])
    name = f"{MARKED}{file_name}/{digest(mark.content_hash, find.object, find.box, find.page, find.moment)[:12]}"
    picture = _read(marked, side_to_decode(marked.rows[0], find.box, 2 * SIDE))
    crop = describe_reference(Reference(find.object, name, find.box), picture)
    return Example(crop, marked.shows, partial(_read, marked, BUDGETS[Effort.NORMAL].largest_side))


def _read(marked: MarkedFind, long_side: int) -> Picture:
    """The marked page or frame, from any of the files that still show it."""
    frame = marked.find.page or marked.find.moment
    for row in marked.rows[:0:-1]:
        with suppress(OddError):
            return read_examined(row, frame, long_side)
    return read_examined(marked.rows[0], frame, long_side)
