"""A pinhole camera that photographs flat pictures and boxes set up in space."""

from collections.abc import Sequence

import cv2
import numpy as np

Vector = np.ndarray  # In centimetres: x to the right, y down, z away from the viewer.
RIGHT, DOWN, AWAY = np.eye(3)
LIGHT = np.array([0.35, 0.6, 0.72])  # The way the light travels.
WIDTH, HEIGHT, FOCAL_LENGTH = 1200, 900, 1500


def turned(axis: Vector, degrees: float) -> np.ndarray:
    return cv2.Rodrigues(axis * np.radians(degrees))[0]


class Studio:
    """What a camera sees from `distance`, looking at `target`. Things cover what was placed before them."""

    def __init__(self, target: Sequence[float], distance: float, yaw: float, pitch: float, roll: float) -> None:
        rotation = turned(AWAY, roll) @ turned(RIGHT, pitch) @ turned(DOWN, yaw)
        self.eye = np.asarray(target) - distance * rotation[2]
        self._camera = np.array([[FOCAL_LENGTH, 0, WIDTH / 2], [0, FOCAL_LENGTH, HEIGHT / 2], [0, 0, 1]]) @ rotation
        self._pixels = np.full((HEIGHT, WIDTH, 3), 60, np.uint8)

    def flat(self, art: np.ndarray, corner: Vector, across: Vector, down: Vector) -> None:
        """Place RGBA artwork with its top left at `corner` and its edges along `across` and `down`."""
        normal = np.cross(across, down)
        if normal @ (corner - self.eye) <= 0:
            return
        quad = self._project(np.array([corner, corner + across, corner + across + down, corner + down]))
        left, top = np.maximum(np.floor(quad.min(0)).astype(int), 0)
        right, bottom = np.minimum(np.ceil(quad.max(0)).astype(int), (WIDTH, HEIGHT))
        if left >= right or top >= bottom:
            return
        # Warping skips pixels, so artwork is first shrunk to the size at which it will appear.
        size = np.clip(np.linalg.norm(quad[[1, 3]] - quad[0], axis=1).astype(int), 8, 1600)
        art = cv2.resize(art, tuple(size), interpolation=cv2.INTER_AREA)
        corners = size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5
        warp = cv2.getPerspectiveTransform(corners.astype(np.float32), (quad - (left, top)).astype(np.float32))
        seen = cv2.warpPerspective(art, warp, (right - left, bottom - top), borderMode=cv2.BORDER_REPLICATE)
        cover = cv2.warpPerspective(art[..., 3], warp, (right - left, bottom - top)).astype(np.float32) / 255
        lit = cv2.convertScaleAbs(seen[..., :3], alpha=0.62 + 0.48 * max(0, normal @ LIGHT / np.linalg.norm(normal)))
        behind = self._pixels[top:bottom, left:right]
        behind[:] = cv2.blendLinear(lit, behind, cover, 1 - cover)

    def shadow(self, corner: Vector, across: Vector, down: Vector) -> None:
        blot = np.zeros((48, 48, 4), np.uint8)
        blot[8:40, 8:40, 3] = 130
        self.flat(cv2.GaussianBlur(blot, (0, 0), 2.5), corner - (across + down) / 5, 1.5 * across, 1.5 * down)

    def box(self, art: np.ndarray, corner: Vector, across: Vector, down: Vector, back: Vector) -> None:
        """A carton with `art` on its front, whose colours run on round the sides."""
        side, lid = (cv2.blur(edge, (9, 9)) for edge in (art[:, :1], art[:1]))
        self.flat(side, corner + back, -back, down)
        self.flat(side, corner + across, back, down)
        self.flat(lid, corner + back, across, -back)
        self.flat(lid, corner + down, across, back)
        self.flat(art, corner, across, down)

    def photograph(self, rng: np.random.Generator) -> np.ndarray:
        """The RGB picture, with a lens's softness and dark corners, a colour cast and a sensor's noise."""
        falloff = rng.uniform(0.72, 0.9, (3, 3, 1)) * rng.uniform(0.96, 1.04, 3)
        falloff[1] += 0.1
        falloff[:, 1] += 0.1
        light = cv2.resize(falloff.astype(np.float32), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
        noise = 2.5 * rng.standard_normal((HEIGHT, WIDTH, 1), np.float32)
        return np.clip(cv2.GaussianBlur(self._pixels, (0, 0), 0.6) * light + noise, 0, 255).astype(np.uint8)

    def _project(self, points: np.ndarray) -> np.ndarray:
        rays = (points - self.eye) @ self._camera.T
        return rays[:, :2] / rays[:, 2:]
