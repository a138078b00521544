"""Inspection: a close comparison of the few candidates that could pass, to tell a copy from a look-alike."""

import math
from functools import cached_property
from operator import mul
from typing import NamedTuple

import numpy as np

from odd_core.detection.appearance import Appearance
from odd_core.detection.inspection.colour_comparison import ColourEvidence, compare_colours
from odd_core.detection.inspection.guided_matching import Described, GuidedEvidence, match_guided
from odd_core.detection.inspection.print_comparison import PrintEvidence, compare_print
from odd_core.detection.inspection.rectification import Rectifier
from odd_core.detection.scene import Scene
from odd_core.geometry.matches import Regions

# What guided matching adds to screening's log odds. The cut ends most weak candidates, but 1% of those that would pass.
_PROMISE = GuidedEvidence(matches=0, coverage=1.9, rigidity=4.3, features=-0.7, backdrop=0)
_HOPELESS = -0.2


class Inspection(NamedTuple):
    view: Appearance
    pose: np.ndarray  # photo_from_view
    pitch: float  # the photo's pixels to one of the view's
    guided: GuidedEvidence
    print: PrintEvidence
    colours: ColourEvidence  # zeros if either picture is black and white
    colours_unseen: bool  # the view has colours, and the photo none
    rectified: np.ndarray  # the photo on the view's pixels
    other_print: np.ndarray  # maps, from 0 to 1, of where the two differ
    other_colour: np.ndarray


class Inspector:
    """Inspects candidates in one scene, whose features have the given codes."""

    def __init__(self, scene: Scene, codes: np.ndarray) -> None:
        self._scene, self._colourful = scene, scene.colours.colourful
        self._features = Described(Regions(scene.features.points, scene.features.frames), codes)

    @cached_property
    def _rectifier(self) -> Rectifier:
        return Rectifier(self._scene.rgb, self._scene.size)

    def inspect(self, view: Appearance, photo_from_view: np.ndarray, logit: float = math.inf) -> Inspection | None:
        """None if the matches leave no hope for a candidate with this `logit` from screening."""
        pose, guided = match_guided(view, self._features, photo_from_view)
        if logit + sum(map(mul, guided, _PROMISE)) < _HOPELESS:
            return None
        photo = self._rectifier.rectify(view, pose)
        printed, maps = compare_print(view, photo)
        colours, changed = ColourEvidence(), np.zeros_like(maps.differs)
        if self._colourful and (view.colourful or view.drawn_in_grey):
            colours, changed = compare_colours(view, photo, maps)
        unseen, changed = view.colourful and not self._colourful, changed * (not view.any_colour)
        return Inspection(view, pose, photo.pitch, guided, printed, colours, unseen, photo.rgb, maps.differs, changed)
