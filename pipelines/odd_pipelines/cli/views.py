"""`odd views`."""

import json
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from odd_core.formats.scores import format_score
from odd_core.io import files, outputs
from odd_core.io.parallel import parallel_map
from odd_pipelines.cli.console import count, plain, say
from odd_pipelines.cli.outputs import Force, check_output, check_page
from odd_pipelines.cli.tables import print_table

PAPERS_ANGLE = 47.0  # within which Vajda et al. found 80% of their objects
_PLAN, _REVIEW = "Planning photos", "Reviewing a model"


def views(
    angle: Annotated[
        float | None,
        typer.Option(
            min=10,
            max=180,
            metavar="DEGREES",
            help="How far from a reference's direction the object is still found.",
            show_default=f"{PAPERS_ANGLE:g}",
            rich_help_panel=_PLAN,
        ),
    ] = None,
    ring: Annotated[
        bool, typer.Option("--ring", help="Only all around, at one height.", rich_help_panel=_PLAN)
    ] = False,
    sphere: Annotated[bool, typer.Option("--sphere", help="Only from every direction.", rich_help_panel=_PLAN)] = False,
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="A model that `odd train` made.", rich_help_panel=_REVIEW)
    ] = None,
    name: Annotated[
        str | None, typer.Option("--object", metavar="NAME", help="Only this object.", rich_help_panel=_REVIEW)
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The picture, or a model's page.", show_default="odd-views.png or .html"),
    ] = None,
    force: Force = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Plan the reference photos to take around an object, or review those of a model."""
    if model is None and name is not None:
        raise typer.BadParameter("--object needs --model")
    if model is None:
        out = out or "odd-views.png"
        check_output(out, outputs.FIGURE, force)
        _plan(angle or PAPERS_ANGLE, ring or not sphere, sphere or not ring, out, as_json)
    elif angle or ring or sphere:
        raise typer.BadParameter("--angle, --ring and --sphere plan new photos: leave out --model")
    else:
        out = out or "odd-views.html"
        check_page(out, "--out", outputs.REFERENCES_PAGE, force)
        _review(model, name, out, as_json)


def _plan(angle: float, ring: bool, sphere: bool, out: str, as_json: bool) -> None:
    from odd_core.diagnostics.camera_map import draw_cameras
    from odd_core.diagnostics.coverings import plan_ring, plan_sphere
    from odd_core.diagnostics.figures import save_figure

    plans = ({"ring": plan_ring(angle)} if ring else {}) | ({"sphere": plan_sphere(angle)} if sphere else {})
    save_figure(draw_cameras(angle, plans.get("ring"), plans.get("sphere")), out)
    if as_json:
        print(json.dumps({"angle": angle} | {shape: asdict(plan) for shape, plan in plans.items()}))
    else:
        for shape, plan in plans.items():
            print(f"A {shape} takes {count(len(plan.cameras), 'photo')}; no side is over {plan.radius:.1f}° from one.")
            rows = [[str(n), f"{c.azimuth:.0f}°", f"{round(c.elevation)}°"] for n, c in enumerate(plan.cameras, 1)]
            print_table(["Photo", "Around", "Above"], rows, left=0)
            print()
    say(f"Picture: {out}")


def _review(model: str, name: str | None, out: str, as_json: bool) -> None:
    from odd_core.detection.catalogue import resolve_object
    from odd_core.detection.detector import Detector
    from odd_core.diagnostics.reference_review import probe, review
    from odd_core.pages.rendering import render

    detector = Detector.load(model)
    only = name and resolve_object(name, detector.model.objects).id
    numbers = [n for n, reference in enumerate(detector.model.references) if not only or reference.object == only]
    say(f"Searching {count(len(numbers), 'reference')}")
    reviews = review(detector.model, parallel_map(partial(probe, detector), numbers))
    files.write(out, render("views.html", source=model, reviews=reviews, preview=detector.model.preview).encode())
    for each in reviews:
        if as_json:
            print(json.dumps(asdict(each)))
            continue
        print(plain(f"{each.object}: {count(len(each.references), 'reference')} in {count(len(each.groups), 'group')}"))
        for reference in each.references:
            others = [reference.same_as] if reference.same_as else reference.overlaps
            others = [other.removeprefix(f"{each.object}/") for other in others]
            relation = f"{reference.worth}{' beside' if reference.same_as else ''} {', '.join(others)}"
            print(plain(f"  {reference.name.removeprefix(f'{each.object}/')} {relation}".rstrip()))
        if each.confused_with:
            confused = ", ".join(f"{other.object} ({format_score(other.score)})" for other in each.confused_with)
            print(plain(f"  easily confused with {confused}"))
    say(f"Page: {out}")
