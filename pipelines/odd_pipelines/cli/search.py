"""`odd search`."""

import json
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Annotated

import typer

from odd_core.detection.types import Effort
from odd_core.errors import OddError
from odd_core.formats.scores import format_score
from odd_core.io import access, files, outputs
from odd_core.pages.previews import clock
from odd_core.retrieval.indexing.weights import Weights
from odd_pipelines.cli import options
from odd_pipelines.cli.console import count, say
from odd_pipelines.cli.outputs import Force, check_page
from odd_pipelines.cli.tables import print_table

if TYPE_CHECKING:
    from odd_core.geometry.boxes import Box
    from odd_core.retrieval.searching.hit import Hit
    from odd_core.retrieval.searching.query import Query
    from odd_core.retrieval.searching.searcher import SearchSettings

MAX_TOP = 10_000
DEFAULT_PAGE = "odd-search.html"
_INDEXED = "With --index"


def search(
    image: Annotated[str, typer.Argument(help="The picture to look for, local or in a bucket.")],
    photos: Annotated[
        list[str] | None, typer.Argument(help="Files or folders to look in, local or in a bucket. Or give --index.")
    ] = None,
    index: Annotated[
        str | None, typer.Option(metavar="DIR", help="An index made by `odd index`.", rich_help_panel=_INDEXED)
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Look for this part only, in pixels of the upright picture.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_TOP, metavar="N", help="How many hits to show.", show_default="all verified ones"),
    ] = None,
    effort: options.EffortName = Effort.NORMAL,
    exclude: options.Exclude = None,
    videos: options.Videos = False,
    verified: Annotated[
        bool, typer.Option("--verified", help="Leave out hits that are only similar.", rich_help_panel=_INDEXED)
    ] = False,
    detect: Annotated[
        bool | None,
        typer.Option(
            help="Have the detector read the likeliest photos.",
            show_default="if the index is unsure",
            rich_help_panel=_INDEXED,
        ),
    ] = None,
    expand: Annotated[
        bool, typer.Option(help="Search again with what verified hits add to the picture.", rich_help_panel=_INDEXED)
    ] = True,
    weights: Annotated[
        Weights, typer.Option(help="What a visual word counts for.", rich_help_panel=_INDEXED)
    ] = Weights.FREQUENCY,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a hit.")] = False,
    page: Annotated[
        str | None,
        typer.Option(metavar="FILE.html", help="Write a page of pictures.", show_default=f"{DEFAULT_PAGE} for PHOTOS"),
    ] = None,
    force: Force = False,
) -> None:
    """Find where a picture, or a part of it, appears in photos and clips, or in an index of them."""
    if bool(photos) == (index is not None):
        raise typer.BadParameter("give either the PHOTOS to look in, or --index")
    if photos and (detect is not None or not expand or weights != Weights.FREQUENCY):
        raise typer.BadParameter("--detect, --expand and --weights apply to an --index, not to PHOTOS")
    if not photos and (exclude or videos):
        raise typer.BadParameter("--exclude and --videos apply to PHOTOS; for an index, give them to `odd index`")
    sought = None if box is None else options.parse_box(box)
    if photos and page is None and not as_json:
        page = DEFAULT_PAGE
    check_page(page, "--page", outputs.SEARCH_PAGE, force)

    found: int | None
    if index is None:
        query, hits = _scan(image, sought, photos or (), exclude or (), videos, effort)
        found, hits = len(hits), hits[:top]
    else:
        from odd_core.retrieval.indexing.scoring import Scoring
        from odd_core.retrieval.searching.searcher import SearchSettings

        settings = SearchSettings(Scoring(weights), expansion=expand, detection=detect, effort=effort)
        query, hits = _search_index(image, sought, index, settings, top)
        hits = [hit for hit in hits if hit.verified or not verified]
        found = None if (shown := sum(hit.verified for hit in hits)) == top else shown

    if as_json:
        for hit in hits:
            print(json.dumps(hit.to_json()))
    else:
        _print_hits(hits, found)
    if page is not None:
        from odd_core.pages.search import search_page

        pictured = [files.absolute(image), *(hit.photo for hit in hits)]
        access.write_showing(page, search_page(image, query, hits, found).encode(), pictured)
        say(f"Page: {page}")


def _search_index(
    image: str, box: "Box | None", index: str, settings: "SearchSettings", top: int | None
) -> tuple["Query", list["Hit"]]:
    from odd_core.retrieval.indexing.index import Index
    from odd_core.retrieval.searching.query import make_query
    from odd_core.retrieval.searching.searcher import Searcher

    # The index is read while the kernels load. Its many short reads would each wait 5 ms for the GIL.
    sys.setswitchinterval(0.0005)
    with ThreadPoolExecutor(1) as pool:
        opened = pool.submit(Index.open, index, cache=True)
        query = make_query(image, box)
    searcher = Searcher(opened.result(), settings)
    if not len(query.entry):
        say("The picture has no detail to match, so only its colours are compared.")
    return query, searcher.find(query, top)


def _scan(
    image: str, box: "Box | None", photos: Sequence[str], exclude: Sequence[str], videos: bool, effort: Effort
) -> tuple["Query", list["Hit"]]:
    from odd_core.retrieval.searching.query import make_query
    from odd_core.retrieval.searching.query_detector import QueryDetector
    from odd_core.retrieval.searching.scanning import scan
    from odd_core.storage.ledger.summary import RunSummary
    from odd_core.storage.listing import Selection
    from odd_pipelines.cli import progress
    from odd_pipelines.cli.run_summary import describe_skipped
    from odd_transforms import monitor

    query, summary = make_query(image, box), RunSummary()
    try:
        detector = QueryDetector(query, effort)
    except OddError as error:
        raise OddError(
            f"{image}: too small or too plain to be found: odd needs texture, print or an outline"
        ) from error
    listed = Selection(photos, exclude, videos).resolve().list_all(summary)
    say(f"{count(len(listed), 'file')} to read." if listed else "No photos found.")
    with progress.watch():
        monitor.watcher.expect(len(listed))
        hits = scan(detector, listed, summary, monitor.watcher.advanced)

    for line in describe_skipped(summary):
        say(line)
    return query, hits


def _print_hits(hits: Sequence["Hit"], found: int | None) -> None:
    columns = {
        "score": [format_score(hit.score) for hit in hits],
        "verified": ["yes" if hit.verified else "no" for hit in hits],
        "box": [",".join(f"{number:.0f}" for number in hit.box or ()) for hit in hits],
        "time": ["" if hit.time is None else clock(hit.time) for hit in hits],
        "page": [str(hit.page or "") for hit in hits],
        "photo": [hit.photo for hit in hits],
    }
    columns = {title: cells for title, cells in columns.items() if any(cells) or title == "box"}
    if hits:
        print_table(list(columns), zip(*columns.values(), strict=True), left=len(columns))
    shown = sum(hit.verified for hit in hits)
    total = f"at least {count(shown, 'file')}" if found is None else count(found, "file")
    more = "" if found == shown else "; leave out --top to see all"
    say(f"Found in {total}{more}." if shown else "No verified hit.")
