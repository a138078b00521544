"""`odd explain`."""

from typing import Annotated

import typer

from odd_core.detection.types import DEFAULT_MIN_SCORE, SCORE_FLOOR, DetectSettings, Effort, Method
from odd_core.io import files, outputs
from odd_pipelines.cli import options
from odd_pipelines.cli.console import plain, say
from odd_pipelines.cli.outputs import Force, check_output


def explain(
    photo: Annotated[str, typer.Argument(help="One photo, local or in a bucket.")],
    model: options.ModelFile,
    name: Annotated[
        str | None,
        typer.Option("--object", metavar="NAME", help="The object to follow.", show_default="finds, and one miss"),
    ] = None,
    out: Annotated[str, typer.Option(metavar="FILE", help="The picture: .png, .svg or .pdf.")] = "odd-explain.png",
    force: Force = False,
    min_score: Annotated[
        float, typer.Option(min=SCORE_FLOOR, max=1, metavar="S", help="How probable a find must be.")
    ] = DEFAULT_MIN_SCORE,
    method: options.MethodName = Method.GRAPH,
    effort: options.EffortName = Effort.NORMAL,
) -> None:
    """Draw each stage of detection in one photo, and say where a missed object was lost."""
    check_output(out, outputs.FIGURE, force)

    from odd_core.detection.detector import Detector
    from odd_core.diagnostics import explanation
    from odd_core.diagnostics.figures import save_figure
    from odd_core.diagnostics.stage_pictures import draw_stages

    detector = Detector.load(model, DetectSettings(method, effort))
    picture = detector.read(photo)
    trace = detector.trace(picture)
    explanations = explanation.explain(detector.model, trace, method, min_score, name)
    save_figure(draw_stages(detector.model, picture, trace, explanations), out, [files.absolute(photo)])
    for e in explanations:
        print(plain(f"{e.object.name}: {e.verdict}"))
        print("  " + " > ".join(f"{stage} {number:,}" for stage, number in e.counts.items()))
        if e.reason:
            print(plain(f"  {e.reason}"))
    say(f"Picture: {out}")
