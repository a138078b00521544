"""The page of `odd search`."""

from collections.abc import Sequence
from itertools import zip_longest

from odd_core.imaging.drawing import thumbnail
from odd_core.io import files
from odd_core.io.parallel import parallel_map
from odd_core.pages.previews import PREVIEWS_AT_ONCE, address, clock, preview
from odd_core.pages.rendering import data_uri, render
from odd_core.retrieval.searching.hit import Hit
from odd_core.retrieval.searching.query import Query

PICTURE_SIDE = 480
SHARP_PICTURES = 200  # These are made from the files themselves. Further ones are small thumbnails.


def search_page(name: str, query: Query, hits: Sequence[Hit], found: int | None) -> str:
    """A page that needs no other file. `found` is how many files match in all, or None if the search stopped short."""
    sharp = parallel_map(_sharp_picture, hits[:SHARP_PICTURES], PREVIEWS_AT_ONCE)
    cards = [
        {
            "hit": hit,
            "path": files.printable(hit.photo),
            "address": address(hit.photo),
            "picture": data_uri(jpeg) if jpeg else data_uri(hit.thumbnail, "image/webp"),
        }
        for hit, jpeg in zip_longest(hits, sharp)
    ]
    return render(
        "search.html",
        name=files.printable(name),
        query=query,
        found=found,
        query_picture=data_uri(thumbnail(query.picture.rgb, PICTURE_SIDE)),
        verified=[card for card, hit in zip(cards, hits, strict=True) if hit.verified],
        similar=[card for card, hit in zip(cards, hits, strict=True) if not hit.verified],
        clock=clock,
    )


def _sharp_picture(hit: Hit) -> bytes | None:
    return preview(hit.photo, hit.size, PICTURE_SIDE, hit.page or hit.time)
