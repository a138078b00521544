"""The pictures that the review page asks for. A request names contents, never a path."""

import threading
from contextlib import suppress
from functools import lru_cache

from odd_core.errors import OddError
from odd_core.geometry.boxes import Box
from odd_core.imaging.frames import cut
from odd_core.storage.results import Row
from odd_core.storage.results.close_ups import read_examined, side_to_decode

_DECODES_AT_ONCE = 3


class Pictures:
    """Thread-safe. It keeps the last few decoded, since zooming and a shelf's cards ask for one photo many times."""

    def __init__(self) -> None:
        self._locks = [threading.Lock() for _ in range(_DECODES_AT_ONCE)]
        self._decoded = lru_cache(maxsize=2 * _DECODES_AT_ONCE)(read_examined)

    def region(self, rows: list[Row], frame: float | None, region: Box, side: int) -> bytes:
        """A JPEG from the first of some identical files that can still be read."""
        for row in rows[:-1]:
            with suppress(OddError):
                return self._region(row, frame, region, side)
        return self._region(rows[-1], frame, region, side)

    def _region(self, row: Row, frame: float | None, region: Box, side: int) -> bytes:
        with self._locks[hash(row.photo) % _DECODES_AT_ONCE]:
            picture = self._decoded(row, frame, side_to_decode(row, region, side))
        return cut(picture, region, side)
