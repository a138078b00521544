"""`odd demo`."""

import shlex
from typing import Annotated

import typer

from odd_core.errors import OddError
from odd_core.io import files
from odd_pipelines.cli.console import say

MARKER = "README.txt"
ABOUT = b"`odd demo` drew these pictures, and draws them again on each run. The folder can be deleted.\n"


def demo(out: Annotated[str, typer.Option(metavar="DIR", help="A new or empty folder.")] = "odd-demo") -> None:
    """Draw some products and photos of them, then train and detect for real."""
    from odd_pipelines.cli.main import build_app
    from odd_pipelines.demo.collection import pictures

    _claim(out)
    say(f"Drawing references and photos in {out}")
    for name, data in pictures():
        path = files.join(out, name)
        if not files.exists(path) or files.read(path) != data:
            files.write(path, data, durable=False)

    references, photos, model, results = (
        files.join(out, name) for name in ("references", "photos", "model.odd", "results")
    )
    for command in ["train", references, "--model", model], ["detect", photos, "--model", model, "--out", results]:
        say()
        say(f"$ odd {shlex.join(command)}")
        build_app(["train", "detect"])(command, standalone_mode=False)


def _claim(folder: str) -> None:
    """The demo's names are common ones, and must never replace a user's own references, model or results."""
    marker = files.join(folder, MARKER)
    if files.exists(marker) and files.read(marker) == ABOUT:
        return
    if files.contents(folder):
        raise OddError(f"{folder}: holds other files; give --out a new or empty folder")
    files.write(marker, ABOUT)
