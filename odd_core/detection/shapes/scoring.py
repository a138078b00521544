"""A fitted drawing's score: the product of three logistic regressions, which benchmarks/fit_shapes.py fits."""

import math
from typing import NamedTuple

import numpy as np

from odd_core.detection.regression import answer
from odd_core.detection.shapes.drawings import Drawing, beside, sample
from odd_core.detection.shapes.fitting import Fit, gradients_at
from odd_core.detection.shapes.proposals import Proposal
from odd_core.detection.types import DEFAULT_MIN_SCORE

_ON_LINE = 1.5  # pixels of the patch
_SAME_TONE = 0.3  # of the contrast
_ABSENT, _BUSY = 0.25, 0.6  # a point's agreement; a blank point's gradient over that of the lines
_STRETCH = 12  # points in a row
_BOTH_SIDES = 1.5  # letters beside a shape


class Presence(NamedTuple):
    """Is there more of the outline than chance gives?"""

    bias: float
    residual: float  # how far the edges lie from the lines
    contrast: float
    sharpness: float
    smallness: float
    slant: float


class Agreement(NamedTuple):
    """Does all of it agree, as in a copy and not in a similar sign?"""

    bias: float
    absent: float  # the share of the lines that has no edge
    worst_stretch: float
    length: float  # of the drawing's lines: a short one leaves less to tell signs apart by
    unevenness: float  # of the ink or the ground, whichever is more even
    other_edges: float  # where the drawing is blank


class Isolation(NamedTuple):
    """Does it stand by itself, unlike a letter in a word?"""

    bias: float
    ink_around: float  # both tones go on around it
    letters_beside: float


WEIGHTS = (
    Presence(bias=-10.49, residual=-3.86, contrast=2.14, sharpness=2.38, smallness=-6.42, slant=-4.66),
    Agreement(bias=-6.93, absent=-4.25, worst_stretch=7.65, length=3.56, unevenness=-1.91, other_edges=-2.07),
    Isolation(bias=7.98, ink_around=-14.38, letters_beside=-6.73),
)


def evidence_of(
    drawing: Drawing, proposal: Proposal, patch: np.ndarray, fit: Fit, letters_beside: float
) -> tuple[Presence, Agreement, Isolation]:
    contrast = float(np.linalg.norm(fit.tones[0] - fit.tones[1])) + 1e-3
    within, around = (blank[None] + drawing.monomials(blank) @ fit.warp for blank in (drawing.within, drawing.around))
    presence = Presence(
        bias=1,
        residual=math.log(np.minimum(abs(fit.offsets), 3).mean() + 0.1),
        contrast=math.log(contrast + 5),
        sharpness=math.log(fit.strength / contrast + 0.1),
        smallness=max(-math.log(proposal.pitch), 0),
        slant=proposal.slant,
    )
    on_line = fit.agreement * np.exp(-0.5 * (fit.offsets / _ON_LINE) ** 2)
    agreement = Agreement(
        bias=1,
        absent=math.sqrt((on_line < _ABSENT).mean()),
        worst_stretch=np.convolve(np.r_[on_line, on_line[:_STRETCH]], np.ones(_STRETCH), "valid").min() / _STRETCH,
        length=math.log(drawing.length),
        unevenness=math.log(beside(fit.gray, fit.points, drawing.normals).std(axis=1).min() / contrast + 0.03),
        other_edges=math.sqrt((abs(gradients_at(fit.gradients, within)) > _BUSY * fit.strength).mean()),
    )
    tones = beside(patch, fit.points, drawing.normals).mean(axis=1, keepdims=True)
    tone_shares = (np.linalg.norm(sample(patch, around) - tones, axis=2) < _SAME_TONE * contrast).mean(axis=1)
    return presence, agreement, Isolation(1, math.sqrt(tone_shares.prod()), letters_beside)


def probability(evidence: tuple[Presence, Agreement, Isolation]) -> float:
    return math.prod(map(answer, evidence, WEIGHTS))


def is_in_a_word(evidence: tuple[Presence, Agreement, Isolation]) -> bool:
    """Whether the outline is the logo's, but has a letter on either side."""
    fits = math.prod(map(answer, evidence[:2], WEIGHTS)) >= DEFAULT_MIN_SCORE
    return fits and evidence[2].letters_beside > _BOTH_SIDES
