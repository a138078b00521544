"""`odd search`."""

import json
import math
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Annotated

import typer

from odd_core.io import files, outputs
from odd_core.pages.previews import clock
from odd_core.retrieval.indexing.weights import Weights
from odd_pipelines.cli.console import count, say
from odd_pipelines.cli.outputs import Force, check_page
from odd_pipelines.cli.tables import print_table

if TYPE_CHECKING:
    from odd_core.geometry.boxes import Box
    from odd_core.retrieval.searching.hit import Hit

MAX_TOP = 10_000


def search(
    image: Annotated[str, typer.Argument(help="The picture to look for, local or in a bucket.")],
    index: Annotated[str, typer.Option(metavar="DIR", help="An index made by `odd index`.")],
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Look for this part only, in pixels of the upright picture.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=MAX_TOP, metavar="N", help="How many hits to show.")] = 20,
    verified: Annotated[bool, typer.Option("--verified", help="Leave out hits that are only similar.")] = False,
    expand: Annotated[bool, typer.Option(help="Search again with what verified hits add to the picture.")] = True,
    weights: Annotated[Weights, typer.Option(help="What a visual word counts for.")] = Weights.FREQUENCY,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a hit.")] = False,
    page: Annotated[str | None, typer.Option(metavar="FILE.html", help="Also write a page of pictures.")] = None,
    force: Force = False,
) -> None:
    """Find where a picture, or a part of it, appears in the indexed photos and clips."""
    sought = None if box is None else _parse_box(box)
    check_page(page, "--page", outputs.SEARCH_PAGE, force)

    from odd_core.retrieval.indexing.index import Index
    from odd_core.retrieval.indexing.scoring import Scoring
    from odd_core.retrieval.searching.query import make_query
    from odd_core.retrieval.searching.searcher import Searcher, SearchSettings

    # The index is read while the kernels load. Its many short reads would each wait 5 ms for the GIL.
    sys.setswitchinterval(0.0005)
    with ThreadPoolExecutor(1) as pool:
        opened = pool.submit(Index.open, index)
        query = make_query(image, sought)
    hits = Searcher(opened.result(), SearchSettings(Scoring(weights), expansion=expand)).find(query, top)
    hits = [hit for hit in hits if hit.verified or not verified]

    if as_json:
        for hit in hits:
            print(json.dumps(hit.to_json()))
    else:
        _print_hits(hits, top)
    if not len(query.entry):
        say("The picture has no detail to match, so only its colours were compared.")
    if page is not None:
        from odd_core.pages.search import search_page

        files.write(page, search_page(image, query, hits).encode())
        say(f"Page: {page}")


def _parse_box(text: str) -> "Box":
    try:
        x, y, width, height = map(float, text.split(","))
        if math.isfinite(x + y + width + height) and min(width, height) > 0:
            return x, y, width, height
    except ValueError:
        pass
    raise typer.BadParameter(f"{text!r} is not X,Y,W,H with a size above 0, such as 40,25,300,200", param_hint="--box")


def _print_hits(hits: Sequence["Hit"], top: int) -> None:
    has_clips = any(hit.time is not None for hit in hits)
    rows = [
        [
            f"{hit.score:.3f}",
            "yes" if hit.verified else "no",
            ",".join(f"{number:.0f}" for number in hit.box or ()),
            *(["" if hit.time is None else clock(hit.time)] if has_clips else []),
            hit.photo,
        ]
        for hit in hits
    ]
    if rows:
        titles = ["score", "verified", "box", *(["time"] if has_clips else []), "photo"]
        print_table(titles, rows, left=len(titles))
    found = sum(hit.verified for hit in hits)
    more = "; a larger --top may show more" if found == top else ""
    say(f"Verified in {count(found, 'file')}{more}." if found else "No verified hit.")
