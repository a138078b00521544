"""Made-up logos and icons, and photos of them printed in any colours, askew and bent. Seeded."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from measuring import SHARED_PHOTOS
from nuisances import wordmark
from PIL import Image, ImageDraw, ImageFont

from odd_core.geometry.boxes import Box
from odd_core.imaging.resizing import rescale, resize
from odd_core.imaging.sources import read_picture

_FONTS = Path(matplotlib.get_data_path()) / "fonts/ttf"
# None is part of another, nor another turned or stretched, but many are alike.
_SYMBOLS = "☁☂★☊☎☑☘☛☢☭☮☯☹☺☥♂♃♆♈♉♊♌♎♐♓♜♝♞♟♠♣♥♪♫♬♯♳♴♻♿⚑⚒⚓⚗⚙⚜⚡✂✈✔✚✠✦✱✸✿❢❦\u2768\u276f❷❸❺➔➤➦➲"
_LETTERS, _BOLD = "AGKRSe", "DejaVuSans-Bold.ttf"
_CELL, _COLUMNS, _ROWS = 260, 3, 2


def emblems() -> dict[str, np.ndarray]:
    """uint8 maps of the ink, by name."""
    inks = {f"symbol-{ord(symbol):x}": _glyph(symbol, "DejaVuSans.ttf") for symbol in _SYMBOLS}
    inks |= {f"letter-{letter}": _glyph(letter, _BOLD) for letter in _LETTERS}
    return inks | {f"name-{number}": 255 - wordmark(number % 2, number)[..., 0] for number in range(8)}


def as_reference(ink: np.ndarray) -> np.ndarray:
    return np.dstack([255 - ink] * 3)


def photos(inks: dict[str, np.ndarray], count: int, seed: int = 0) -> Iterator[tuple[np.ndarray, dict[str, Box]]]:
    """Scenes with six emblems each, and their boxes. Some are on textured cloth, and some have a piping."""
    rng, scenes = np.random.default_rng(seed), sorted((SHARED_PHOTOS / "unrelated/photos").iterdir())
    for _ in range(count):
        photo = resize(read_picture(scenes[rng.integers(len(scenes))], 800).rgb, _COLUMNS * _CELL, _ROWS * _CELL).copy()
        boxes = {}
        for place, name in enumerate(rng.choice(list(inks), _COLUMNS * _ROWS, replace=False).tolist()):
            top, left = place // _COLUMNS * _CELL, place % _COLUMNS * _CELL
            x, y, width, height = _print(inks[name], photo[top : top + _CELL, left : left + _CELL], rng)
            boxes[name] = left + x, top + y, width, height
        noisy = cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.4, 1.2)) + rng.normal(0, rng.uniform(0, 5), photo.shape)
        jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        yield cv2.imdecode(jpeg, cv2.IMREAD_COLOR), boxes


def screens(inks: dict[str, np.ndarray], count: int, seed: int = 0) -> Iterator[tuple[np.ndarray, dict[str, Box]]]:
    """Screenshots with a row of eight small icons each, and their boxes."""
    rng, icons = np.random.default_rng(seed), [name for name, ink in inks.items() if ink.shape[1] < 2 * len(ink)]
    for _ in range(count):
        side, spacing = rng.uniform(30, 64), rng.uniform(1.2, 1.5)
        cover, boxes = np.zeros((500, 800, 1)), {}
        for place, name in enumerate(rng.choice(icons, 8, replace=False).tolist()):
            ink = rescale(inks[name], side / max(inks[name].shape))
            (height, width), left = ink.shape, 20 + round(place * spacing * side)
            cover[200 : 200 + height, left : left + width, 0], boxes[name] = ink / 255, (left, 200, width, height)
        ground, colour = _two_tones(rng)
        yield (ground * (1 - cover) + colour * cover).astype(np.uint8), boxes


def headlines(count: int, seed: int = 0) -> Iterator[np.ndarray]:
    """Posters with words in the very type of the letters that are logos."""
    rng, alphabet = np.random.default_rng(seed), list(_LETTERS + "BDEHLMNPTUabdhkmnrtu")
    for _ in range(count):
        ground, colour = (tuple(tone.tolist()) for tone in _two_tones(rng))
        image, font = Image.new("RGB", (800, 500), ground), ImageFont.truetype(_FONTS / _BOLD, rng.uniform(50, 130))
        words = "\n".join("".join(rng.choice(alphabet, rng.integers(3, 8))) for _ in range(3))
        ImageDraw.Draw(image).multiline_text((30, 30), words, colour, font, spacing=30)
        yield np.asarray(image.rotate(rng.normal(0, 5), Image.Resampling.BILINEAR, fillcolor=ground))


def _two_tones(rng: np.random.Generator) -> np.ndarray:
    """A dark colour and a light one, in either order."""
    return rng.permutation([rng.integers(0, 130, 3), rng.integers(200, 256, 3)])


def _glyph(character: str, font: str) -> np.ndarray:
    image = Image.new("L", (500, 500))
    ImageDraw.Draw(image).text((250, 250), character, 255, ImageFont.truetype(_FONTS / font, 260), "mm")
    return np.pad(np.asarray(image.crop(image.getbbox())), 20)


def _print(ink: np.ndarray, cell: np.ndarray, rng: np.random.Generator) -> Box:
    """Print the ink on a piece of cloth in the middle of `cell`, through which the scene shows a little."""
    ink = rescale(ink, min(np.exp(rng.uniform(np.log(45), np.log(170))) / np.sqrt(ink.size), 210 / max(ink.shape)))
    y, x = np.mgrid[:_CELL, :_CELL] - _CELL / 2
    angle = rng.normal(0, 0.25) if rng.random() < 0.7 else rng.uniform(0, 2 * np.pi)
    linear = cv2.getRotationMatrix2D((0, 0), np.degrees(angle), 1)[:, :2] @ (np.eye(2) + rng.normal(0, 0.12, (2, 2)))
    bend = rng.normal(0, 0.1 / max(ink.shape), (2, 3))
    places = np.dstack([x, y, x * x, x * y, y * y]) @ np.hstack([linear, bend]).T + np.divide(ink.shape[::-1], 2)
    printed = cv2.remap(ink, places.astype(np.float32), None, cv2.INTER_LINEAR)
    cloth = cv2.dilate(printed, np.ones((rng.integers(15, 90),) * 2, np.uint8))[..., None] / 255 * rng.uniform(0.65, 1)
    ground, colour = rng.integers(0, 256, (2, 3))
    while np.linalg.norm(ground - colour) < 110:
        colour = rng.integers(0, 256, 3)
    cover, light = printed[..., None] / 255, resize(rng.uniform(0.7, 1, (3, 3)), _CELL, _CELL)[..., None]
    weave = resize(rng.normal(0, rng.choice([0, 10, 25]), (_CELL // 3,) * 2), _CELL, _CELL)[..., None]
    base = cell * (1 - cloth) + (ground + weave) * cloth
    if rng.random() < 0.25 and ink.size > 70**2:
        piping = cv2.dilate(printed, np.ones((5, 5), np.uint8))[..., None] / 255
        base = base * (1 - piping) + rng.integers(0, 256, 3) * piping
    cell[:] = ((base * (1 - cover) + (colour + weave / 2) * cover) * light).clip(0, 255)
    left, top, width, height = cv2.boundingRect(printed)
    return left, top, width, height
