"""How plain a reference is, and whether it can be found again. Training asks this of each one, on any worker."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mean, median

import cv2
import numpy as np

from odd_core.detection.detector import Detector
from odd_core.detection.embedding.cutouts import PLAIN, Cutout, object_view
from odd_core.detection.references import DescribedReference
from odd_core.detection.training import Training, train
from odd_core.detection.types import Reference

_RICH = 0.25  # the detail from which on a reference always passes the test, and is spared it
_LETTERING = 0.08  # the detail of the simplest photographed logos
_TONES, _FLAT = 3, 0.6  # a drawing's commonest grey levels, and the share that they cover
# The test's picture, in pixels and grey levels.
_SIZE, _LONGEST, _MARGIN = 160, 480, 24  # the first is the root of the reference's area
_SLANT = np.array([[0.95, -0.1], [0.14, 1]])
_GROUND, _BLUR, _NOISE = 128, 0.6, 2


@dataclass(frozen=True)
class Appraisal:
    reference: Reference
    detail: float  # of the foreground, if the picture has one
    rich: bool  # in detail, as a whole
    solid: bool  # neither artwork nor blank
    found_again: bool  # by local features


def appraise(described: DescribedReference) -> Appraisal:
    """The test has a model of this reference alone, so its cost and its answer do not depend on the others."""
    if not len(described.views[0].features):
        return Appraisal(described.reference, detail=0, rich=False, solid=False, found_again=False)
    view = object_view(described)
    whole, detail = Cutout.of_reference(described, described.views[0]), Cutout.of_reference(described, view).detail()
    # A shaded thing on a white ground has two tones as well, but it is neither flat nor lettered.
    artwork = (view.artwork and detail > _LETTERING) or (described.views[0].artwork and _is_flat(whole))
    rich = whole.detail() >= _RICH
    found = rich or _finds_again(Detector(train([described], []).model), described.reference)
    return Appraisal(described.reference, detail, rich, not artwork, found)


def too_plain(training: Training, appraisals: Iterable[Appraisal]) -> list[Reference]:
    """The references that neither local features find again nor, where it speaks for their object, the network."""
    missed = sorted((each.reference for each in appraisals if not each.found_again), key=lambda each: each.name)
    embedded = set(training.embedded)
    if not any(each.object in embedded for each in missed):
        return missed
    detector = Detector(training.model)
    return [each for each in missed if not (each.object in embedded and _finds_again(detector, each))]


def solids(appraisals: Iterable[Appraisal]) -> dict[str, Sequence[Appraisal]]:
    """The objects of which most references are solid, each with its appraisals, the plainest first."""
    by_object: dict[str, list[Appraisal]] = {}
    for each in appraisals:
        by_object.setdefault(each.reference.object, []).append(each)
    ranked = sorted(by_object.items(), key=lambda item: (_detail(item[1]), item[0]))
    return {name: own for name, own in ranked if mean(each.solid for each in own) > 0.5}


def plain_objects(appraisals: Iterable[Appraisal]) -> list[str]:
    """The solids that local features will often miss, though they may find their very references.

    What stands out in a lone, rich picture may as well be a figure on a cereal box.
    """
    plain = {name: own for name, own in solids(appraisals).items() if _detail(own) < PLAIN}
    return sorted(name for name, own in plain.items() if len(own) > 1 or not own[0].rich)


def _detail(appraisals: Iterable[Appraisal]) -> float:
    return median(each.detail for each in appraisals)


def _is_flat(cutout: Cutout) -> bool:
    grays = cv2.cvtColor(cutout.rgb, cv2.COLOR_RGB2GRAY)[cutout.mask >= cutout.mask.max() / 2]
    counts, covered = np.bincount(grays, minlength=256), 0
    for _ in range(_TONES):
        near = abs(np.arange(256) - counts.argmax()) <= 1
        covered, counts = covered + counts[near].sum(), np.where(near, 0, counts)
    return covered > _FLAT * len(grays)


def _finds_again(detector: Detector, reference: Reference) -> bool:
    """Search a picture that shows the reference on grey: slanted, a little blurred, and with noise."""
    rgb = detector.read(detector.model.preview(reference.name)).rgb
    size = np.array(rgb.shape[1::-1])
    linear = _SLANT * min(_SIZE / math.sqrt(size.prod()), _LONGEST / size.max())
    canvas = abs(linear) @ size + 2 * _MARGIN
    pose = np.column_stack([linear, (canvas - linear @ size) / 2])
    staged = cv2.warpAffine(rgb, pose, canvas.astype(int).tolist(), borderValue=(_GROUND,) * 3)
    noise = np.random.default_rng(0).normal(0, _NOISE, (*staged.shape[:2], 1))
    staged = (cv2.GaussianBlur(staged, (0, 0), _BLUR) + noise).clip(0, 255).astype(np.uint8)
    return any(each.object == reference.object for each in detector.detect(staged))
