"""`odd duplicates`."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from odd_core.duplicates.stored import GROUPS, PAGE, load_groups
from odd_core.duplicates.types import Group, Kind
from odd_core.io import files, outputs
from odd_pipelines.cli import options
from odd_pipelines.cli.console import count, say
from odd_pipelines.cli.outputs import Force, check_output
from odd_pipelines.cli.tables import print_table


def duplicates(
    index: Annotated[str, typer.Option(metavar="DIR", help="An index made by `odd index`.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a group.")] = False,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where the groups and their page go.", show_default="the index")
    ] = None,
    force: Force = False,
    runner: options.Runner = None,
    workers: options.Workers = None,
    beam_args: options.BeamArgs = None,
) -> None:
    """Group copies and shots of one scene, and suggest which to keep. Nothing is deleted."""
    from odd_pipelines.cli import progress
    from odd_pipelines.runner import Launch, import_beam, run

    import_beam()
    from odd_pipelines.duplicates import DuplicatesJob, add_duplicates

    job = DuplicatesJob(files.absolute(index), files.absolute(out or index))
    check_output(files.join(job.out, GROUPS), outputs.DUPLICATE_GROUPS, force)
    check_output(files.join(job.out, PAGE), outputs.DUPLICATES_PAGE, force)
    with progress.watch():
        run(lambda pipeline: add_duplicates(pipeline, job), Launch(runner, workers, beam_args), job.paths)
    groups = load_groups(job.out)
    if as_json:
        for group in groups:
            print(json.dumps(group.to_json()))
    elif groups:
        _print_groups(groups)
    _summarise(groups)
    say(f"Page: {files.join(job.out, PAGE)}")


def _print_groups(groups: Sequence[Group]) -> None:
    from odd_core.pages.duplicates import file_size, remark

    rows = []
    for number, group in enumerate(groups, 1):
        for place, member in enumerate(group.members):
            lead = ["", "", ""] if place else [str(number), group.kind, "keep"]
            rows.append(
                [*lead, member.photo, f"{member.width}x{member.height}", file_size(member.size), remark(member)]
            )
    print_table(["group", "kind", "", "photo", "pixels", "size", "differences"], rows, left=7)


def _summarise(groups: Sequence[Group]) -> None:
    from odd_core.pages.duplicates import file_size

    copies = [group for group in groups if group.kind == Kind.COPY]
    if copies:
        spare = count(sum(len(group.members) - 1 for group in copies), "copy", "copies")
        size = file_size(sum(group.spare_bytes for group in copies))
        say(f"{count(len(copies), 'group')} of copies, with {spare} ({size}) beside those to keep.")
    if scenes := len(groups) - len(copies):
        say(f"{count(scenes, 'scene')} shot more than once.")
    if not groups:
        say("No duplicates.")
