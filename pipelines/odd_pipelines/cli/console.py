"""Messages for people. They go to stderr, which leaves stdout to data."""

import sys
from contextlib import suppress

from odd_core.io.files import printable

# A file name may hold line breaks, or escape codes that a terminal would obey.
_CONTROLS = {code: f"\\x{code:02x}" for code in [*range(0x20), *range(0x7F, 0xA0)]}


def plain(text: str) -> str:
    """Users' text, made safe to show on one line."""
    return printable(text).translate(_CONTROLS)


def say(line: str = "") -> None:
    with suppress(OSError):  # A log on a full disk must not stop the work.
        print(plain(line), file=sys.stderr, flush=True)


def fail(error: Exception) -> None:
    say(f"odd: {error}")


def count(number: int, noun: str, plural: str | None = None) -> str:
    """For example "1 photo" or "1,200 photos"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
