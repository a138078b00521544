"""Photos of shop shelves, tables and walls, each showing the artwork that it is given."""

from collections.abc import Sequence

import cv2
import numpy as np

from odd_pipelines.demo.sheet import Sheet
from odd_pipelines.demo.studio import AWAY, DOWN, RIGHT, Studio, turned

Art = Sequence[np.ndarray]
PIXELS_PER_CM = 20


def shelf(wanted: Art, others: Art, rng: np.random.Generator) -> np.ndarray:
    """Two shelves of packs, with up to six `wanted` ones in the middle."""
    studio = Studio((0, -1, 0), rng.uniform(122, 134), rng.uniform(-26, 26), rng.uniform(3, 10), rng.uniform(-4, 4))
    studio.flat(_surface((196, 192, 184), (60, 60), 4, rng), np.array([-130, -90, 16]), 260 * RIGHT, 180 * DOWN)
    board = _surface((206, 168, 120), (90, 6), 12, rng)
    for floor, middle in (66, []), (31, wanted[3:]), (-4, wanted[:3]), (-39, []):
        spare = [others[number] for number in rng.permutation(len(others))]
        row = [*spare[:4], *middle, *spare[4:9]]
        widths = np.array([art.shape[1] / PIXELS_PER_CM + rng.uniform(0.8, 2.5) for art in row])
        lefts = np.cumsum(widths) - widths - widths[:4].sum() - widths[4 : 4 + len(middle)].sum() / 2
        studio.box(board, np.array([-130, floor, -3]), 260 * RIGHT, 4 * DOWN, 19 * AWAY)
        for left, art in zip(lefts, row, strict=True):
            studio.shadow(np.array([left, floor - len(art) / PIXELS_PER_CM, 12]), 19 * RIGHT, 22 * DOWN)
            studio.flat(_price(rng), np.array([left + 4, floor + 0.4, -3]), 7 * RIGHT, 3.2 * DOWN)
        for number in np.argsort(-abs(lefts + widths / 2 - studio.eye[0])):
            _stand(studio, row[number], np.array([lefts[number], floor, rng.uniform(0, 3)]), rng.uniform(-9, 9))
    return studio.photograph(rng)


def table(wanted: Art, others: Art, rng: np.random.Generator) -> np.ndarray:
    """Up to three `wanted` things lying any way round on a table, one of them partly under a note."""
    studio = Studio((0, 0, 0), rng.uniform(104, 112), rng.uniform(-14, 14), rng.uniform(-34, -22), rng.uniform(-8, 8))
    tint = np.array([176, 128, 84]) * rng.uniform(0.75, 1.2)
    for top in range(-80, 48, 16):
        plank = _surface(tint * rng.uniform(0.92, 1.08), (50, 5), 11, rng)
        studio.flat(plank, np.array([-90, top, 0]), 180 * RIGHT, 15.8 * DOWN)
    places = np.array([[-22.0, 9, 0], [2, -13, 0], [23, 11, 0], [36, -26, 0]]) + rng.uniform(-2, 2, (4, 3)) * (1, 1, 0)
    things = [*wanted, *(others[number] for number in rng.permutation(len(others)))]
    for number in 3, 1, 0, 2:
        _lay(studio, things[number], places[number], rng.uniform(0, 360), 4.5)
    _lay(studio, _note(rng), places[0] + (9, 9, -4.5), rng.uniform(-40, 40), 0)
    _lay(studio, _cup(), np.array([-31, -20, 0]), rng.uniform(0, 360), 0)
    return studio.photograph(rng)


def wall(wanted: Art, others: Art, rng: np.random.Generator) -> np.ndarray:
    """Up to three `wanted` bills on a brick wall, seen from the side, with a drainpipe in front."""
    yaw = rng.choice([-1, 1]) * rng.uniform(18, 36)
    studio = Studio((0, 0, 0), rng.uniform(104, 112), yaw, rng.uniform(-8, 4), rng.uniform(-3, 3))
    studio.flat(_bricks(rng), np.array([-110, -66, 0]), 220 * RIGHT, 132 * DOWN)
    bills = [*wanted, *(others[number] for number in rng.permutation(len(others)))]
    for art, x in zip(bills, (0, -26, 26), strict=False):
        _lay(studio, art, np.array([x, rng.uniform(-7, 7), 0]), rng.uniform(-6, 6), 0)
    pipe = np.full((1, 16, 4), 255, np.uint8)
    pipe[..., :3] = np.outer(0.4 + np.sin(np.linspace(0.3, 3.1, 16)), (58, 72, 76))
    studio.shadow(np.array([-33, -50, 0]), 4 * RIGHT, 100 * DOWN)
    studio.flat(pipe, np.array([-36, -66, -2]), 4.5 * RIGHT, 132 * DOWN)
    return studio.photograph(rng)


