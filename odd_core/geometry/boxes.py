"""Axis-aligned boxes. Quick to import."""

Box = tuple[float, float, float, float]  # x, y, width, height


def intersection_area(a: Box, b: Box) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0) * max(height, 0)


def iou(a: Box, b: Box) -> float:
    """Intersection over union."""
    shared = intersection_area(a, b)
    return shared and shared / (a[2] * a[3] + b[2] * b[3] - shared)
