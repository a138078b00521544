"""Brings one sidecar in line with what was found in its photo.

An update takes back everything that odd wrote, and then writes what it claims now, less what the user has removed.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from odd_core.formats.areas import Area
from odd_core.formats.xmp import position, regions
from odd_core.formats.xmp.embedded import Embedded
from odd_core.formats.xmp.keywords import LISTS, Keyword, entries, read_keywords
from odd_core.formats.xmp.packet import Packet
from odd_core.formats.xmp.record import PROPERTY, Claim, Removal, SidecarRecord


@dataclass(frozen=True)
class PhotoTags:
    """What a photo was found to show."""

    photo: str
    content_hash: str
    size: tuple[int, int]
    orientation: int
    claims: list[Claim]
    looked_for: Container[str]
    """Claims for other objects come from another model's results, and stay."""


class Sidecar:
    """A sidecar's content; None stands for a file that does not exist. Raises `BrokenXmpError`."""

    def __init__(self, data: bytes | None) -> None:
        self.packet = Packet() if data is None else Packet(data)
        self.record = SidecarRecord.read(self.packet) or SidecarRecord(created=data is None)

    def agrees_with(self, photo_tags: PhotoTags) -> bool:
        """Whether there is nothing to update."""
        same_photo = not photo_tags.claims or photo_tags.content_hash == self.record.content_hash
        return same_photo and self._claims_after(photo_tags) == self.record.claims

    def update(self, photo_tags: PhotoTags, embedded: Embedded) -> None:
        """Replace odd's part of the sidecar."""
        claims = self._claims_after(photo_tags)
        removals = [*self.record.removals, *self._new_removals()]
        marks = {claim.object: claim.marked for claim in claims if claim.marked}
        self.clear()
        self.record.photo, self.record.content_hash = photo_tags.photo.rpartition("/")[2], photo_tags.content_hash
        self.record.claims = claims
        self.record.removals = [each for each in removals if marks.get(each.object, each.marked) == each.marked]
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

    def _claims_after(self, photo_tags: PhotoTags) -> list[Claim]:
        claimed = {claim.object for claim in photo_tags.claims}
        others = [c for c in self.record.claims if c.object not in photo_tags.looked_for and c.object not in claimed]
        return sorted([*others, *photo_tags.claims], key=lambda claim: claim.object)

    def _keywords(self) -> Iterator[tuple[Claim, Keyword]]:
        """Yield the claimed keywords that the user is not known to have removed."""
        # An object's name stays removed when its display name changes, and any keyword when the parent tag does.
        nameless = {removal.object for removal in self.record.removals if removal.is_name}
        unwanted = {removal.keyword[1:] for removal in self.record.removals if removal.keyword}
        for claim in self.record.claims:
            for keyword in claim.keywords[claim.object in nameless :]:
                if keyword[1:] not in unwanted:
                    yield claim, keyword

    def _areas(self) -> Iterator[tuple[str, Area]]:
        for claim, keyword in self._keywords():
            if keyword == claim.keywords[0]:
                yield from ((keyword[-1], area) for area in claim.areas)

    def _is_listed(self, keyword: Keyword) -> bool:
        # Some programs edit one list only, so a keyword that is missing from any was removed.
        return all(keywords.spell(keyword) in (self.packet.items(keywords.name) or ()) for keywords in LISTS)

    def _new_removals(self) -> Iterable[Removal]:
        for claim, keyword in self._keywords():
            if not self._is_listed(keyword):
                yield Removal(claim.object, keyword, keyword == claim.keywords[0], claim.marked)
        if self.record.position and not position.has_position(self.packet):
            placed = (claim for claim in self.record.claims if claim.position == self.record.position)
            yield from (Removal(claim.object, None, marked=claim.marked) for claim in placed)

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
            carried = regions.add_regions(self.packet, areas, photo_tags.size, photo_tags.orientation, embedded.packet)
            self.record.carried_regions = carried
