"""Comparing the names that users type."""

import unicodedata


def folded(name: str) -> str:
    """The same in any letter case, and whether accents are joined to their letters or, as on macOS, apart."""
    return unicodedata.normalize("NFKC", name).casefold()
