"""Pictures to group, and a short form of the groups."""

from pathlib import Path

import cv2

from tests.pictures import texture


def photo(seed, width=480, height=360):
    return texture(seed, width, height)


def lettered(picture, words, y, size=44, colour=(255, 255, 255)):
    return cv2.putText(picture.copy(), words, (30, y), colour, cv2.FontFace("sans"), size, 700)[1]


def names(groups):
    return sorted((group.kind, *sorted(Path(path).name for path in group.photos)) for group in groups)
