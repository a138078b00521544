"""Reads the commands in a recipe of the manual, and runs them."""

import io
import os
import re
import shlex
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

from odd_pipelines.cli import main
from tests.conftest import ODD

DOCS = Path(__file__).resolve().parents[2] / "docs"
HOME = Path("/tmp/odd")  # where the printed output was made
STEP = re.compile(r"^\$ (?P<command>.+)\n(?P<output>(?:(?!\$ |```).*\n)*)", re.MULTILINE)


def page_of(recipe):
    return DOCS / "recipes" / f"{recipe}.md"


def run(command, visit):
    """Run a command in the working directory, and return its stdout. `visit` gets the link of a review."""
    program, *args = shlex.split(command)
    if program == "odd" and args[0] == "review":
        return _review(args, visit)
    if program == "odd" and not {"|", ">"} & set(args):
        return _in_this_process(args)
    environment = os.environ | {"PATH": f"{Path(ODD).parent}:{os.environ['PATH']}"}
    return subprocess.check_output(["bash", "-o", "pipefail", "-c", command], env=environment, text=True)


def _in_this_process(args):
    """A process of its own would spend most of its time on imports."""
    with redirect_stdout(io.StringIO()) as stdout:
        try:
            main.run(args)
        except SystemExit as stop:
            assert not stop.code, args
    return stdout.getvalue()


def _review(args, visit):
    with subprocess.Popen([ODD, *args], env=os.environ | {"BROWSER": "true"}, stdout=subprocess.PIPE, text=True) as odd:
        try:
            visit(odd.stdout.readline().strip())
        finally:
            odd.terminate()
    assert odd.returncode == 0
    return ""
