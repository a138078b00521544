"""Brings one sidecar in line with what was found in its photo.

An update takes back everything that odd wrote, and then writes what it claims now, less what the user has removed.
"""

import hashlib
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from odd_core.formats.areas import Area
from odd_core.formats.xmp import position, regions
from odd_core.formats.xmp.embedded import Embedded
from odd_core.formats.xmp.keywords import LISTS, Keyword, entries, read_keywords
from odd_core.formats.xmp.packet import Packet
from odd_core.formats.xmp.record import PROPERTY, Claim, Hashes, Removal, SidecarRecord

STALE = "stale"
"""A summary that equals no photo's, and so forces an update."""


@dataclass(frozen=True)
class Owner:
    """One RESULTS. Several can tag the same photo, and each changes only its own part of the sidecar."""

    id: str
    looked_for: Container[str]
    """A record of version 1 names no owners, so there the object decides."""

    def owns(self, part: Claim | Removal) -> bool:
        return part.owner == self.id if part.owner else part.object in self.looked_for


@dataclass(frozen=True)
class PhotoTags:
    """What a photo was found to show."""

    photo: str
    hashes: Hashes
    size: tuple[int, int]
    claims: list[Claim]
    owner: Owner

    @property
    def name(self) -> str:
        return self.photo.rpartition("/")[2]

    def summary(self) -> str:
        """What `Sidecar.summary` gives if there is nothing to update."""
        return _summary(self.name, self.hashes, self.claims)


