"""Comparing the names that users type."""

import unicodedata


def folded(name: str) -> str:
    """The same in any letter case, and whether accents are joined to their letters or, as on macOS, apart."""
    return unicodedata.normalize("NFKC", name).casefold()


def composed(name: str) -> str:
    """With accents joined to their letters, as keyboards type them."""
    return unicodedata.normalize("NFC", name)
