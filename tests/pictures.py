"""Seeded pictures for tests: textured objects, and scenes with copies planted at known places."""

import io

import cv2
import numpy as np
from PIL import Image


def texture(seed, width=240, height=180):
    """An RGB picture of overlapping shapes that looks like no other seed's."""
    rng = np.random.default_rng(seed)
    picture = np.full((height, width, 3), rng.integers(0, 256, 3), np.uint8)
    for radius in np.sort(rng.uniform(0.25, 1, width * height // 250) ** 3 * 30 + 4)[::-1]:
        corners = rng.uniform((0, 0), (width, height)) + rng.normal(0, radius, (rng.integers(3, 6), 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], rng.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return picture


def background(seed, width=640, height=480):
    """Soft clutter with none of `texture`'s shapes."""
    rng = np.random.default_rng([seed, 1])
    layers = [
        cv2.resize(
            rng.normal(0, 18, (height // cell + 2, width // cell + 2, 3)),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
        for cell in (80, 12)
    ]
    return (128 + sum(layers)).clip(0, 255).astype(np.uint8)


def plant(scene, picture, centre, scale=1.0, degrees=0.0):
    """Draw `picture` into `scene`, in place, and return its box as x, y, width, height."""
    height, width = picture.shape[:2]
    scene_from_picture = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    scene_from_picture[:, 2] += np.subtract(centre, (width / 2, height / 2))
    smooth = cv2.GaussianBlur(picture, (0, 0), 0.4 / scale) if scale < 1 else picture
    cv2.warpAffine(smooth, scene_from_picture, scene.shape[1::-1], dst=scene, borderMode=cv2.BORDER_TRANSPARENT)
    corners = cv2.transform(np.float64([[[0, 0], [width, 0], [width, height], [0, height]]]), scene_from_picture)[0]
    return (*corners.min(0).tolist(), *np.ptp(corners, axis=0).tolist())


def scene(seed, *pictures):
    """A 640x480 photo with up to four pictures, each turned a little, and their boxes."""
    photo, rng = background(seed), np.random.default_rng(seed)
    centres = [(165, 125), (475, 355), (475, 125), (165, 355)]
    boxes = [plant(photo, p, at, 0.9, rng.uniform(-15, 15)) for p, at in zip(pictures, centres, strict=False)]
    return photo, boxes


def pack(design, flavour):
    """One of a range of products, which share all but the picture in the middle."""
    picture = texture(design, 240, 340)
    picture[100:250, 55:185] = texture(flavour, 130, 150)
    return picture


def page(seed, width=900, height=1260):
    """Made-up words, in the same type and lines for every seed."""
    rng, paper = np.random.default_rng(seed), np.full((height, width, 3), 255, np.uint8)
    for y in range(70, height - 50, 26):
        words = ("".join(rng.choice(list("aeinorstuldmp"), rng.integers(2, 9))) for _ in range(width // 75))
        cv2.putText(paper, " ".join(words), (60, y), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (0, 0, 0), 1, cv2.LINE_AA)
    return paper


def shop_page(product, width=1366, height=768):
    """A screenshot with a bar, the product, a description and a button."""
    screen = np.full((height, width, 3), 255, np.uint8)
    screen[:80] = (20, 60, 110)
    x, y = (620, 150) if width > height else (60, 700)
    screen[y : y + 340, x : x + 600] = page(0, 600, 340)
    screen[y + 370 : y + 450, x + 60 : x + 400] = (240, 170, 30)
    screen[160 : 160 + len(product), 130 : 130 + product.shape[1]] = product
    return screen


def encode_all(pictures, kind, **options):
    """The bytes of a file with several pages or frames."""
    first, *others = (Image.fromarray(pixels) for pixels in pictures)
    return encode(first, kind, save_all=True, append_images=others, **options)


def encode(pixels, kind="JPEG", **options):
    """The bytes of a file that holds an array or a Pillow image."""
    file = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file, kind, **({"quality": 90} if kind == "JPEG" else {}) | options)
    return file.getvalue()
