"""`odd report`."""

from typing import Annotated

import typer

from odd_core.io import files, outputs
from odd_pipelines.cli.console import say
from odd_pipelines.cli.options import ResultsFolder
from odd_pipelines.cli.outputs import Force, check_page


def report(
    results: ResultsFolder,
    to: Annotated[
        str | None,
        typer.Option(metavar="FILE.html", help="Write one file to pass on, which holds the best finds' pictures."),
    ] = None,
    force: Force = False,
) -> None:
    """Rebuild the page that shows what was found."""
    check_page(to, "--to", outputs.REPORT, force)

    from odd_core.pages.report import write_report
    from odd_core.storage.results.corrected import CorrectedResults

    if to:
        from odd_core.pages.standalone import standalone_report  # It loads the decoders.

        files.write(to, standalone_report(CorrectedResults.open(results)).encode())
    say(f"Report: {to or write_report(results, force=True, replace_any=force)}")
