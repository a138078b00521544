"""The page of `odd duplicates`, and the wording that it shares with the terminal."""

from collections.abc import Sequence

from odd_core.duplicates.types import Group, Kind, Member
from odd_core.io import files
from odd_core.io.parallel import parallel_map
from odd_core.pages.previews import PREVIEWS_AT_ONCE, address, clock, preview
from odd_core.pages.rendering import data_uri, render

PICTURES = 5000  # Of each kind. Further files are listed without one.
SHARP_PICTURES = 150  # Of each kind, made from the photos themselves. Further ones are the index's small thumbnails.
PICTURE_SIDE = 360


def duplicates_page(groups: Sequence[Group]) -> str:
    """A page that needs no other file."""
    by_kind = {kind: [group for group in groups if group.kind == kind] for kind in Kind}
    pictures: dict[str, str] = {}
    for listed in reversed(by_kind.values()):
        shown = [member for group in listed for member in group.members][:PICTURES]
        pictures |= {member.photo: data_uri(member.thumbnail, "image/webp") for member in shown}
        sharp = zip(shown, parallel_map(_sharp_picture, shown[:SHARP_PICTURES], PREVIEWS_AT_ONCE), strict=False)
        pictures |= {member.photo: data_uri(picture) for member, picture in sharp if picture}
    return render(
        "duplicates.html",
        copies=by_kind[Kind.COPY],
        scenes=by_kind[Kind.SAME_SCENE],
        pictures=pictures,
        file_size=file_size,
        remark=remark,
        printable=files.printable,
        address=address,
    )


def remark(group: Group, member: Member) -> str:
    """Why a member is the one to keep, or how it relates to that one."""
    if member.photo == group.keep:
        return group.reason if group.kind == Kind.COPY else f"best: {group.reason}"
    parts = [", ".join(member.differences)]
    if member.overlap:
        own, other = ("-".join(map(clock, span)) for span in (member.overlap.times, member.overlap.kept_times))
        parts.append(f"its {own} is {other} of the one to keep")
    return "; ".join(filter(None, parts))


def file_size(size: int) -> str:
    for unit, least in ("GB", 1e9), ("MB", 1e6):
        if size >= least:
            return f"{size / least:,.1f} {unit}"
    return f"{-(-size // 1000)} KB"


def _sharp_picture(member: Member) -> bytes | None:
    return preview(member.photo, member.size, PICTURE_SIDE, member.moment)
