"""What a confirmed pair of copies have over each other, and the names of the edits between them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from odd_core.duplicates.photometry import channel_range
from odd_core.duplicates.registration import Margin
from odd_core.retrieval.indexing.collection import IndexedFile

NOTICED = 0.93  # Two sizes or lengths closer than this count as equal.
MIN_CHROMA = 12


@dataclass(frozen=True)
class Traits:
    """One file of a pair, as it stands to the other."""

    file: IndexedFile
    margin: Margin
    is_overlaid: bool
    has_more_colour: bool
    has_more_detail: bool = False
    """It has more pixels, and they resolve more."""
    is_longer: bool = False
    has_palette: bool = False
    has_transparency: bool = False
    is_heic: bool = False
    camera_signs: int = 0
    is_enlarged: bool = False
    has_lost_tones: bool = False
    """Its highlights are burnt, or its colours reduced to a tint."""
    is_blurred: bool = False
    is_crisper: bool = False
    is_derived: bool = False
    """It bears the marks of the other's compression."""
    has_harsher_tones: bool = False
    is_less_compressed: bool = False
    upright_copies: int = 0
    """If the two are turned or mirrored against each other, how many further copies lie as this one does."""


@dataclass(frozen=True)
class Comparison:
    """A copy, and the file that it is a copy of."""

    copy: Traits
    kept: Traits
    kept_from_copy: np.ndarray
    """The linear part, 2 x 2, of the map between their full-size pixels."""
    is_recoloured: bool
    colours_matter: bool = False
    """As in `PixelChanges`."""

    def reversed(self) -> Self:
        return replace(self, copy=self.kept, kept=self.copy, kept_from_copy=np.linalg.inv(self.kept_from_copy))

    @property
    def differences(self) -> tuple[str, ...]:
        """The edits that would make the copy."""
        copy, kept = self.copy, self.kept
        mirrored = np.linalg.det(self.kept_from_copy) < 0
        degrees = np.angle(self.kept_from_copy[:, 0] @ (1, 1j), deg=True)
        step = 90 if copy.file.is_video else 1  # The frames are of different instants, and the camera may have moved.
        scales = np.linalg.svd(self.kept_from_copy, compute_uv=False)
        found = {
            "mirrored": mirrored,
            "turned": step * round(degrees / step) % (180 if mirrored else 360) != 0,
            "cropped": kept.margin != Margin.NONE,
            "extended": copy.margin != Margin.NONE,
            "resized": abs(np.log(scales)).max() > (-np.log(NOTICED) if copy.file.is_video else 0.01),
            "recoloured": self.is_recoloured or copy.has_more_colour or kept.has_more_colour,
            "overlaid": copy.is_overlaid,
            "blurred": copy.is_blurred,
            "sharpened": copy.is_crisper,
            "trimmed": kept.is_longer,
        }
        return tuple(name for name, applies in found.items() if applies) or ("resaved",)

    @property
    def is_spare(self) -> bool:
        """Whether the copy shows nothing that the kept file lacks. Of clips only thumbnails are compared."""
        copy, kept = self.copy, self.kept
        return not (
            copy.file.is_video
            or copy.is_overlaid
            or copy.margin not in (Margin.NONE, Margin.BLANK)
            or copy.has_more_detail
            or copy.has_more_colour
            or kept.is_blurred
            or kept.has_lost_tones
            or self.colours_matter
            or copy.has_transparency > kept.has_transparency
        )


def has_more_colour(own: np.ndarray, other: np.ndarray) -> bool:
    """Whether one RGB picture is in colour and the other, by comparison, grey."""
    a, b = (np.quantile(np.subtract(*channel_range(rgb)), 0.99) for rgb in (own, other))
    return bool(a > max(MIN_CHROMA, 4 * b))
