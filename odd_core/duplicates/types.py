"""Groups of duplicates, as users get them."""

from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, Self


class Kind(StrEnum):
    COPY = "copy"
    """One picture or recording, perhaps edited."""
    SAME_SCENE = "same-scene"
    """Another shot of the same thing."""


@dataclass(frozen=True)
class Overlap:
    """The start and end, in seconds, of the footage that two clips share: in this one, and in the one to keep."""

    times: tuple[float, float]
    kept_times: tuple[float, float]


@dataclass(frozen=True)
class Member:
    """A photo or a clip in a group."""

    photo: str
    width: int
    height: int
    size: int
    """Bytes."""
    differences: tuple[str, ...] = ()
    """How a copy differs from the one to keep, such as ("mirrored", "resized")."""
    overlap: Overlap | None = None
    spare: bool = False
    """Whether it is a confirmed copy that shows nothing which the one to keep lacks."""
    thumbnail: bytes = field(default=b"", repr=False, compare=False)
    """The index's small WebP picture."""
    moment: float | None = field(default=None, repr=False, compare=False)
    """Where in a clip that picture is from."""

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in ("thumbnail", "moment")}


@dataclass(frozen=True)
class Group:
    """Files that show the same. The first member is the copy to keep, or the best shot."""

    kind: Kind
    members: tuple[Member, ...]
    reason: str = ""
    """Why the first, in a few words."""

    @property
    def photos(self) -> list[str]:
        return [member.photo for member in self.members]

    @property
    def keep(self) -> str:
        return self.members[0].photo

    @property
    def spare(self) -> list[str]:
        """The files that can go without the loss of anything that they show."""
        return [member.photo for member in self.members if member.spare]

    @property
    def spare_bytes(self) -> int:
        return sum(member.size for member in self.members if member.spare)

    def advice(self, member: Member) -> str:
        """`spare`, `check` for a copy that may show something of its own, or `keep`, as for every shot of a scene."""
        if self.kind == Kind.SAME_SCENE or member.photo == self.keep:
            return "keep"
        return "spare" if member.spare else "check"

    def to_json(self) -> dict[str, Any]:
        return {
            "photos": self.photos,
            "kind": self.kind,
            "keep": self.keep,
            "reason": self.reason,
            "members": [member.to_json() for member in self.members],
        }

    @classmethod
    def from_json(cls, group: dict[str, Any]) -> Self:
        def member(fields: dict[str, Any]) -> Member:
            shared = fields["overlap"]
            overlap = shared and Overlap(tuple(shared["times"]), tuple(shared["kept_times"]))
            return replace(Member(**fields), differences=tuple(fields["differences"]), overlap=overlap)

        return cls(Kind(group["kind"]), tuple(map(member, group["members"])), group.get("reason", ""))
