"""Saving matplotlib figures."""

import io
import warnings
from collections.abc import Iterable
from pathlib import PurePosixPath

from matplotlib.figure import Figure

from odd_core.errors import OddError
from odd_core.io import access
from odd_core.io.outputs import FIGURE_SIGNATURE

DOTS_PER_INCH = 100


def save_figure(figure: Figure, path: str, photos: Iterable[str] = ()) -> None:
    """Write a figure in the format that the path's suffix names, for those who may read the `photos` in it."""
    if (kind := PurePosixPath(path).suffix.lower().removeprefix(".")) not in ("png", "svg", "pdf"):
        raise OddError(f"{path}: the picture's name must end in .png, .svg or .pdf")
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that matplotlib's font lacks
        figure.savefig(buffer, format=kind, dpi=DOTS_PER_INCH, metadata={"Title": FIGURE_SIGNATURE})
    access.write_showing(path, buffer.getvalue(), photos)
