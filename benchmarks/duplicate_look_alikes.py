"""Pairs of pictures that are nearly the same, and no copies. Each function takes a photo and a number to vary by."""

import numpy as np
from duplicate_edits import print_on
from PIL import Image, ImageDraw, ImageFont, ImageOps

Pair = tuple[Image.Image, ...]
DIGITS = "38", "68", "56", "17", "08", "89", "14"


def _lettered(image: Image.Image, words: str, size: int, ink: str, number: int) -> Pair:
    pair = image.copy(), image.copy()
    for each, digit in zip(pair, DIGITS[number % len(DIGITS)], strict=True):
        ImageDraw.Draw(each).text((30, 0.88 * image.height), words.format(digit), ink, ImageFont.load_default(size))
    return pair


def time_stamp(photo: Image.Image, number: int) -> Pair:
    return _lettered(photo, "2024-05-1{} 10:21", 18 + 4 * (number % 3), ("white", "orange")[number % 2], number)


def page(_: Image.Image, number: int) -> Pair:
    size = 16 + 4 * (number % 5)
    paper = print_on(Image.new("RGB", (700, 900), "white"), (30, 40, 660, 700), number, size)
    return _lettered(paper, "Total 12{}4.50", size, ("black", "#777", "#999")[number % 3], number)


def dark_screen(photo: Image.Image, number: int) -> Pair:
    return tuple(ImageOps.invert(each) for each in page(photo, number))


def bird(photo: Image.Image, _: int) -> Pair:
    pair, y = (photo.copy(), photo.copy()), photo.height // 4
    for each, x in zip(pair, (photo.width // 3, photo.width // 2), strict=True):
        behind = np.array(photo.getpixel((x, y)))
        ImageDraw.Draw(each).ellipse((x - 4, y - 2, x + 4, y + 2), tuple(behind + (-45 if behind.mean() > 110 else 45)))
    return pair


def colour_variant(photo: Image.Image, number: int) -> Pair:
    disc = Image.new("L", photo.size)
    ImageDraw.Draw(disc).circle((photo.width / 2, photo.height / 2), photo.width / (5 + number % 7), 255)
    tints = "red", ("royalblue", "darkorange", "green")[number % 3]
    return tuple(Image.composite(ImageOps.colorize(photo.convert("L"), "#222", tint), photo, disc) for tint in tints)


def bracket(photo: Image.Image, number: int) -> Pair:
    exposures = np.random.default_rng(number).normal(np.multiply.outer((1, 0.7), np.asarray(photo)), 3)
    return tuple(map(Image.fromarray, exposures.clip(0, 255).astype(np.uint8)))


LOOK_ALIKES = {  # With the factor by which the second of a pair is shrunk.
    "Another digit in a time stamp": (time_stamp, 0.75),
    "Another digit on a page": (page, 0.6),
    "Another digit on a dark screen": (dark_screen, 0.7),
    "A faint bird of 9 pixels has moved": (bird, 0.75),
    "A thing in another colour": (colour_variant, 1),
    "A darker exposure from a tripod, without EXIF": (bracket, 1),
}
