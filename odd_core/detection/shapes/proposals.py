"""Proposals: the regions of a photo whose outlines resemble an anchor's, each with the affine pose that implies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from odd_core.detection.shapes.fourier import Descriptors, align, least_distances
from odd_core.detection.shapes.level_lines import as_pairs
from odd_core.detection.shapes.library import Library

_FURTHEST = 0.3  # between two descriptors
_MOST_PAIRS = 2000  # that are aligned, which bounds the time for a large model
_MOST_SLANT, _LEAST_PITCH = 1.1, 0.25
_NOISE = 0.02  # the distance that pixels alone make


class Proposal(NamedTuple):
    anchor: int  # a row of the library
    region: int
    pose: np.ndarray  # (2, 3): photo_from_patch
    pitch: float  # the photo's pixels to one of the patch's
    slant: float  # the log of the ratio of the pose's two stretches


def propose(library: Library, regions: Descriptors) -> Iterator[Proposal]:
    """The most promising first."""
    anchors = library.anchors
    # A distinctive shape may be further from a region than a plain one.
    tolerances = 0.45 * library.distinctiveness**0.7
    region, anchor, distances, angles = _near_pairs(regions, anchors, np.minimum(tolerances - _NOISE, _FURTHEST))
    cos, sin = np.cos(angles), np.sin(angles)
    rotations = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    linear = regions.frames[region] @ rotations @ np.linalg.inv(anchors.frames[anchor])
    shifts = as_pairs(regions.centres[region])[..., None] - linear @ as_pairs(anchors.centres[anchor])[..., None]
    pitches = np.sqrt(np.linalg.det(linear))
    slants = np.arccosh(np.maximum((linear**2).sum(axis=(1, 2)) / (2 * pitches**2), 1))
    # Chance gives more slanted and small matches than others.
    costs = np.log((distances + _NOISE) / tolerances[anchor]) + 0.5 * slants + 0.3 * np.maximum(-np.log(pitches), 0)
    plausible = np.flatnonzero((slants < _MOST_SLANT) & (pitches > _LEAST_PITCH) & (costs < 0))
    order = plausible[costs[plausible].argsort(kind="stable")]
    return map(Proposal, *(each[order] for each in (anchor, region, np.dstack([linear, shifts]), pitches, slants)))


def _near_pairs(regions: Descriptors, anchors: Descriptors, limits: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each pair within its anchor's limit: the region, the anchor, their distance and their rotation."""
    bounds = least_distances(regions.spectra, anchors.spectra) / limits
    pairs = np.flatnonzero(bounds < 1)
    if len(pairs) > _MOST_PAIRS:
        pairs = pairs[bounds.take(pairs).argpartition(_MOST_PAIRS)[:_MOST_PAIRS]]
    region, anchor = np.divmod(pairs, len(limits))
    distances, angles = align(regions.spectra[region], anchors.spectra[anchor])
    return tuple(each[distances < limits[anchor]] for each in (region, anchor, distances, angles))
