"""The page of `odd search`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from odd_core.imaging.drawing import thumbnail
from odd_core.io import files
from odd_core.pages.previews import clock, preview
from odd_core.pages.rendering import data_uri, render
from odd_core.retrieval.searching.hit import Hit
from odd_core.retrieval.searching.query import Query

PICTURE_SIDE = 480
SHARP_PICTURES = 200  # These are made from the files themselves. Further ones are small thumbnails.


def search_page(name: str, query: Query, hits: Sequence[Hit], found: int | None) -> str:
    """A page that needs no other file. `found` is how many files match in all, or None if the search stopped short."""
    with ThreadPoolExecutor(4) as pool:
        sharp = list(pool.map(_sharp_picture, hits[:SHARP_PICTURES]))
    cards = [
        {
            "hit": hit,
            "path": files.printable(hit.photo),
            "address": None if files.is_remote(hit.photo) else Path(hit.photo).absolute().as_uri(),
            "picture": data_uri(jpeg) if jpeg else data_uri(hit.thumbnail, "image/webp"),
        }
        for hit, jpeg in zip(hits, sharp + [None] * (len(hits) - len(sharp)), strict=True)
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
