"""From an inspected candidate to the probability that it is the object.

Three logistic regressions answer three questions, and the score is their product. So no number of matches makes up for
a contradiction. No term compares the object with the model's others.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from odd_core.detection.inspection import Inspection
from odd_core.detection.screening import QuickTerms


class Presence(NamedTuple):
    """Is there more of the design than chance gives? Like its siblings, this holds weights or one candidate's terms."""

    constant: float
    corners: float
    fine_corners: float
    exact_agreement: float
    matches: float
    rigidity: float
    texture: float
    hue: float
    resolution: float
    slant: float
    visible: float
    artwork: float
    artwork_edges: float
    turned_artwork: float
    uncropped: float
    # All lettering shares corners and whole letters, so a logo needs matches, and agreement along all its strokes.
    logo: float
    logo_matches: float
    logo_agreement: float
    logo_lines: float
    logo_corners: float
    logo_best_part: float


class Consistency(NamedTuple):
    """Does the rest go with the part that agrees? The more exactly a part agrees, the more is asked of the rest."""

    constant: float
    exact_corners: float
    coverage: float
    face: float
    support: float
    chroma: float
    other_print: float
    other_lettering: float
    worst_print: float
    lines_only: float
    missing_colours: float
    recoloured: float
    uncropped: float
    screening: float
    colour_variant: float


class Completeness(NamedTuple):
    """Does as much agree as in a true copy? One that is rich in features matches many; a small or plain one, few."""

    constant: float
    features: float
    coverage: float
    agreement: float
    contrast: float
    support: float
    texture: float
    disagreement: float
    other_print: float
    worst_difference: float
    missing_colours: float
    other_hue: float
    other_colours: float
    backdrop: float
    logo: float  # it is the same logo in chrome or in neon, where few of its features are


Terms = tuple[Presence, Consistency, Completeness]

# Printed by benchmarks/fit_score.py.
WEIGHTS: Terms = (
    Presence(
        constant=-24.79,
        corners=2.37,
        fine_corners=3.73,
        exact_agreement=1.75,
        matches=0.79,
        rigidity=4.08,
        texture=3.85,
        hue=8.51,
        resolution=3.18,
        slant=-2.67,
        visible=11.94,
        artwork=1.21,
        artwork_edges=5.82,
        turned_artwork=-1.56,
        uncropped=2.32,
        logo=-5.56,
        logo_matches=2.02,
        logo_agreement=14.64,
        logo_lines=8.42,
        logo_corners=-2.95,
        logo_best_part=-3.38,
    ),
    Consistency(
        constant=1.16,
        exact_corners=-2.71,
        coverage=2.77,
        face=5.08,
        support=0.23,
        chroma=3.26,
        other_print=-10.5,
        other_lettering=-21.51,
        worst_print=-6.97,
        lines_only=-11.13,
        missing_colours=-1.99,
        recoloured=-7.66,
        uncropped=-2.42,
        screening=0.52,
        colour_variant=-9.19,
    ),
    Completeness(
        constant=20.46,
        features=-2.94,
        coverage=1.74,
        agreement=6.69,
        contrast=2.12,
        support=0.12,
        texture=4.04,
        disagreement=-1.57,
        other_print=-4.2,
        worst_difference=-1.58,
        missing_colours=-9.67,
        other_hue=-5.17,
        other_colours=-6.29,
        backdrop=-3.62,
        logo=8.07,
    ),
)
_RIGID = 0.7  # the rigidity of a flat copy's matches; one letter matches many others nearby
_SHADED = 0.3  # the share of a true copy whose colours glare and shadows may change
_SHARPEST = 1.5  # pixels of the photo to one of the view: more show nothing new
_MOST_SUPPORT, _MOST_MATCHES, _SUREST_SCREENING = 6.0, 4.0, 4.0  # logs
_SHARED_DESIGN, _SHARED_MATCHES = 0.9, math.log(10)  # the presence, and the matches, of a look-alike at least
_GREY_VARIANT = 0.03  # the chance that what looks like a coloured object in a black-and-white photo is a grey one


class Score(NamedTuple):
    probability: float
    shares_design: bool
    terms: Terms


def score(inspection: Inspection, quick: QuickTerms, logit: float, support: float) -> Score:
    """`logit` is screening's. `support` is the log odds that the object's other references give for the same place."""
    terms = _terms(inspection, quick, logit, min(support, _MOST_SUPPORT))
    presence, *others = (answer(own, weights) for own, weights in zip(terms, WEIGHTS, strict=True))
    probability = presence * math.prod(others) * (1 - _GREY_VARIANT * inspection.colours_unseen)
    return Score(probability, presence >= _SHARED_DESIGN and inspection.guided.matches >= _SHARED_MATCHES, terms)


def answer(terms: Sequence[float], weights: Sequence[float]) -> float:
    return math.exp(-np.logaddexp(0, -np.dot(terms, weights)))


def _terms(inspection: Inspection, quick: QuickTerms, logit: float, support: float) -> Terms:
    guided, printed, colours, view = inspection.guided, inspection.print, inspection.colours, inspection.view
    # A difference says little where the alignment is doubtful, as on a solid seen from another side.
    matches, own_colours = min(max(guided.matches, 0), _MOST_MATCHES), float(not view.any_colour)
    presence = Presence(
        constant=1,
        corners=quick.corners,
        fine_corners=printed.corners,
        exact_agreement=printed.exact_agreement,
        matches=quick.matches,
        rigidity=guided.rigidity,
        texture=printed.texture,
        hue=quick.hue * (1 - quick.artwork),
        resolution=math.log(min(inspection.pitch, _SHARPEST)),
        slant=quick.slant,
        visible=quick.visible,
        artwork=quick.artwork,
        artwork_edges=quick.artwork_edges,
        turned_artwork=(1 - quick.upright) * quick.artwork,
        uncropped=view.uncropped,
        logo=view.is_logo,
        logo_matches=view.is_logo * quick.matches,
        logo_agreement=view.is_logo * printed.foreground_agreement,
        logo_lines=view.is_logo * printed.lines_only,
        logo_corners=view.is_logo * printed.corners,
        logo_best_part=view.is_logo * printed.best_agreement,
    )
    consistency = Consistency(
        constant=1,
        exact_corners=printed.exact_corners,
        coverage=guided.coverage,
        face=printed.face,
        support=support,
        chroma=colours.correlation,
        other_print=printed.contradiction_on_face,
        other_lettering=printed.contradiction * quick.artwork,
        worst_print=printed.worst_contradiction,
        lines_only=printed.lines_only * max(_RIGID - guided.rigidity, 0) * matches,
        missing_colours=colours.missing_on_face * matches,
        recoloured=colours.changed_on_print * printed.exact_agreement * own_colours,
        uncropped=view.uncropped,
        screening=min(logit, _SUREST_SCREENING),
        colour_variant=max(colours.changed - _SHADED, 0) * printed.exact_agreement * own_colours * quick.artwork,
    )
    completeness = Completeness(
        constant=1,
        features=guided.features,
        coverage=guided.coverage,
        agreement=printed.agreement,
        contrast=quick.contrast,
        support=support,
        texture=printed.texture,
        disagreement=(1 - printed.agreement) * matches,
        other_print=printed.contradiction_on_face * matches,
        worst_difference=printed.worst_difference,
        missing_colours=colours.missing * printed.best_agreement,
        other_hue=colours.other_hue * own_colours,
        other_colours=colours.changed_between * own_colours,
        backdrop=guided.backdrop * (1 - printed.foreground_agreement) * matches,
        logo=view.is_logo,
    )
    return presence, consistency, completeness
