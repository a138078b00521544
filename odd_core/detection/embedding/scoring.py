"""From an embedded region to the probability that it is the object: of its kind, and no other of that kind."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np

from odd_core.detection.appearance import ramp
from odd_core.detection.embedding import colours
from odd_core.detection.embedding.cutouts import PLAIN, Cutout
from odd_core.detection.embedding.exemplars import COLOUR_GRID, GRID, Embedding, Exemplars, colour_bins, coverage, embed
from odd_core.detection.embedding.network import Network
from odd_core.detection.embedding.proposals import Region, salience
from odd_core.detection.regression import answer

_NEAREST = 3  # the exemplars that a region is compared with, by their class tokens
_FOCUS = 8  # how sharply a region's histogram favours the patches that resemble the object
_SELF_COVERAGE = 0.55, 0.8  # less tells of a badly cut reference, and more of two that are nearly the same picture
_NO_SUPPORT = 0.01  # a score of local features below this means no more
_CLEAR = 0.2, 0.25  # the contrast from which on a view counts as clear, and wholly so
_HOT, _FILLING = 0.55, (0.14, 0.2)  # and the share of the photo that has this heat or more
_COLOURLESS = 0.3, 0.2  # the chroma below which an object counts as colourless, and wholly so
_PRINTED = PLAIN, PLAIN + 0.04
_COLD = 0.57, 0.48  # the peak heat at which a place begins not to resemble an object, and wholly does not
_COLD_ODDS = 0.08  # what is then left of the odds from local features: a score above 0.93 stays a find
_MOST_DOUBT = 0.7  # of the score, which leaves a find to be reviewed


class Sighting(NamedTuple):
    """A region of a photo, as the score sees it."""

    embedding: Embedding
    bins: np.ndarray  # of its colours
    detail: float
    elongation: float

    @classmethod
    def of(cls, network: Network, cutout: Cutout) -> Self:
        return cls(embed(network, cutout), colour_bins(cutout), cutout.detail(), cutout.elongation)


class Terms(NamedTuple):
    """Holds weights, or one region's evidence."""

    constant: float
    coverage: float  # of the nearest exemplars' patches, in token and colour
    self_coverage: float  # of the object: the more its references agree, the more is asked of a copy
    whole: float  # the similarity of the class token to the nearest exemplar's
    other_shape: float  # by elongation
    other_colours: float  # the share of the region that has none of the object's
    missing_colours: float
    other_detail: float
    chroma: float  # of the object: the same colours mean more if they are not grey
    detail: float  # of the object: the plainest resemble the most things
    peak: float
    local_features: float  # the log of their score in this place


# Fitted by benchmarks/fit_embedding.py.
WEIGHTS = Terms(
    constant=-13.5,
    coverage=19.28,
    self_coverage=-8.33,
    whole=9.17,
    other_shape=-2.78,
    other_colours=-6.55,
    missing_colours=-4.0,
    other_detail=-10.46,
    chroma=2.29,
    detail=17.27,
    peak=7.17,
    local_features=1.0,
)


def terms_of(exemplars: Exemplars, seen: Sighting, peak: float, local_score: float) -> Terms:
    wholes = exemplars.wholes @ seen.embedding.whole
    nearest = np.argsort(-wholes)[:_NEAREST]
    own = np.isin(exemplars.owners, nearest)
    by_tokens, with_colour = seen.embedding.similarities(exemplars.patches[own], exemplars.chromas[own])
    foreground = (seen.embedding.weights**2 * np.exp(_FOCUS * by_tokens.max(axis=1))).reshape(GRID, GRID)
    palette = colours.histogram(seen.bins, cv2.resize(foreground, (COLOUR_GRID, COLOUR_GRID)))
    return Terms(
        constant=1,
        coverage=coverage(with_colour),
        self_coverage=float(exemplars.self_coverage.clip(*_SELF_COVERAGE)),
        whole=float(wholes.max()),
        other_shape=float(abs(exemplars.elongations[nearest] - seen.elongation).min()),
        other_colours=colours.excess(palette, exemplars.palette),
        missing_colours=colours.excess(exemplars.palette, palette),
        other_detail=abs(math.sqrt(seen.detail) - math.sqrt(exemplars.detail)),
        chroma=float(exemplars.chroma),
        detail=min(float(exemplars.detail), PLAIN),
        peak=peak,
        local_features=math.log(max(local_score / _NO_SUPPORT, 1)),
    )


def is_rejected(exemplars: Exemplars, seen: Embedding) -> bool:
    """Whether a region is more like the rejected finds than like the object."""

    def nearness(patches: np.ndarray, chromas: np.ndarray) -> float:
        return float(np.average(seen.similarities(patches, chromas)[1].max(axis=1), weights=seen.weights**2))

    own, rejected = (exemplars.patches, exemplars.chromas), (exemplars.rejected_patches, exemplars.rejected_chromas)
    return bool(exemplars.rejected_patches.size) and nearness(*rejected) > nearness(*own)


def clarity(heat: np.ndarray, regions: Iterable[Region]) -> float:
    """From 0 to 1: how clearly a photo shows an object's kind.

    A lone one stands out. A shelf of them does not, nor one that fills the frame, but then much of the photo is hot.
    """
    contrast = max((salience(heat, region).contrast for region in regions), default=0)
    return float(max(ramp(np.array(contrast), *_CLEAR), ramp((heat >= _HOT).mean(), *_FILLING)))


def doubt(exemplars: Exemplars, clear: float) -> float:
    """From 0 to 1: how likely a thing of the object's kind is another one, given that local features did not find it.

    The network tells one mug from the next by colour alone. So in clear view, print that local features missed is other
    print, and white says nothing.
    """
    return clear * float(max(ramp(exemplars.chroma, *_COLOURLESS), ramp(exemplars.detail, *_PRINTED)))


def rescored(local_score: float, peak: float) -> float:
    """On a plain object a few features may agree by chance, in a place that looks nothing like it."""
    cold = float(ramp(np.array(peak), *_COLD))
    return with_odds(local_score, _COLD_ODDS**cold) if cold else local_score


def with_odds(probability: float, factor: float) -> float:
    return factor * probability / (factor * probability + 1 - probability)


def score(terms: Terms, doubted: float, weights: Terms = WEIGHTS) -> float:
    return (1 - _MOST_DOUBT * doubted) * answer(terms, weights)
