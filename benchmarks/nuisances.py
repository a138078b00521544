"""Pictures of nothing that tempt a detector: pages of print, stripes, screenshots, names and buttons. Seeded."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_FONTS = sorted((Path(matplotlib.get_data_path()) / "fonts/ttf").glob("DejaVuS*[!y].ttf"))
_LETTERS = list("eeeeeeettttttaaaaaooooiiiinnnnsssshhhrrrddllccuummwffggyppbvk")


def nuisances(count: int, seed: int = 0) -> Iterator[tuple[str, np.ndarray]]:
    """Yield names and RGB pixels, of each kind in turn."""
    for number in range(count):
        kind = (page, stripes, screenshot)[number % 3]
        yield f"{kind.__name__}-{number}.jpg", kind(np.random.default_rng([seed, number]))


def page(rng: np.random.Generator) -> np.ndarray:
    paper, ink = ("white", "black") if rng.random() < 0.7 else (_colour(rng), _colour(rng))
    image, top = Image.new("RGB", (850, 1100), paper), 30
    while top < image.height:
        size = int(rng.choice([14, 18, 24, 40, 70]))
        top = _write(image, rng, (40, top), size, ink, lines=max(1, 130 // size)) + size
    turn = cv2.getRotationMatrix2D((425, 550), rng.normal(0, 4), 1)
    return cv2.warpAffine(np.asarray(image), turn, image.size, borderMode=cv2.BORDER_REPLICATE)


def stripes(rng: np.random.Generator) -> np.ndarray:
    """Awnings, fences and checks."""
    y, x = np.mgrid[:768, :1024]
    bands = np.zeros(x.shape, int)
    for angle in rng.uniform(0, np.pi) + np.arange(rng.integers(1, 3)) * np.pi / 2:
        along = (x * np.cos(angle) + y * np.sin(angle)) / (1 + x / rng.uniform(1500, 9000))
        bands += (along / rng.uniform(8, 60)).astype(int) % 2
    cloth = np.array([_colour(rng) for _ in range(3)])[bands] + rng.normal(0, 4, (*x.shape, 1))
    return cv2.GaussianBlur(cloth.clip(0, 255).astype(np.uint8), (0, 0), 1)


def screenshot(rng: np.random.Generator) -> np.ndarray:
    image = Image.new("RGB", (1280, 800), "white" if rng.random() < 0.6 else (32, 33, 36))
    draw = ImageDraw.Draw(image)
    for _ in range(25):
        left, top = rng.integers(0, image.size).tolist()
        width, height = rng.integers((60, 30), (500, 200)).tolist()
        draw.rounded_rectangle((left, top, left + width, top + height), int(rng.integers(14)), _colour(rng))
        draw.ellipse((left + 6, top + 6, left + 26, top + 26), _colour(rng))
        _write(
            image,
            rng,
            (left + 34, top + 6),
            int(rng.integers(12, 28)),
            _colour(rng),
            1 + height // 60,
            1 + width // 130,
        )
    return np.asarray(image)


def text_page(style: int, words: int) -> np.ndarray:
    """A page of prose. The two seeds choose its type and its words."""
    image, (size, leading) = Image.new("RGB", (850, 1200), "white"), np.random.default_rng(style).integers((12, 4), 24)
    rng = np.random.default_rng(words)
    for top in range(60, 1120, size + leading):
        _write(image, rng, (60, top), int(size), "black", 1, 260 // size, style)
    ImageDraw.Draw(image).rectangle((790, 0, *image.size), "white")
    return np.asarray(image)


def shop_page(style: int, product: np.ndarray) -> np.ndarray:
    """A screenshot of a page that sells the product."""
    image, rng = Image.new("RGB", (1366, 768), "white"), np.random.default_rng(style)
    ImageDraw.Draw(image).rectangle((0, 0, image.width, 80), _colour(rng))
    ImageDraw.Draw(image).rounded_rectangle((640, 560, 960, 640), 10, _colour(rng))
    _write(image, rng, (40, 20), 34, "white", 1, 5)
    _write(image, rng, (640, 160), 20, "black", 12, 7)
    image.paste(Image.fromarray(product).resize((340, 480)), (130, 160))
    return np.asarray(image)


def wordmark(style: int, words: int) -> np.ndarray:
    """A made-up name, black on white."""
    image = Image.new("RGB", (1100, 200), "white")
    _write(image, np.random.default_rng(words), (20, 20), 120, "black", 1, 1, style, shortest=5)
    x, y, width, height = cv2.boundingRect(255 - np.asarray(image)[..., 0])
    return np.pad(np.asarray(image)[y : y + height, x : x + width], ((20, 20), (20, 20), (0, 0)), constant_values=255)


def button(style: int, words: int, colour: tuple[int, ...]) -> np.ndarray:
    """A white emblem and a caption on a coloured tile."""
    image, rng = Image.new("RGB", (300, 300), "white"), np.random.default_rng(words)
    ImageDraw.Draw(image).rounded_rectangle((6, 6, 294, 294), 50, colour)
    ImageDraw.Draw(image).polygon(rng.integers((60, 30), (240, 200), (9, 2)).ravel().tolist(), "white")
    _write(image, rng, (45, 220), 40, "white", 1, 1, style, shortest=6)
    return np.asarray(image)


def _colour(rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(rng.integers(0, 256, 3).tolist())


def _write(
    image: Image.Image,
    rng: np.random.Generator,
    at: tuple[int, int],
    size: int,
    ink: object,
    lines: int,
    words: int = 20,
    style: int | None = None,
    shortest: int = 2,
) -> int:
    """Write made-up words, and return where they end."""
    styles = rng if style is None else np.random.default_rng(style)
    font = ImageFont.truetype(_FONTS[styles.integers(len(_FONTS))], size)
    case = (str.lower, str.title, str.upper)[styles.integers(3)]
    rows = [
        " ".join("".join(rng.choice(_LETTERS, rng.integers(shortest, 9))) for _ in range(words)) for _ in range(lines)
    ]
    ImageDraw.Draw(image).multiline_text(at, case("\n".join(rows)), ink, font)
    return at[1] + lines * (size + 4)
