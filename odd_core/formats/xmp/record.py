"""odd's note in a sidecar: what it wrote there, so that it can take back that and nothing else."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from odd_core.formats.areas import Area
from odd_core.formats.xmp.keywords import Keyword
from odd_core.formats.xmp.packet import BrokenXmpError, Packet
from odd_core.formats.xmp.position import Position

VERSION = 2
PROPERTY = "odd:Record"


@dataclass(frozen=True)
class Claim:
    """What a photo gets for showing one object."""

    object: str
    """Its key, which outlasts a renaming."""
    keywords: tuple[Keyword, ...]
    """The object's name, then its further tags."""
    position: Position | None = None
    areas: tuple[Area, ...] = ()
    marked: str | None = None
    """When the user said that the photo shows it. A new mark brings back what they had removed."""
    owner: str = ""
    """The RESULTS that it comes from. Version 1 does not say."""


@dataclass(frozen=True)
class Removal:
    """A keyword of an object's that the user took out, or with no keyword, its position."""

    object: str
    keyword: Keyword | None
    is_name: bool = False
    marked: str | None = None
    owner: str = ""


class Hashes(NamedTuple):
    """Those of a row: of the file, and of its coded pixels if known."""

    content: str
    picture: str | None = None


@dataclass
class SidecarRecord:
    """What odd did to one sidecar."""

    photo: str = ""
    """The photo's file name."""
    hashes: dict[str, Hashes] = field(default_factory=dict)
    """For each owner, the picture that its claims and removals are about."""
    created: bool = False
    """Whether odd made the file."""
    claims: list[Claim] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    added: dict[str, list[str]] = field(default_factory=dict)
    """For each keyword list, the entries that are odd's own."""
    carried: dict[str, list[str]] = field(default_factory=dict)
    """For each keyword list that odd began, the user's keywords that it copied there."""
    carried_regions: list[str] | None = None
    """If odd began the list of regions, the values of the photo's that it copied there."""
    position: Position | None = None

    @classmethod
    def read(cls, packet: Packet) -> "SidecarRecord | None":
        """Return the packet's record, if it has one."""
        text = packet.text(PROPERTY)
        if text is None:
            return None
        try:
            fields = json.loads(text)
            if (version := fields.pop("version")) > VERSION:
                raise BrokenXmpError(f"written by a newer odd (format {version}; this one reads {VERSION})")
            hashes = {"": [fields.pop("content_hash")]} if version == 1 else fields["hashes"]
            fields["hashes"] = {owner: Hashes(*each) for owner, each in hashes.items()}
            claims = [Claim(*_tuples(claim)) for claim in fields.pop("claims")]
            removals = [Removal(*_tuples(removal)) for removal in fields.pop("removals")]
            if not {each.owner for each in claims} | {each.owner for each in removals} <= set(hashes):
                raise ValueError
            return cls(claims=claims, removals=removals, position=_tuples(fields.pop("position")), **fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise BrokenXmpError(f"its {PROPERTY} is damaged") from error

    def write(self, packet: Packet) -> None:
        """Put the record into the packet."""
        fields = {"version": VERSION, **vars(self)}
        packet.set_text(
            PROPERTY, json.dumps(fields, separators=(",", ":"), default=lambda part: [*vars(part).values()])
        )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
