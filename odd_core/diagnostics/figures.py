"""Saving matplotlib figures."""

import io
import warnings
from pathlib import PurePosixPath

from matplotlib.figure import Figure

from odd_core.errors import OddError
from odd_core.io import files

DOTS_PER_INCH = 100
_SIGNATURE = "Drawn by odd"


def save_figure(figure: Figure, path: str) -> None:
    """Write a figure in the format that the path's suffix names. Only an earlier figure is ever replaced."""
    if (kind := PurePosixPath(path).suffix.lower().removeprefix(".")) not in ("png", "svg", "pdf"):
        raise OddError(f"{path}: the picture's name must end in .png, .svg or .pdf")
    if files.exists(path) and (earlier := files.read(path)) and _SIGNATURE.encode() not in earlier:
        raise OddError(f"{path}: odd did not draw this file and will not replace it; choose another --out")
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that matplotlib's font lacks
        figure.savefig(buffer, format=kind, dpi=DOTS_PER_INCH, metadata={"Title": _SIGNATURE})
    files.write(path, buffer.getvalue())
