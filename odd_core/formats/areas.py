"""Boxes as fractions of a picture, which is how YOLO and XMP regions give them."""

from odd_core.geometry.boxes import Box

Area = tuple[float, float, float, float]
"""Centre x, centre y, width and height."""


def relative_area(box: Box, size: tuple[int, int]) -> Area:
    """The part of a box that lies within a picture of this width and height."""
    x, y, width, height = box
    left, right = (min(max(value / size[0], 0), 1) for value in (x, x + width))
    top, bottom = (min(max(value / size[1], 0), 1) for value in (y, y + height))
    return round((left + right) / 2, 6), round((top + bottom) / 2, 6), round(right - left, 6), round(bottom - top, 6)


def stored_area(area: Area, orientation: int) -> Area:
    """Where an area of the displayed picture lies before its EXIF rotation."""
    x, y, width, height = area
    if orientation in (2, 3, 6, 7):
        x = 1 - x
    if orientation in (3, 4, 7, 8):
        y = 1 - y
    return (y, x, height, width) if orientation >= 5 else (x, y, width, height)
