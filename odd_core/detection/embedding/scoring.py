"""From an embedded region to the probability that it is the object: of its kind, and no other of that kind."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from odd_core.detection.appearance import ramp
from odd_core.detection.embedding import colours
from odd_core.detection.embedding.cutouts import PLAIN
from odd_core.detection.embedding.exemplars import COLOUR_GRID, GRID, Embedding, Exemplars
from odd_core.detection.embedding.proposals import Salience
from odd_core.detection.scoring import answer

_COLOUR_COST = 0.5  # of a unit of distance between two patches' colours, in similarity
_FOCUS = 8  # how sharply a region's histogram favours the patches that resemble the object
_SAME_COLOURS = 0.02  # a Bhattacharyya distance below this means no more
_NO_SUPPORT = 0.01  # nor does a score of local features below this
_CLEAR = 0.19, 0.24  # the contrast from which on a view counts as clear, and wholly so
_COLOURLESS = 0.3, 0.2  # and the chroma
_PRINTED = PLAIN, PLAIN + 0.04
_COLD = 0.57, 0.48  # the peak heat at which a place begins not to resemble an object, and wholly does not
_COLD_ODDS = 0.08  # what is then left of the odds from local features: a score above 0.93 stays a find
_MOST_DOUBT = 0.7  # of the score, which leaves a find to be reviewed


class Terms(NamedTuple):
    """Holds weights, or one region's evidence."""

    constant: float
    patches: float  # the similarity of each patch to the object's nearest, in token and colour
    coverage: float  # and of each of the object's to the region's, which a mere blob of its colour lacks
    whole: float  # of the class token to the nearest view's
    other_colours: float
    other_detail: float
    chroma: float  # of the object: the same colours mean more if they are not grey
    detail: float  # of the object: the plainest resemble the most things
    peak: float
    contrast: float
    local_features: float  # the log of their score in this place


# Fitted by benchmarks/fit_embedding.py.
WEIGHTS = Terms(
    constant=-25.03,
    patches=2.54,
    coverage=22.66,
    whole=5.91,
    other_colours=-1.91,
    other_detail=-5.87,
    chroma=1.64,
    detail=16.87,
    peak=6.96,
    contrast=10.17,
    local_features=0.37,
)


def terms_of(
    exemplars: Exemplars, seen: Embedding, bins: np.ndarray, detail: float, salience: Salience, local_score: float
) -> Terms:
    """`seen`, `bins` and `detail` are those of the region's cutout."""
    similarities = seen.patches @ exemplars.patches.T
    with_colour = similarities - _COLOUR_COST * cdist(seen.colours, exemplars.colours)
    foreground = (seen.weights**2 * np.exp(_FOCUS * similarities.max(axis=1))).reshape(GRID, GRID)
    palette = colours.histogram(bins, cv2.resize(foreground, (COLOUR_GRID, COLOUR_GRID)))
    return Terms(
        constant=1,
        patches=_mean_of_best(seen, with_colour),
        coverage=float(with_colour.max(axis=0).mean()),
        whole=float((exemplars.wholes @ seen.whole).max()),
        other_colours=math.log(1 + _SAME_COLOURS - colours.likeness(palette, exemplars.palette)),
        other_detail=abs(math.sqrt(detail) - math.sqrt(exemplars.detail)),
        chroma=float(exemplars.chroma),
        detail=min(float(exemplars.detail), PLAIN),
        peak=salience.peak,
        contrast=min(salience.contrast, _CLEAR[1]),
        local_features=math.log(max(local_score / _NO_SUPPORT, 1)),
    )


def is_rejected(exemplars: Exemplars, seen: Embedding, terms: Terms) -> bool:
    """Whether a region is more like the rejected finds than like the object."""
    similarities = seen.patches @ exemplars.rejected_patches.T
    with_colour = similarities - _COLOUR_COST * cdist(seen.colours, exemplars.rejected_colours)
    return _mean_of_best(seen, with_colour) > terms.patches


def _mean_of_best(seen: Embedding, similarities: np.ndarray) -> float:
    return float(np.average(similarities.max(axis=1, initial=-1), weights=seen.weights**2))


def doubt(exemplars: Exemplars, clearest: float) -> float:
    """From 0 to 1: how likely a thing of the object's kind is another one, given that local features did not find it.

    The network tells one mug from the next by colour alone. So where a photo shows the kind clearly (`clearest` is the
    highest contrast of a region), print that local features missed is other print, and white says nothing.
    """
    nameless = max(ramp(exemplars.chroma, *_COLOURLESS), ramp(exemplars.detail, *_PRINTED))
    return float(ramp(np.array(clearest), *_CLEAR) * nameless)


def rescored(local_score: float, salience: Salience) -> float:
    """On a plain object a few features may agree by chance, in a place that looks nothing like it."""
    cold = float(ramp(np.array(salience.peak), *_COLD))
    kept = local_score * _COLD_ODDS**cold
    return kept / (kept + 1 - local_score) if cold else local_score


def score(terms: Terms, doubted: float, weights: Terms = WEIGHTS) -> float:
    return (1 - _MOST_DOUBT * doubted) * answer(terms, weights)
