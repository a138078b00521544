"""Made-up photos of what the labelled sets lack: half-hidden copies, and look-alikes of every kind. Seeded."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from measuring import SHARED_PHOTOS
from nuisances import button, shop_page, text_page, wordmark

from odd_core.imaging.resizing import rescale, resize
from odd_core.imaging.sources import read_picture

SIZE = 800, 600


class Family(NamedTuple):
    """A reference, photos that show it, and photos of things that only resemble it."""

    kind: str
    reference: np.ndarray
    copies: list[np.ndarray]
    look_alikes: list[np.ndarray]


def families(count: int, seed: int = 0) -> Iterator[Family]:
    """`count` families of packs, and a third as many of each other kind."""
    rng = np.random.default_rng(seed)
    packs = sorted(path for name in ("covers", "shelves") for path in (SHARED_PHOTOS / name).glob("references/*/*"))
    scenes = sorted((SHARED_PHOTOS / "unrelated/photos").iterdir())

    def scene() -> np.ndarray:
        return resize(read_picture(scenes[rng.integers(len(scenes))], max(SIZE)).rgb, *SIZE)

    def shots(pictures: list[np.ndarray], hidden: float = 0, sizes: tuple[int, int] = (150, 420)) -> list[np.ndarray]:
        return [_photograph(picture, rng.uniform(*sizes), hidden, scene, rng) for picture in pictures]

    for _ in range(count):
        pack, other = (_trimmed(read_picture(packs[at], 500).rgb) for at in rng.choice(len(packs), 2, replace=False))
        siblings = [_with_middle_of(pack, other, rng), _recoloured(pack, rng), _greyed(pack)]
        siblings = [each for each in siblings if (cv2.absdiff(each, pack).max(axis=2) > 40).mean() > 0.08]
        copies = shots([pack, _behind_a_rail(pack, rng), _with_sticker(pack, rng)]) + shots([pack] * 2, 0.5)
        yield Family("pack", pack, copies + shots([pack], 0.3), shots(siblings))
    for _ in range(count // 3):
        pack, other = (_trimmed(read_picture(packs[at], 500).rgb) for at in rng.choice(len(packs), 2, replace=False))
        table, size = scene(), rng.uniform(180, 280)
        here = [_photograph(each, size, 0, table.copy, rng) for each in (pack, pack, other, other)]
        yield Family(
            "uncropped", here[0], [_shifted(here[1], rng)], [_shifted(each, rng) for each in (*here[2:], table)]
        )
        style, (words, *others) = int(rng.integers(1 << 30)), rng.integers(1 << 30, size=4).tolist()
        shop, rival = shop_page(style, pack), shop_page(style, other)
        yield Family("shop", shop, [_shifted(shop, rng, 0.5), *shots([pack])], [rival, *shots([rival], 0, (450, 550))])
        page, *pages = (text_page(style, each) for each in (words, *others))
        scans = [_shifted(each, rng, 0.5) for each in (page, *pages)]
        yield Family(
            "page", page, [scans[0], *shots([page] * 2, 0, (380, 520))], [*scans[1:], *shots(pages, 0, (380, 520))]
        )
        mark, small = wordmark(style, words), (70, 200)
        prints = [mark, 255 - mark, _inked(mark, rng), _inked(255 - mark, rng)]
        yield Family("wordmark", mark, shots(prints, 0, small), shots([wordmark(style, w) for w in others], 0, small))
        tint = cv2.cvtColor(np.array([[[rng.integers(180), 210, 200]]], np.uint8), cv2.COLOR_HSV2RGB)[0, 0]
        icon = button(style, words, tuple(tint.tolist()))
        first, *rest = rng.permutation([icon, _recoloured(icon, rng), _greyed(icon)])
        yield Family("button", first, shots([first] * 3, 0, small), shots(rest, 0, small))


def _photograph(
    picture: np.ndarray, size: float, hidden: float, scene: Callable[[], np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """The picture askew in a scene, under uneven tinted light, with a share of it hidden from one side."""
    picture = rescale(picture, min(size / np.sqrt(picture[..., 0].size), 0.9 * min(SIZE) / len(picture))).copy()
    height, width = picture.shape[:2]
    if hidden:
        y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        angle = rng.uniform(0, 2 * np.pi)
        depth = x * np.cos(angle) + y * np.sin(angle)
        covered = depth > np.quantile(depth, 1 - hidden)
        picture[covered] = (resize(scene(), width, height) if rng.random() < 0.6 else 0 * picture + _tint(rng))[covered]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = corners + (np.array(SIZE) - (width, height)) / 2 + rng.normal(0, 0.05 * min(width, height), (4, 2))
    pose, photo = cv2.getPerspectiveTransform(corners, moved.astype(np.float32)), scene().copy()
    cv2.warpPerspective(picture, pose, SIZE, photo, borderMode=cv2.BORDER_TRANSPARENT)
    light = resize(rng.uniform(0.6, 1.05, (3, 3, 1)).astype(np.float32), *SIZE)[..., None]
    lit = (photo * light * np.exp(rng.normal(0, 0.1) * np.array([1, 0, -1]))).clip(0, 255).astype(np.uint8)
    return cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.4, 1.2))


def _shifted(photo: np.ndarray, rng: np.random.Generator, degrees: float = 5) -> np.ndarray:
    """As if the camera had moved."""
    size = photo.shape[1::-1]
    warp = cv2.getRotationMatrix2D(
        rng.uniform((0, 0), size).tolist(), rng.normal(0, degrees), 1 + rng.uniform(0, degrees / 25)
    )
    return cv2.warpAffine(photo, warp, size, borderMode=cv2.BORDER_REFLECT)


def _trimmed(picture: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect((picture.min(axis=2) < 235).astype(np.uint8))
    return np.ascontiguousarray(picture[y : y + height, x : x + width])


def _with_middle_of(pack: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another flavour: the same design around another picture."""
    size = np.array(pack.shape[:2])
    extent = rng.uniform(0.35, 0.65, 2)
    (top, left), (height, width) = (rng.uniform(0.15, 0.85 - extent) * size).astype(int), (extent * size).astype(int)
    window, sibling = np.s_[top : top + height, left : left + width], pack.copy()
    sibling[window] = resize(other, *size[::-1].tolist())[window]
    return sibling


def _behind_a_rail(pack: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hidden = pack.copy()
    lines, start = hidden if rng.random() < 0.5 else hidden.swapaxes(0, 1), rng.uniform(0.2, 0.6)
    lines[round(start * len(lines)) : round((start + rng.uniform(0.1, 0.25)) * len(lines))] = _tint(rng)
    return hidden


def _with_sticker(pack: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centre = (rng.uniform(0.2, 0.8, 2) * pack.shape[1::-1]).astype(int).tolist()
    return cv2.circle(pack.copy(), centre, round(rng.uniform(0.1, 0.18) * min(pack.shape[:2])), _tint(rng).tolist(), -1)


def _recoloured(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hsv = cv2.cvtColor(picture, cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0].astype(int) + rng.integers(35, 145)) % 180
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


def _greyed(picture: np.ndarray) -> np.ndarray:
    return np.dstack([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)] * 3)


def _inked(mark: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a colour in place of black."""
    return (mark + (1 - mark / 255) * _tint(rng) * 0.8).astype(np.uint8)


def _tint(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(0, 256, 3, np.uint8)
