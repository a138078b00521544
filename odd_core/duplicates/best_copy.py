"""Which of two copies to keep, and why."""

from collections import Counter
from collections.abc import Callable, Iterable

from odd_core.duplicates.comparison import Comparison, Traits
from odd_core.duplicates.reading import PATH_REASONS, Reader
from odd_core.duplicates.registration import Margin

MAX_REASONS = 3

# The first merit in which two copies differ decides.
MERITS: dict[str, Callable[[Traits], float]] = {
    "longest": lambda copy: copy.is_longer,
    "no caption or logo": lambda copy: not copy.is_overlaid,
    "no frame": lambda copy: copy.margin != Margin.FRAME,
    "widest view": lambda copy: copy.margin == Margin.SCENE,
    "most detail": lambda copy: copy.has_more_detail,
    "in colour": lambda copy: copy.has_more_colour,
    "has transparency": lambda copy: copy.has_transparency,
    "not enlarged": lambda copy: not copy.is_enlarged,
    "has the camera's EXIF": lambda copy: copy.camera_signs > 0,
    "camera's format": lambda copy: copy.is_heic,
    "camera's own file": lambda copy: copy.camera_signs,
    "full colour": lambda copy: not copy.has_palette,
    "fullest tones": lambda copy: not copy.has_lost_tones,
    "sharpest": lambda copy: not copy.is_blurred,
    "saved first": lambda copy: not copy.is_derived,
    "no border": lambda copy: copy.margin != Margin.BLANK,
    "least compressed": lambda copy: copy.is_less_compressed,
    "mildest tones": lambda copy: not copy.has_harsher_tones,
    "same way up as most": lambda copy: copy.upright_copies,
}
REASONS = [*MERITS, *PATH_REASONS[:-1], "largest file", PATH_REASONS[-1], "first by name"]


def reason_to_keep(comparison: Comparison, reader: Reader) -> str | None:
    """Why the kept file is better than the copy, or None if the copy is the better."""
    kept, copy = (_rank(traits, reader.paths(traits.file)[0], reader) for traits in (comparison.kept, comparison.copy))
    return _first_difference(kept, copy, REASONS) if kept < copy else None


def reason_to_keep_path(kept: str, twin: str, reader: Reader) -> str:
    """Why one of two identical files comes first."""
    return _first_difference(reader.merits(kept), reader.merits(twin), PATH_REASONS)


def summarise(reasons: Iterable[str]) -> str:
    """The reasons that decided most often, the weightiest first."""
    return ", ".join(sorted(dict(Counter(reasons).most_common(MAX_REASONS)), key=REASONS.index))


def _rank(traits: Traits, path: str, reader: Reader) -> tuple:
    """The best copy's is the lowest."""
    *place, length = reader.merits(path)
    return *(-int(merit(traits)) for merit in MERITS.values()), *place, -traits.file.size, length, path


def _first_difference(first: tuple, second: tuple, reasons: Iterable[str]) -> str:
    return next((reason for reason, a, b in zip(reasons, first, second, strict=False) if a != b), REASONS[-1])
