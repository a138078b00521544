"""The edits that make a copy, and the overlays that do not. Each takes and returns a Pillow image."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps


def recompressed(image: Image.Image) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=12)
    return Image.open(file)


def cropped(image: Image.Image, side: float, at: float = 0.3) -> Image.Image:
    size = np.array(image.size)
    corner = at * (1 - side) * size
    return image.crop((*corner, *(corner + side * size)))


def captioned(image: Image.Image) -> Image.Image:
    image, (width, height) = image.copy(), image.size
    style = {"font": ImageFont.load_default(width // 11), "anchor": "mm", "stroke_width": 2, "stroke_fill": "black"}
    for y, words in (0.1, "WHEN THE BACKUP"), (0.9, "HAS A BACKUP TOO"):
        ImageDraw.Draw(image).text((width / 2, y * height), words, "white", **style)
    return image


def hue_shifted(image: Image.Image) -> Image.Image:
    hue, *rest = image.convert("HSV").split()
    return Image.merge("HSV", [hue.point(lambda value: (value + 60) % 256), *rest]).convert("RGB")


EDITS = {
    "half size": lambda image: image.reduce(2),
    "160 px": lambda image: ImageOps.contain(image, (160, 160)),
    "squeezed square": lambda image: image.resize((320, 320)),
    "JPEG quality 12": recompressed,
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(max(image.size) / 250)),
    "cropped to 64%": lambda image: cropped(image, 0.8),
    "cropped to 25%": lambda image: cropped(image, 0.5),
    "turned 90": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "turned 7": lambda image: image.rotate(7, Image.Resampling.BICUBIC),
    "mirrored": ImageOps.mirror,
    "grey": ImageOps.grayscale,
    "hue shifted": hue_shifted,
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.4),
    "captioned": captioned,
    "white border": lambda image: ImageOps.expand(image, image.width // 8, "white"),
    "mirrored, cropped, grey, captioned": lambda image: captioned(ImageOps.mirror(cropped(image, 0.8)).convert("L")),
}


def matted(image: Image.Image) -> Image.Image:
    """On a coloured card with a title, as for a slide."""
    card = ImageOps.expand(image, image.width // 9, (70, 20, 30))
    font = ImageFont.load_default(image.width // 20)
    ImageDraw.Draw(card).text((card.width / 2, card.height - image.width / 18), "Summer 2019", "ivory", font, "mm")
    return card


EXPORTS = {  # The edit, the suffix, and how it is saved.
    "Saved again at quality 60": (Image.Image.copy, ".jpg", {"quality": 60}),
    "Saved again at quality 98": (Image.Image.copy, ".jpg", {"quality": 98}),
    "As PNG": (Image.Image.copy, ".png", {}),
    "As WebP": (Image.Image.copy, ".webp", {"quality": 75}),
    "Enlarged 1.5 times": (lambda image: ImageOps.scale(image, 1.5), ".jpg", {"quality": 92}),
    "Shrunk to 80%": (lambda image: ImageOps.scale(image, 0.8), ".jpg", {"quality": 97}),
    "Brightened by 20%": (lambda image: ImageEnhance.Brightness(image).enhance(1.2), ".jpg", {"quality": 95}),
    "Warmer": (lambda image: image.convert("RGB", (1.1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0.85, 0)), ".jpg", {"quality": 93}),
    "Sepia": (lambda image: ImageOps.colorize(image.convert("L"), "#201000", "#fff0d0"), ".jpg", {"quality": 90}),
    "Sharpened": (lambda image: image.filter(ImageFilter.SHARPEN), ".jpg", {"quality": 90}),
    "On a card with a title": (matted, ".jpg", {"quality": 90}),
}


def print_on(image: Image.Image, box: tuple[int, int, int, int], seed: int, size: int = 15) -> Image.Image:
    """Fill a box with lines of made-up words."""
    rng, image = np.random.default_rng(seed), image.copy()
    block = Image.new("RGB", (box[2] - box[0], box[3] - box[1]), "white")
    for y in range(6, block.height - size, size * 4 // 3):
        words = "".join(rng.choice(list("eeettaaooiinnsshrdlcumwfgypb      "), block.width * 3 // size))
        ImageDraw.Draw(block).text((10, y), words, "black", ImageFont.load_default(size))
    image.paste(block, box[:2])
    return image


def watermarked(image: Image.Image, tiled: bool) -> Image.Image:
    layer = Image.new("RGBA", image.size)
    places = [(x, y) for x in (110, 320, 530) for y in (60, 180, 300, 420)] if tiled else [(320, 240)]
    font = ImageFont.load_default(30 if tiled else 76)
    for place in places:
        ink = (255, 255, 255, 170 if tiled else 255)
        ImageDraw.Draw(layer).text(place, "© Stock 24/7", ink, font, "mm", stroke_width=2, stroke_fill=(0, 0, 0, 150))
    return Image.alpha_composite(image.convert("RGBA"), layer).convert("RGB")


def framed(image: Image.Image) -> Image.Image:
    ornament = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    frame = Image.fromarray(ornament).resize(image.size, Image.Resampling.BICUBIC)
    frame.paste(image.resize((480, 320)), (80, 80))
    return frame


OVERLAYS = {  # For pictures of 640 x 480.
    "watermark": lambda image: watermarked(image, tiled=False),
    "tiled watermark": lambda image: watermarked(image, tiled=True),
    "ornate border": framed,
    "block of print": lambda image: print_on(image, (0, 290, 640, 480), 0),
    "letterhead": lambda image: print_on(
        print_on(image, (0, 0, 640, 480), int(np.asarray(image).sum())), (0, 0, 640, 170), 0, 24
    ),
}
