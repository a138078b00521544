"""`odd duplicates`."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Annotated

import typer

from odd_core.duplicates.stored import GROUPS, PAGE, load_groups
from odd_core.duplicates.types import Group, Kind
from odd_core.io import files, outputs
from odd_pipelines.cli import options
from odd_pipelines.cli.console import count, say
from odd_pipelines.cli.outputs import Force, check_output
from odd_pipelines.cli.tables import print_table

NAMED_FILES = 10


def duplicates(
    index: Annotated[str, typer.Option(metavar="DIR", help="An index made by `odd index`.")],
    kind: Annotated[Kind | None, typer.Option(help="Print only the groups of this kind.")] = None,
    prefer: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Of equally good copies, keep one in this folder. Repeat, the best first."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a group.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print one line of CSV a file.")] = False,
    print0: Annotated[
        bool, typer.Option("--print0", help="Print only the paths of the spare files, each ended by NUL, for xargs -0.")
    ] = False,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where the groups and their page go.", show_default="the index")
    ] = None,
    force: Force = False,
    runner: options.Runner = None,
    workers: options.Workers = None,
    beam_args: options.BeamArgs = None,
) -> None:
    """Group copies and shots of one scene, and suggest which to keep. Nothing is deleted."""
    if as_json + as_csv + print0 > 1:
        raise typer.BadParameter("give only one of --json, --csv and --print0")
    if print0 and kind == Kind.SAME_SCENE:
        raise typer.BadParameter("--print0 lists spare copies, and no shot of a scene is spare")
    from odd_pipelines.cli import progress
    from odd_pipelines.runner import Launch, import_beam, run

    import_beam()
    from odd_pipelines.duplicates import DuplicatesJob, add_duplicates

    launch = Launch(runner, workers, beam_args)
    job = DuplicatesJob(files.absolute(index), files.absolute(out or index), tuple(prefer or ()), launch.threads)
    check_output(files.join(job.out, GROUPS), outputs.DUPLICATE_GROUPS, force)
    check_output(files.join(job.out, PAGE), outputs.DUPLICATES_PAGE, force)
    with _naming_files_left_out(), progress.watch():
        run(lambda pipeline: add_duplicates(pipeline, job), launch, job.paths)
    groups = load_groups(job.out)
    chosen = {number: group for number, group in enumerate(groups, 1) if kind in (None, group.kind)}
    if as_json:
        for group in chosen.values():
            print(json.dumps(group.to_json()))
    elif as_csv:
        _print_csv(chosen)
    elif print0:
        sys.stdout.buffer.writelines(os.fsencode(path) + b"\0" for group in groups for path in group.spare)
    elif chosen:
        _print_groups(chosen)
    sys.stdout.flush()
    _summarise(groups)
    say(f"Page: {files.join(job.out, PAGE)}")


@contextmanager
def _naming_files_left_out() -> Iterator[None]:
    """A drive that is not mounted would otherwise give a warning for each of its files."""
    from odd_core.duplicates.reading import left_out

    warnings = BufferingHandler(sys.maxsize)
    left_out.addHandler(warnings)
    left_out.propagate = False
    try:
        yield
    finally:
        left_out.removeHandler(warnings)
        left_out.propagate = True
    if causes := sorted({record.getMessage() for record in warnings.buffer}):
        say(f"Left out {count(len(causes), 'file')} that could not be read as indexed:")
        for cause in causes[:NAMED_FILES]:
            say(f"  {cause}")
        if len(causes) > NAMED_FILES:
            say("  ...")


def _print_groups(groups: dict[int, Group]) -> None:
    from odd_core.pages.duplicates import file_size, remark

    rows = []
    for number, group in groups.items():
        for place, member in enumerate(group.members):
            lead = ["", ""] if place else [str(number), group.kind]
            sizes = f"{member.width}x{member.height}", file_size(member.size)
            rows.append([*lead, group.advice(member), member.photo, *sizes, remark(group, member)])
    print_table(["group", "kind", "", "photo", "pixels", "size", "why"], rows, left=7)


def _print_csv(groups: dict[int, Group]) -> None:
    from odd_core.exports.tables import write_spreadsheet

    def lines() -> Iterator[list[object]]:
        for number, group in groups.items():
            for member in group.members:
                place = number, group.kind, group.advice(member), files.printable(member.photo)
                why = ", ".join(member.differences), group.reason if member.photo == group.keep else ""
                yield [*place, member.width, member.height, member.size, *why]

    header = ["group", "kind", "advice", "photo", "width", "height", "size", "differences", "reason"]
    write_spreadsheet(header, lines(), sys.stdout.buffer)


def _summarise(groups: Sequence[Group]) -> None:
    from odd_core.pages.duplicates import file_size

    copies = [group for group in groups if group.kind == Kind.COPY]
    if copies:
        others, spare = sum(len(group.members) - 1 for group in copies), sum(len(group.spare) for group in copies)
        size = file_size(sum(group.spare_bytes for group in copies))
        found = f"{count(len(copies), 'group')} of copies, with {count(others, 'copy', 'copies')} beside those to keep"
        say(f"{found}: {spare:,} spare ({size})" + (f", {others - spare:,} to check." if others > spare else "."))
    if scenes := len(groups) - len(copies):
        say(f"{count(scenes, 'scene')} shot more than once.")
    if not groups:
        say("No duplicates.")
