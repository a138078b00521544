"""The regions of a photo: what its level lines enclose."""

from typing import NamedTuple

import numpy as np

from odd_core.detection.shapes.fourier import Descriptors, align, describe
from odd_core.detection.shapes.level_lines import level_lines

_STEP = 24  # grey levels between thresholds
_FAINTEST = 12  # grey levels
_LEAST_AREA = 30  # pixels
_MOST_REGIONS = 3000  # the longest lines, which bounds the time for a page of print
_LETTER_SIZES = 0.55, 2.5  # of a region's: letters that touch are one larger region
_LETTER_GAP = 0.5, 1.0  # in a region's radii: from the spacing of letters to that of icons
_MOST_LETTERS = 2  # one on each side
_SAME_SHAPE = 0.08  # between two descriptors


class Regions(NamedTuple):
    descriptors: Descriptors
    lines: np.ndarray  # complex (n, points)
    radii: np.ndarray
    levels: np.ndarray


def find_regions(rgb: np.ndarray) -> Regions:
    lines = level_lines(rgb, _STEP, _FAINTEST, chroma_pitch=2)
    lines = lines.select(np.argsort(-lines.lengths, kind="stable")[:_MOST_REGIONS])
    described = describe(lines.points)
    large = abs(described.areas) > _LEAST_AREA
    radii = np.sqrt(np.linalg.det(described.frames[large]))
    return Regions(described.select(large), lines.points[large], radii, lines.levels[large])


def letters_beside(regions: Regions, region: int, logo: np.ndarray) -> float:
    """A soft count of the regions in one's ink and of its size that nearly touch the complex points of its logo.

    A letter has them in running text, but not where it stands as a logo. Further copies of the logo do not count.
    """
    centres, areas = regions.descriptors.centres, regions.descriptors.areas
    x, y, level = centres.real, centres.imag, regions.levels == regions.levels[region]
    outside = (x < logo.real.min()) | (x > logo.real.max()) | (y < logo.imag.min()) | (y > logo.imag.max())
    # The region that matched may be a hole in the letter.
    parts = level & ~outside & (regions.radii < abs(logo - logo.mean()).max())
    region = max([region, *np.flatnonzero(parts).tolist()], key=regions.radii.__getitem__)
    radius = regions.radii[region]
    alike = level & (areas * areas[region] > 0)
    alike &= (regions.radii > _LETTER_SIZES[0] * radius) & (regions.radii < _LETTER_SIZES[1] * radius)
    near = abs(centres - centres[region]) < 2 * (regions.radii + radius)
    beside, spectra = np.flatnonzero(alike & outside & near), regions.descriptors.spectra
    beside = beside[align(spectra[beside], spectra[region])[0] > _SAME_SHAPE]
    gaps = abs(regions.lines[beside, ::3, None] - logo[::2]).min(axis=(1, 2)) / radius
    return min(float(np.interp(gaps, _LETTER_GAP, (1, 0)).sum()), _MOST_LETTERS)
