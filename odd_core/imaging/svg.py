"""Renders SVG drawings, from their own bytes alone."""

import codecs
import re
from pathlib import Path

from odd_core.errors import BrokenPhotoError

LONG_SIDE = 1600
"""A drawing has no size in pixels, so it is given this one."""

_PROLOGUE_BYTES = 2**16
_CSS_DPI = 96
_WITHIN_THE_FILE = re.compile(r"\s*(#[^/\\]*$|data:|$)")


def is_svg(data: bytes) -> bool:
    start = data[:_PROLOGUE_BYTES].removeprefix(codecs.BOM_UTF8).lstrip()
    return start.startswith(b"<") and b"<svg" in start and b"<html" not in start.partition(b"<svg")[0].lower()


def render_svg(data: bytes) -> bytes:
    """A PNG of the drawing, on a transparent background."""
    import matplotlib
    import resvg_py

    # Text in a font that the machine lacks would be left out, so matplotlib's fonts stand in.
    return resvg_py.svg_to_bytes(
        svg_string=_self_contained(data),
        width=LONG_SIDE,
        height=LONG_SIDE,
        dpi=_CSS_DPI,
        font_dirs=[str(Path(matplotlib.get_data_path(), "fonts", "ttf"))],
        font_family="DejaVu Serif",
        serif_family="DejaVu Serif",
        sans_serif_family="DejaVu Sans",
        monospace_family="DejaVu Sans Mono",
    )


def _self_contained(data: bytes) -> str:
    """The drawing as text. Refuses one that draws other files, which resvg would read from this machine's disk."""
    from lxml import etree

    # Illustrator declares its namespaces as entities.
    parser = etree.XMLParser(resolve_entities="internal", no_network=True)
    root = etree.fromstring(data.removeprefix(codecs.BOM_UTF8).lstrip(), parser)
    for target in root.xpath(
        "//*[contains(' image feImage use ', concat(' ', local-name(), ' '))]/@*[local-name() = 'href']"
    ):
        if not _WITHIN_THE_FILE.match(target):
            raise BrokenPhotoError(f"the SVG links to {target[:80]}, which odd does not fetch: embed it")
    return etree.tostring(root, encoding="unicode")
