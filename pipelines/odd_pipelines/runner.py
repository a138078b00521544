"""Runs a pipeline on this machine or hands it to a cluster. Beam is imported only when needed."""

from __future__ import annotations

import argparse
import functools
import gc
import importlib
import logging
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from odd_core.errors import OddError
from odd_core.machine import cores
from odd_pipelines.failures import unwrap_error

if TYPE_CHECKING:
    import apache_beam as beam
    from apache_beam.runners.runner import PipelineResult

LOCAL_RUNNERS = {"direct", "fnapi"}


@dataclass(frozen=True)
class Launch:
    """Where a pipeline runs: `--runner`, `--workers` and Beam's own options."""

    runner: str | None = None
    workers: int | None = None
    beam_args: Sequence[str] | None = None

    @property
    def is_local(self) -> bool:
        return self.runner is None or self.runner.lower().removesuffix("runner") in LOCAL_RUNNERS

    @property
    def threads(self) -> int | None:
        """How many photos one process works on at once; None leaves it to each worker's cores."""
        return (self.workers or cores()) if self.is_local else None

    def flags(self) -> list[str]:
        if self.is_local:
            ours = [f"--direct_num_workers={self.threads}", "--no_save_main_session"]
        else:
            ours = [f"--runner={self.runner}", *([f"--max_num_workers={self.workers}"] if self.workers else [])]
        return [*ours, *(self.beam_args or ())]


def run(build: Callable[[beam.Pipeline], object], launch: Launch, paths: Sequence[str] = ()) -> PipelineResult:
    """Run the steps that `build` adds to a pipeline, and wait for them.

    Args:
        paths: What the workers read or write, the output last, so that a cluster can refuse what it cannot reach.
    """
    import_beam()
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    if not launch.is_local:
        from odd_pipelines.remote import run_remotely

        return run_remotely(build, PipelineOptions(launch.flags()), paths)

    if any(flag.startswith("--dry_run") for flag in launch.flags()):  # Here it would be ignored, and the run be real.
        raise OddError("--dry_run is for --runner DataflowRunner; `odd tag` has --dry-run")
    # Beam's in-process engine, on threads. Plain DirectRunner would download Prism, and the other modes open ports.
    pipeline = beam.Pipeline(FnApiRunner(), PipelineOptions(launch.flags()))
    build(pipeline)
    try:
        return pipeline.run()
    except Exception as error:
        if cause := unwrap_error(error):
            raise cause from None
        raise


@functools.cache
def import_beam() -> None:
    """Import Beam without its warnings about extras that odd does not use, and its copy of each traceback."""
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)
    logging.getLogger().addFilter(_is_not_beams)
    importlib.import_module("apache_beam")
    gc.freeze()  # What imports have made stays, and a collection would take 0.2 s to go over it.


def leave_out_connectors() -> None:
    """Make Beam, when it is imported, do without the connectors that no run on this machine uses.

    They take a third of its import, and most of it with the `dataflow` extra. Beam treats them as not installed.
    """
    connectors = ("gcp.gcsfilesystem", "gcp.bigquery", "aws.s3filesystem")
    for module in (*(f"apache_beam.io.{name}" for name in connectors), "pymongo", "bson"):
        sys.modules.setdefault(module, None)  # type: ignore[arg-type]


def _is_not_beams(record: logging.LogRecord) -> bool:
    return "apache_beam" not in record.pathname


def split_beam_args(args: Sequence[str], own: Collection[str]) -> tuple[list[str], list[str]]:
    """Separate Beam's options and their values from the rest of a command line, whose `own` options come first.

    Raises:
        ValueError: One of Beam's options has a bad value.
    """
    import_beam()
    from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

    parser = _BeamArgumentParser(allow_abbrev=False, add_help=False, exit_on_error=False)
    for group in {str(group): group for group in PipelineOptions.__subclasses__()}.values():
        group._add_argparse_args(parser)

    ours, beams = [], []
    remaining = iter(args)
    for arg in remaining:
        name, joined, _ = arg.partition("=")
        action = None if name in own else parser._option_string_actions.get(name)
        if action is None:
            ours.append(arg)
        elif joined or action.nargs == 0:
            beams.append(arg)
        elif (value := next(remaining, None)) is not None:
            beams.append(f"{name}={value}")
        else:
            raise ValueError(f"{name} needs a value")
    try:
        parser.parse_known_args(beams)
    except argparse.ArgumentError as error:
        raise ValueError(str(error)) from error
    return ours, beams
