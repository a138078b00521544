"""What two clips of the same footage have over each other, judged by a thumbnail of each."""

import numpy as np

from odd_core.duplicates.agreement import zoom
from odd_core.duplicates.comparison import NOTICED, Comparison, Traits, has_more_colour
from odd_core.duplicates.links import Linker
from odd_core.duplicates.pair_classification import PairRelation, Span
from odd_core.duplicates.registration import Margin
from odd_core.retrieval.indexing.collection import IndexedFile
from odd_core.retrieval.indexing.packed_frames import CANVAS

BAR_CONTRAST = 5  # Grey levels. A row or column at the edge with less is a letterbox's bar.
MIN_OVERLAY = 0.12  # The share of the picture that is hidden.
MIN_OWN_SECONDS = 1.0  # Two samples. The ends of an overlap are known no better.


def compare_footage(linker: Linker, copy: IndexedFile, kept: IndexedFile, relation: PairRelation) -> Comparison | None:
    """None if each clip has footage that the other lacks."""
    clips, spans = (copy, kept), relation.times or ((0, 0), (0, 0))
    if all(map(_has_own_footage, clips, spans)):
        return None
    frames = [linker.picture(clip, span) for clip, span in zip(clips, spans, strict=True)]
    pixels = [frame.pixels() for frame in frames]
    contents = [_content(rgb) for rgb in pixels]
    on_canvas = zoom(relation.target_from_source, frames[0])
    fields = on_canvas**2 * np.prod(frames[0].canvas) * contents[0], np.prod(frames[1].canvas) * contents[1]
    units = [max(clip.width, clip.height) / CANVAS for clip in clips]
    resolutions = units[0] / on_canvas, units[1]

    def traits(own: int, other: int) -> Traits:
        margin = Margin.BLANK if contents[own] < NOTICED * contents[other] else Margin.NONE
        return Traits(
            clips[own],
            margin=Margin.SCENE if NOTICED**2 * fields[own] > fields[other] else margin,
            is_overlaid=(-relation.overlay if own else relation.overlay) > MIN_OVERLAY,
            has_more_colour=has_more_colour(pixels[own], pixels[other]),
            has_more_detail=NOTICED * resolutions[own] > resolutions[other],
            is_longer=NOTICED * (clips[own].duration or 0) > (clips[other].duration or 0),
        )

    linear = relation.target_from_source[:2, :2] * units[1] / units[0]
    return Comparison(traits(0, 1), traits(1, 0), linear, is_recoloured=False)


def _has_own_footage(clip: IndexedFile, shared: Span) -> bool:
    duration = clip.duration or 0
    return duration - (shared[1] - shared[0]) > max(MIN_OWN_SECONDS, (1 - NOTICED) * duration)


def _content(rgb: np.ndarray) -> float:
    """The share of a picture that lies inside any blank bars."""
    inner = shades = rgb.mean(axis=2)
    for _ in range(4):  # Rows, then columns, and again: inside a border, the picture may begin with blank sky.
        [filled] = np.nonzero(inner.std(axis=1) > BAR_CONTRAST)
        inner = (inner[filled[0] : filled[-1] + 1] if len(filled) else inner).T
    return inner.size / shades.size
