"""The `odd` command."""

import gc
import importlib
import io
import sys
from collections.abc import Iterable

import typer

from odd_core import kernels
from odd_core.errors import OddError
from odd_core.machine import tune_libraries
from odd_pipelines import shared_disks
from odd_pipelines.cli import console
from odd_pipelines.cli.options import Command, CommandGroup, PipelineCommand
from odd_pipelines.runner import leave_out_connectors

# Each is a function of that name in a module of that name. One that takes `beam_args` passes Beam's options through.
COMMANDS_BY_JOB = {
    "Find known objects": ["demo", "train", "detect"],
    "Correct and use the finds": ["review", "mark", "summary", "export", "report"],
    "Keep a library tagged": ["tag", "untag", "relocate"],
    "Search by picture, and find duplicates": ["search", "index", "duplicates"],
    "Measure and improve a model": ["evaluate", "explain", "views"],
}
COMMANDS = {name: job for job, names in COMMANDS_BY_JOB.items() for name in names}
_COMPILING = "Compiling kernels for this machine, which takes about half a minute. Later runs reuse them."


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(cls=CommandGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_odd)
    for name in names:
        command = getattr(importlib.import_module(f"odd_pipelines.cli.{name}"), name)
        kind = PipelineCommand if "beam_args" in command.__annotations__ else Command
        app.command(cls=kind, rich_help_panel=COMMANDS[name])(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"odd {version('odd-detect')}")
        raise typer.Exit


def _odd(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Find known objects in photo collections, tag them, search by picture and group duplicates."""


def run(args: list[str]) -> None:
    """Run one command line, ending in `SystemExit`."""
    kernels.on_compile = lambda: console.say(_COMPILING)
    try:
        args = shared_disks.declare(args)
        build_app([name for name in args[:1] if name in COMMANDS] or COMMANDS)(args, prog_name="odd")
    except OddError as error:
        console.fail(error)
        sys.exit(1)


def main(argv: list[str] | None = None) -> None:
    tune_libraries()
    # Imports make many objects and little garbage, so looking for it often only slows start-up and exit.
    gc.set_threshold(500_000, 4, 100)
    args = sys.argv[1:] if argv is None else argv
    if not any(arg.startswith("--runner") for arg in args):
        leave_out_connectors()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Whole lines, in order with the messages, also in a log.
        sys.stdout.reconfigure(line_buffering=True)
    try:
        run(args)
    except OSError as error:  # Mostly from stdout on a full disk. Files' errors are OddErrors.
        console.fail(error)
        sys.stdout = None  # Or Python would try to write the rest as it exits.
        sys.exit(1)
    finally:
        gc.freeze()