def _stand(studio: Studio, art: np.ndarray, foot: np.ndarray, degrees: float) -> None:
    across, _, away = turned(DOWN, degrees)
    height, width = np.array(art.shape[:2]) / PIXELS_PER_CM
    studio.shadow(foot + 7 * away, width * across, -7 * away)
    studio.box(art, foot - height * DOWN, width * across, height * DOWN, 7 * away)


def _lay(studio: Studio, art: np.ndarray, centre: np.ndarray, degrees: float, thickness: float) -> None:
    """Lay artwork on the plane z = 0: as a carton, unless it is thin or cut to a shape."""
    across, down, _ = turned(AWAY, degrees) * np.array([[art.shape[1]], [art.shape[0]], [0]]) / PIXELS_PER_CM
    corner = centre - (across + down) / 2
    if thickness and art[..., 3].all():
        studio.shadow(corner, across, down)
        studio.box(art, corner - thickness * AWAY, across, down, thickness * AWAY)
    else:
        studio.flat(cv2.blur(art, (15, 15)) // np.array([255, 255, 255, 3], np.uint8), corner + 0.4, across, down)
        studio.flat(art, corner, across, down)


def _surface(
    colour: Sequence[float] | np.ndarray, grain: tuple[int, int], depth: float, rng: np.random.Generator
) -> np.ndarray:
    """A colour mottled by noise with `grain` rows and columns: few columns make wood."""
    mottle = cv2.resize(rng.normal(0, depth, grain), (400, 100), interpolation=cv2.INTER_CUBIC)
    return np.clip(np.array([*colour, 999]) + mottle[..., None], 0, 255).astype(np.uint8)


def _bricks(rng: np.random.Generator) -> np.ndarray:
    sheet = Sheet(1100, 660, "#cfc6b8")
    hue, saturation, lightness = ((14, 38, 46), (36, 14, 80), (28, 34, 60))[rng.integers(3)]
    for row, y in enumerate(range(0, 660, 22)):
        for x in range(-32 * (row % 2), 1100, 64):
            colour = f"hsl({hue + rng.integers(8)}, {saturation}%, {lightness + rng.integers(-6, 6)}%)"
            sheet.panel(x, y, x + 61, y + 19, colour, 2)
    return np.clip(sheet.pixels() + rng.normal(0, 5, (660, 1100, 1)) * (1, 1, 1, 0), 0, 255).astype(np.uint8)


def _price(rng: np.random.Generator) -> np.ndarray:
    sheet = Sheet(88, 40, rng.choice(["#ffffff", "#ffffff", "#ffe14d"]))
    sheet.text(44, 20, f"{rng.integers(1, 8)}.{rng.integers(10)}9", 28, "#222222", 600)
    return sheet.pixels()


def _note(rng: np.random.Generator) -> np.ndarray:
    sheet = Sheet(220, 240, "#fff3a6")
    for line, item in enumerate(rng.choice(["milk", "6 eggs", "basil", "lemons", "bread", "stamps"], 4, replace=False)):
        sheet.text(110, 45 + 50 * line, item, 36, "#31437a", 400, rng.uniform(-5, 3))
    return sheet.pixels()


def _cup() -> np.ndarray:
    sheet = Sheet(300, 300)
    for radius, colour in (140, "#eeeae2"), (104, "#d6d0c4"), (92, "#ffffff"), (80, "#b98552"), (72, "#4a2a16"):
        sheet.disc(150, 150, radius, colour)
    sheet.panel(236, 136, 284, 164, "#ffffff", 12)
    return sheet.pixels()
