"""What an index keeps of one picture."""

import io
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from PIL import Image

from odd_core.features.extract import extract
from odd_core.imaging.decode import Picture
from odd_core.imaging.resizing import rescale
from odd_core.retrieval.indexing.colour import colours_of
from odd_core.retrieval.indexing.packed_frames import CANVAS
from odd_core.retrieval.indexing.signatures import sign

FEATURES = 640  # At 26 bytes each, as many as fit in 20 KB beside the thumbnail and a share of the vocabulary.
SMALL_SIDE = 400  # Smaller pictures are enlarged, or they would have too few features to be found by.
MOST_ZOOM = 3
THUMBNAIL_SIDE = 96
THUMBNAIL_QUALITY = 60


@dataclass(frozen=True)
class IndexEntry:
    """A photo, or one frame of a video. Its features come strongest first."""

    signatures: np.ndarray
    """uint64 (n, 2)"""
    points: np.ndarray
    """float32 (n, 2), on the canvas."""
    frames: np.ndarray
    """float32 (n, 2, 2), on the canvas."""
    colours: np.ndarray
    thumbnail: bytes
    """WebP"""
    width: int
    height: int
    time: float | None = None
    """Seconds into the video."""

    def __len__(self) -> int:
        return len(self.signatures)

    def __getitem__(self, chosen: slice | np.ndarray) -> Self:
        return replace(self, signatures=self.signatures[chosen], points=self.points[chosen], frames=self.frames[chosen])

    @property
    def canvas(self) -> tuple[float, float]:
        """Width and height in the units of `points`."""
        scale = CANVAS / max(self.width, self.height)
        return self.width * scale, self.height * scale

    def mirrored(self) -> Self:
        """The features of the picture flipped from left to right. The thumbnail stays as it is."""
        return replace(
            self,
            signatures=self.signatures[:, ::-1].copy(),
            points=(self.points * (-1, 1) + (self.canvas[0] - 1, 0)).astype(np.float32),
            frames=self.frames * np.array([[-1, 1], [1, -1]], np.float32),
        )

    def pixels(self) -> np.ndarray:
        """The thumbnail as RGB."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.thumbnail, np.uint8), cv2.IMREAD_COLOR_RGB))


def describe(picture: Picture, count: int = FEATURES, time: float | None = None) -> IndexEntry:
    """Describe a picture by up to `count` features."""
    zoom = min(max(SMALL_SIDE / max(picture.gray.shape), 1), MOST_ZOOM)
    gray = rescale(picture.gray, zoom)
    features = extract(gray, count, None if picture.alpha is None else rescale(picture.alpha, zoom))[:count]
    scale = np.float32(CANVAS / max(gray.shape))
    return IndexEntry(
        signatures=sign(features.descriptors),
        points=(features.points + 0.5) * scale - 0.5,
        frames=features.frames * scale,
        colours=colours_of(picture.rgb),
        thumbnail=small_thumbnail(picture.rgb),
        width=picture.width,
        height=picture.height,
        time=time,
    )


def small_thumbnail(rgb: np.ndarray) -> bytes:
    image = Image.fromarray(rgb)
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR)
    stored = io.BytesIO()
    image.save(stored, "WEBP", quality=THUMBNAIL_QUALITY, method=2)
    return stored.getvalue()
