"""A map of where to stand around an object."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from odd_core.diagnostics.coverings import Camera, Covering

_COMPASS = {0: "front 0°", 45: "45°", 90: "90°", 135: "135°", 180: "back 180°", 225: "225°", 270: "270°", 315: "315°"}
_TEXT = "#1b1d21"


def draw_cameras(angle: float, ring: Covering | None, sphere: Covering | None) -> Figure:
    """Draw each camera with the directions that it serves: one disc for a ring, and a sphere's two halves."""
    discs = bool(ring) + 2 * bool(sphere)
    figure = Figure(figsize=(4.6 * discs, 5.4), layout="constrained")
    figure.suptitle(f"Where to take reference photos, each good for {angle:g}°", fontweight="bold")
    panels = iter(figure.subplots(1, discs, subplot_kw={"polar": True}, squeeze=False)[0])
    if ring:
        _draw_ring(next(panels), ring, angle)
    if sphere:
        _draw_hemisphere(next(panels), sphere, angle, up=1)
        _draw_hemisphere(next(panels), sphere, angle, up=-1)
    return figure


def _draw_ring(axes: Axes, ring: Covering, angle: float) -> None:
    _frame(axes, f"Ring of {len(ring.cameras)}, seen from above")
    axes.set_yticks([])
    for number, camera in enumerate(ring.cameras):
        azimuth = np.radians(camera.azimuth)
        axes.bar(azimuth, 90, width=np.radians(2 * angle), color=_colour(number), alpha=0.3, edgecolor=_colour(number))
        _mark_camera(axes, azimuth, 78, number)
    axes.text(0, 0, "object", ha="center", va="center", bbox={"boxstyle": "circle", "facecolor": "white"}, size=9)


def _draw_hemisphere(axes: Axes, sphere: Covering, angle: float, up: int) -> None:
    _frame(axes, f"Sphere of {len(sphere.cameras)}: {'above' if up > 0 else 'below'} the object")
    axes.set_yticks([30, 60], [f"{60 * up:+}°", f"{30 * up:+}°"], size=8)
    azimuths, from_pole = np.meshgrid(np.linspace(0, 2 * np.pi, 181), np.linspace(0, 90, 46))
    for number, camera in enumerate(sphere.cameras):
        away = _degrees_from(camera, azimuths, np.radians(up * (90 - from_pole)))
        if away.min() < angle:
            axes.contourf(azimuths, from_pole, away, [-1, angle], colors=[_colour(number)], alpha=0.25)
            axes.contour(azimuths, from_pole, away, [angle], colors=[_colour(number)], linewidths=1)
        if up * camera.elevation >= 0:
            _mark_camera(axes, np.radians(camera.azimuth), 90 - abs(camera.elevation), number)


def _degrees_from(camera: Camera, azimuths: np.ndarray, elevations: np.ndarray) -> np.ndarray:
    """The great-circle distances to directions that are given in radians."""
    azimuth, elevation = np.radians([camera.azimuth, camera.elevation])
    level = np.cos(elevation) * np.cos(elevations) * np.cos(azimuths - azimuth)
    return np.degrees(np.arccos(np.clip(np.sin(elevation) * np.sin(elevations) + level, -1, 1)))


def _frame(axes: Axes, title: str) -> None:
    axes.set(theta_zero_location="S", ylim=(0, 90), title=title)
    axes.set_xticks(np.radians(list(_COMPASS)), list(_COMPASS.values()), size=9)
    axes.tick_params(axis="x", pad=9)
    axes.grid(alpha=0.4)


def _mark_camera(axes: Axes, azimuth: float, radius: float, number: int) -> None:
    disc = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": _colour(number), "linewidth": 2}
    axes.text(azimuth, radius, str(number + 1), ha="center", va="center", color=_TEXT, size=9, bbox=disc)


def _colour(number: int) -> tuple[float, float, float, float]:
    return colormaps["tab10"](number % 10)
