"""Arguments and options that several commands share."""

import functools
import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from odd_core.detection.types import SCORE_FLOOR, Effort, Method
from odd_core.geometry.boxes import Box
from odd_pipelines.cli.schedule import parse_interval

_RUNNING = "Where it runs (Beam's own options are passed through)"

Photos = Annotated[
    list[str], typer.Argument(help="Files or folders, local or in a bucket. Folders are searched recursively.")
]
ResultsFolder = Annotated[str, typer.Argument(help="The folder that `odd detect --out` or `odd tag` wrote.")]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Pass over a name, path or pattern such as '*.gif'. May be repeated."),
]
Videos = Annotated[bool, typer.Option("--videos", help="Also read the videos in folders. Named ones always are.")]
ModelFile = Annotated[str, typer.Option(metavar="FILE", help="A model that `odd train` made.")]
MinScore = Annotated[
    float,
    typer.Option(min=SCORE_FLOOR, max=1, metavar="S", help="How probable a find must be. Exports use it by default."),
]
MethodName = Annotated[Method, typer.Option(help="graph is the best; the others are for comparison.")]
EffortName = Annotated[Effort, typer.Option(help="Trades speed against finding small objects.")]
OnlyNew = Annotated[
    bool, typer.Option("--only-new", help="Leave photos that another model or other settings saw as they are.")
]
Every = Annotated[
    float | None,
    typer.Option(parser=parse_interval, metavar="INTERVAL", help="Run again and again, for example 30s, 10m or 2h."),
]
Runner = Annotated[
    str | None,
    typer.Option(
        "--runner",
        metavar="NAME",
        help="A Beam runner, such as FlinkRunner or DataflowRunner.",
        show_default="this machine",
        rich_help_panel=_RUNNING,
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Workers.", show_default="all cores", rich_help_panel=_RUNNING),
]
BeamArgs = Annotated[list[str] | None, typer.Option("--beam-arg", hidden=True)]
"""The type of a command's `beam_args` parameter, which `PipelineCommand` fills."""


def parse_box(text: str) -> Box:
    """The value of --box. It may be in brackets, as JSON output has it."""
    with suppress(ValueError):
        x, y, width, height = map(float, text.strip("[]").split(","))
        if math.isfinite(x + y + width + height) and min(width, height) > 0:
            return x, y, width, height
    raise typer.BadParameter(f"{text!r} is not X,Y,W,H with a size above 0, such as 40,25,300,200", param_hint="--box")


def with_options(**groups: Callable[..., object]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Share options: a named parameter is replaced by those of its group, and receives what that returns."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for parameter in members.get(name, {name: own}).values()
        ]

        @functools.wraps(command)
        def call(**given: Any) -> None:
            built = {name: groups[name](**{key: given.pop(key) for key in keys}) for name, keys in members.items()}
            command(**built, **given)

        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call

    return decorate


def _with_bare_flags(params: list[Any]) -> list[Any]:
    """Typer's help shows `--videos <bool>`, which invites a value that a flag does not take."""
    for param in params:
        if isinstance(param, TyperOption) and param.is_flag:
            param.metavar = ""
    return params


class CommandGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class PipelineCommand(Command):
    """Hands the options that are Beam's to `beam_args`. Any other unknown option remains a usage error."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if param.param_type_name == "option"]
        own = {name for option in options for name in (*option.opts, *option.secondary_opts)}
        end = args.index("--") if "--" in args else len(args)
        if all(arg.partition("=")[0] in own for arg in args[:end] if arg.startswith("--")):
            return super().parse_args(ctx, args)

        from odd_pipelines.runner import split_beam_args

        try:
            ours, beams = split_beam_args(args[:end], own)
        except ValueError as error:
            raise typer.BadParameter(str(error), ctx) from error
        return super().parse_args(ctx, [*(f"--beam-arg={arg}" for arg in beams), *ours, *args[end:]])
