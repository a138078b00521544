"""`odd review`."""

import signal
import sys
import threading
from typing import Annotated

import typer

from odd_pipelines.cli.changes import show_changes
from odd_pipelines.cli.console import say
from odd_pipelines.cli.options import ResultsFolder


def review(
    results: ResultsFolder,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", show_default="any free one")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
) -> None:
    """Confirm, reject and rename finds in the browser, and draw the copies that odd missed."""
    import webbrowser

    from odd_core.pages.review.publisher import Publisher
    from odd_core.pages.review.server import Server
    from odd_core.pages.review.session import Session
    from odd_core.storage.results.corrected import CorrectedResults

    corrected = CorrectedResults.open(results)
    publisher = Publisher(corrected, lambda changes: show_changes(changes, dry_run=False))
    server = Server(Session(corrected, publisher.notify), publisher, port)
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):  # Windows has no SIGHUP.
        if signal.getsignal(ending) is signal.SIG_DFL:  # Not under nohup.
            signal.signal(ending, lambda *_: sys.exit())
    try:
        say("Marks are saved as you make them. Ctrl-C ends the review.")
        print(server.link)
        if not no_browser:  # A browser in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[server.single_use_link], daemon=True).start()
        server.run()
    finally:
        publisher.close()
