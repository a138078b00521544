"""From an inspected candidate to the probability that it is the object.

Three logistic regressions answer three questions, and the score is their product. So no number of matches makes up for
a contradiction. No term compares the object with the model's others.
"""

import math
from typing import NamedTuple

from odd_core.detection.inspection import Inspection
from odd_core.detection.regression import answer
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
    # Its colours say little, since other words are printed in them too.
    logo: float
    logo_matches: float
    logo_agreement: float
    logo_corners: float
    logo_best_part: float
    logo_chroma: float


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
    logo: float
    logo_face: float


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
        constant=-25.86,
        corners=2.1,
        fine_corners=4.32,
        exact_agreement=2.15,
        matches=1.15,
        rigidity=3.19,
        texture=4.32,
        hue=8.73,
        resolution=2.95,
        slant=-2.77,
        visible=12.36,
        artwork=2.62,
        artwork_edges=2.1,
        turned_artwork=-2.21,
        uncropped=2.66,
        logo=-1.43,
        logo_matches=1.63,
        logo_agreement=10.42,
        logo_corners=-2.88,
        logo_best_part=-3.85,
        logo_chroma=-2.49,
    ),
    Consistency(
        constant=0.58,
        exact_corners=-2.87,
        coverage=2.87,
        face=5.77,
        support=0.21,
        chroma=3.22,
        other_print=-10.1,
        other_lettering=-17.01,
        worst_print=-6.45,
        lines_only=-11.73,
        missing_colours=-1.83,
        recoloured=-7.11,
        uncropped=-2.29,
        screening=0.57,
        colour_variant=-10.48,
        logo=-4.01,
        logo_face=3.77,
    ),
    Completeness(
        constant=19.79,
        features=-2.73,
        coverage=1.67,
        agreement=6.5,
        contrast=2.01,
        support=0.14,
        texture=2.19,
        disagreement=-1.27,
        other_print=-3.48,
        worst_difference=-1.7,
        missing_colours=-8.69,
        other_hue=-5.89,
        other_colours=-4.05,
        backdrop=-4.37,
        logo=6.28,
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
        logo_corners=view.is_logo * printed.exact_corners,
        logo_best_part=view.is_logo * printed.best_agreement,
        logo_chroma=view.is_logo * colours.correlation,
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
        logo=view.is_logo,
        logo_face=view.is_logo * printed.face,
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
