"""From one reference picture to its views. Training does this for each reference, on any worker."""

import math
from dataclasses import asdict, dataclass

import cv2
import numpy as np

from odd_core.detection.appearance import SIDE
from odd_core.detection.catalogue import stored_reference
from odd_core.detection.references.cropping import Crop, crop_to_mask, cut_out, segment_foreground
from odd_core.detection.references.screenshots import picture_on_page
from odd_core.detection.references.views import View, describe_view, negative_of
from odd_core.detection.types import Reference
from odd_core.imaging.decode import Picture
from odd_core.imaging.drawing import thumbnail
from odd_core.imaging.sources import PictureSource, read_picture
from odd_core.io.arrays import pack, unpack

_DECODED_SIDE, _DECODED_SCENE_SIDE = 1600, 4096  # enough for an object that fills a small part of the picture
_PREVIEW_SIDE, _LARGEST_PREVIEW_SIDE = 288, 576


@dataclass(frozen=True)
class DescribedReference:
    reference: Reference
    position: tuple[float, float] | None  # where EXIF says it was taken
    views: tuple[View, ...]  # the picture as given, then those derived from it
    preview: np.ndarray  # the bytes of a JPEG
    is_screenshot: bool

    def to_bytes(self) -> bytes:
        meta = {"reference": asdict(self.reference), "position": self.position, "views": len(self.views)}
        meta["is_screenshot"] = self.is_screenshot
        arrays = {f"{n}.{name}": array for n, view in enumerate(self.views) for name, array in view.to_arrays().items()}
        return pack("reference", 1, meta, arrays | {"preview": self.preview})

    @classmethod
    def from_bytes(cls, data: bytes) -> "DescribedReference":
        meta, arrays = unpack(data, "reference", 1)
        position = meta["position"]
        return cls(
            reference=stored_reference(meta["reference"]),
            position=position and tuple(position),
            views=tuple(View.from_arrays(arrays, f"{n}.") for n in range(meta["views"])),
            preview=arrays["preview"],
            is_screenshot=meta["is_screenshot"],
        )


def read_reference(source: PictureSource, has_boxes: bool) -> Picture:
    return read_picture(source, _DECODED_SCENE_SIDE if has_boxes else _DECODED_SIDE)


def describe_reference(reference: Reference, source: Picture | PictureSource) -> DescribedReference:
    """Raises BrokenPhotoError if the picture cannot be read, or its box or mask leaves nothing."""
    picture = source if isinstance(source, Picture) else read_reference(source, reference.box is not None)
    whole = cut_out(picture, reference.box)
    on_page = None if reference.box else picture_on_page(whole)
    foreground = segment_foreground(whole) if on_page is None and not reference.box else on_page
    views = [describe_view(whole, foreground=foreground)]
    if on_page is None and views[0].artwork:
        views.append(negative_of(views[0]))
    if foreground is not None:
        part, (x, y, width, height) = crop_to_mask(Crop(whole.rgb, foreground))
        views.append(describe_view(part, (x, y, width, height)))
        if on_page is None:  # What stands in a scene is solid, and its other side mostly mirrors this one.
            views.append(describe_view(Crop(*(cv2.flip(array, 1) for array in part)), (x + width, y, -width, height)))
    # Inspection compares photos with the preview, so each view needs enough of its pixels.
    areas = (abs(view.window[2:].prod()) * whole.mask.size for view in views)
    side = min(max(SIDE * max(whole.mask.shape) / math.sqrt(min(areas)), _PREVIEW_SIDE), _LARGEST_PREVIEW_SIDE)
    preview = np.frombuffer(thumbnail(whole.rgb, round(side)), np.uint8)
    return DescribedReference(reference, picture.position, tuple(views), preview, on_page is not None)