class Sidecar:
    """A sidecar's content; None stands for a file that does not exist. Raises `BrokenXmpError`."""

    def __init__(self, data: bytes | None) -> None:
        self.packet = Packet() if data is None else Packet(data)
        self.record = SidecarRecord.read(self.packet) or SidecarRecord(created=data is None)

    def summary(self, owner: Owner) -> str:
        """A hash of an owner's claims, which is empty if it has none."""
        if self.removed_names(owner):
            return STALE
        claims = list(filter(owner.owns, self.record.claims))
        return _summary(self.record.photo, self.record.hashes.get(owner.id), claims)

    def removed_names(self, owner: Owner) -> list[Removal]:
        """The owner's objects whose own tag the user has taken out."""
        return [removal for removal in self._removals() if removal.is_name and owner.owns(removal)]

    def is_shared(self, owner: Owner) -> bool:
        """Whether another RESULTS has tags in it."""
        return not all(map(owner.owns, self.record.claims))

    def update(self, photo_tags: PhotoTags, embedded: Embedded, forget: bool = False) -> None:
        """Replace one owner's part of the sidecar. Its `removed_names` are dropped: they must be marks by now.

        Args:
            forget: Also drop the further tags and positions that the user removed, as for a different picture.
        """
        owner, hashes = photo_tags.owner, self.record.hashes | {photo_tags.owner.id: photo_tags.hashes}
        before = self.record.hashes.get(owner.id, photo_tags.hashes).picture
        forget = forget or before not in (None, photo_tags.hashes.picture)
        marks = {claim.object: claim.marked for claim in photo_tags.claims if claim.marked}
        removals = [removal for removal in self._removals() if not owner.owns(removal)]
        for removal in filter(owner.owns, self._removals()):
            if not (forget or removal.is_name) and marks.get(removal.object, removal.marked) == removal.marked:
                removals.append(replace(removal, owner=owner.id))
        claims = [*(claim for claim in self.record.claims if not owner.owns(claim)), *photo_tags.claims]
        owners = sorted({claim.owner for claim in claims} | {removal.owner for removal in removals})
        self.clear()
        self.record.photo, self.record.hashes = photo_tags.name, {each: hashes[each] for each in owners}
        self.record.claims, self.record.removals = sorted(claims, key=_order), removals
        self._add_keywords(embedded)
        self._add_position(embedded)
        self._add_regions(photo_tags, embedded)
        if self.record.claims or self.record.removals:
            self.record.write(self.packet)

    def clear(self) -> None:
        """Take back everything that odd wrote."""
        packet, record = self.packet, self.record
        for keywords in LISTS:
            packet.discard(keywords.name, record.added.get(keywords.name, ()))
            if (carried := record.carried.get(keywords.name)) is None:
                continue
            if set(packet.items(keywords.name) or ()) == set(carried):
                packet.remove(keywords.name)
            else:  # the user has edited the list, so it is theirs now, even if they emptied it
                packet.extend(keywords.name, (), keywords.kind)
        if record.position and position.is_at(packet, record.position):
            position.remove_position(packet)
        if any(claim.areas for claim in record.claims):
            regions.remove_regions(packet, record.carried_regions)
        packet.remove(PROPERTY)
        self.record = SidecarRecord(created=record.created)

    def own_parts(self) -> set[str]:
        """Name, for people, what odd has in the sidecar."""
        parts = {"/".join(keyword) for _, keyword in self._keywords() if self._is_listed(keyword)}
        if self.record.position:
            parts.add(f"GPS position {self.record.position[0]:.5f}, {self.record.position[1]:.5f}")
        if any(self._areas()):
            parts.add("regions")
        return parts

    def to_bytes(self) -> bytes | None:
        """Return the file's content, or None if odd made the file and nothing is left in it."""
        return None if self.record.created and self.packet.is_empty() else self.packet.to_bytes()

    def _keywords(self) -> Iterator[tuple[Claim, Keyword]]:
        """Yield the claimed keywords that the user is not known to have removed."""
        nameless = {(removal.owner, removal.object) for removal in self.record.removals if removal.is_name}
        # A further tag stays removed when the parent tag changes.
        unwanted = {each.keyword[1:] for each in self.record.removals if each.keyword and not each.is_name}
        for claim in self.record.claims:
            if (claim.owner, claim.object) not in nameless:
                yield claim, claim.keywords[0]
            yield from ((claim, keyword) for keyword in claim.keywords[1:] if keyword[1:] not in unwanted)

    def _areas(self) -> Iterator[tuple[str, Area]]:
        for claim, keyword in self._keywords():
            if keyword == claim.keywords[0]:
                yield from ((keyword[-1], area) for area in claim.areas)

    def _is_listed(self, keyword: Keyword) -> bool:
        # Some programs edit one list only, so a keyword that is missing from any was removed.
        return all(keywords.spell(keyword) in (self.packet.items(keywords.name) or ()) for keywords in LISTS)

    def _removals(self) -> Iterable[Removal]:
        """Those on record, and those made since."""
        yield from self.record.removals
        for claim, keyword in self._keywords():
            if not self._is_listed(keyword):
                yield Removal(claim.object, keyword, keyword == claim.keywords[0], claim.marked, claim.owner)
        if self.record.position and not position.has_position(self.packet):
            placed = (claim for claim in self.record.claims if claim.position == self.record.position)
            yield from (Removal(claim.object, None, marked=claim.marked, owner=claim.owner) for claim in placed)

    def _add_keywords(self, embedded: Embedded) -> None:
        wanted = [keyword for _, keyword in self._keywords()]
        if not wanted:
            return
        # Programs read the first list that they find, so a new one must not hide keywords that lie elsewhere.
        users = [*read_keywords(self.packet), *embedded.keywords]
        for keywords in LISTS:
            present = self.packet.items(keywords.name)
            if present is None:
                present = self.record.carried[keywords.name] = entries(users, keywords)
                self.packet.extend(keywords.name, present, keywords.kind)
            added = self.record.added[keywords.name] = [e for e in entries(wanted, keywords) if e not in present]
            self.packet.extend(keywords.name, added, keywords.kind)

    def _add_position(self, embedded: Embedded) -> None:
        if embedded.may_have_position or position.has_position(self.packet):
            return
        placeless = {removal.object for removal in self.record.removals if removal.keyword is None}
        for claim in self.record.claims:
            if claim.position and claim.object not in placeless:
                position.set_position(self.packet, claim.position)
                self.record.position = claim.position
                return

    def _add_regions(self, photo_tags: PhotoTags, embedded: Embedded) -> None:
        if areas := list(self._areas()):
            carried = regions.add_regions(self.packet, areas, photo_tags.size, embedded.orientation, embedded.packet)
            self.record.carried_regions = carried


def _order(claim: Claim) -> tuple[str, str]:
    return claim.object, claim.owner


def _summary(photo: str, hashes: Hashes | None, claims: Sequence[Claim]) -> str:
    if not claims:
        return ""
    return hashlib.sha256(ascii((photo, hashes, sorted(claims, key=_order))).encode()).hexdigest()[:16]
