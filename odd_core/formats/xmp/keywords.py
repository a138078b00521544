"""The three lists in which photo managers look for keywords, and how each spells a nested one."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from odd_core.formats.xmp.packet import Packet, xml_safe

Keyword = tuple[str, ...]
"""The levels of a keyword, from the outermost: `("odd", "soda")`."""


@dataclass(frozen=True)
class KeywordList:
    """An XMP property that lists keywords. Without a separator, it holds only their last levels."""

    name: str
    kind: str
    separator: str | None = None

    def spell(self, keyword: Keyword) -> str:
        """Return the keyword as an entry of this list."""
        if self.separator is None:
            return keyword[-1]
        # There is no escape for a separator inside a level; immich, too, puts the other list's in its place.
        stand_in = "/" if self.separator == "|" else "|"
        return self.separator.join(level.replace(self.separator, stand_in) for level in keyword)

    def read(self, packet: Packet) -> list[Keyword]:
        """Return the keywords in this list of the packet."""
        entries = packet.items(self.name) or ()
        return [tuple(entry.split(self.separator)) if self.separator else (entry,) for entry in entries if entry]


SUBJECT = KeywordList("dc:subject", "rdf:Bag")
HIERARCHICAL_SUBJECT = KeywordList("lr:hierarchicalSubject", "rdf:Bag", "|")
TAGS_LIST = KeywordList("digiKam:TagsList", "rdf:Seq", "/")
LISTS = (SUBJECT, HIERARCHICAL_SUBJECT, TAGS_LIST)


def keyword(*levels: str) -> Keyword:
    """Return a keyword that survives being written and read again."""
    cleaned = (unicodedata.normalize("NFC", xml_safe(level)) for level in levels)
    return tuple(level for level in cleaned if level)


def read_keywords(packet: Packet) -> list[Keyword]:
    """Return the keywords of all three lists, with repeats."""
    return [found for keywords in LISTS for found in keywords.read(packet)]


def entries(keywords: Iterable[Keyword], target: KeywordList) -> list[str]:
    """Return the keywords as `target` spells them, each once.

    In a nested list, a flat keyword is left out when it only repeats a level of a nested one.
    """
    keywords = list(keywords)
    levels = {level for nested in keywords if len(nested) > 1 for level in nested} if target.separator else set()
    return list(dict.fromkeys(target.spell(each) for each in keywords if len(each) > 1 or each[0] not in levels))
