"""Plain solids for tests: shaded figures made of balls, seen from any side."""

import cv2
import numpy as np

# x, y, z and radius, in a cube from -1 to 1
DUCK = [(0.1, 0.3, 0, 0.55), (-0.3, -0.42, 0, 0.36), (-0.7, -0.36, 0, 0.14), (0.68, 0.08, 0, 0.22)]
CHICK = [(0, 0.4, 0, 0.45), (0, -0.3, 0, 0.45), (0.5, -0.7, 0, 0.2), (-0.5, -0.7, 0, 0.2)]
TOWER = [(0, y, 0, 0.24) for y in np.linspace(-0.7, 0.7, 6)]
YELLOW, BLUE = (235, 190, 30), (40, 70, 210)
_LIGHT = np.array([-0.4, -0.6, 0.7])


def solid(balls, colour, degrees=0, side=120):
    """RGBA, turned about the vertical."""
    y, x = np.mgrid[-1 : 1 : 2j * side, -1 : 1 : 2j * side]
    depth, shade = np.full(x.shape, -np.inf), np.zeros(x.shape)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    for bx, by, bz, radius in balls:
        dx, dy = x - (cos * bx + sin * bz), y - by
        dz = np.sqrt((radius**2 - dx**2 - dy**2).clip(0))
        front = (dz > 0) & (dz + cos * bz - sin * bx > depth)
        depth[front] = (dz + cos * bz - sin * bx)[front]
        shade[front] = 0.45 + 0.55 * (np.dstack([dx, dy, dz]) @ _LIGHT / radius).clip(0, 1)[front]
    rgba = np.dstack([np.where(shade, shade, 0.45)[..., None] * colour, 255 * (shade > 0)]).astype(np.uint8)
    return cv2.resize(rgba, (side, side), interpolation=cv2.INTER_AREA)


def stand(scene, rgba, x, y):
    """Draw `rgba` into `scene`, in place, and return the box of what is opaque."""
    window, alpha = scene[y : y + len(rgba), x : x + len(rgba)], rgba[..., 3:] / 255
    window[:] = alpha * rgba[..., :3] + (1 - alpha) * window
    left, top, width, height = cv2.boundingRect(rgba[..., 3])
    return x + left, y + top, width, height
