"""Checks on the files that a command is asked to write, made before it starts work."""

from typing import Annotated

import typer

from odd_core.imaging.kinds import PICTURE_SUFFIXES, suffix
from odd_core.io.outputs import OutputKind

Force = Annotated[bool, typer.Option("--force", help="Replace a file that odd did not write, unless it is a picture.")]

PRECIOUS_SUFFIXES = {*PICTURE_SUFFIXES, ".xmp", ".odd"}
"""Photos, videos, sidecars and models, which not even --force replaces."""


def check_output(path: str, kind: OutputKind, force: bool) -> None:
    if suffix(path) in PRECIOUS_SUFFIXES:
        kind.check(path)
    elif not force:
        kind.check(path, "move it, or pass --force")


def check_page(path: str | None, option: str, kind: OutputKind, force: bool) -> None:
    if path is None:
        return
    if suffix(path) not in (".html", ".htm"):
        raise typer.BadParameter(f"{path!r} does not end in .html", param_hint=option)
    check_output(path, kind, force)
