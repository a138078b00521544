"""What a photo's row puts into its sidecar."""

from odd_core.detection.types import Detection
from odd_core.formats.areas import relative_area
from odd_core.formats.xmp.keywords import keyword
from odd_core.formats.xmp.record import Claim, Hashes
from odd_core.formats.xmp.sidecar import Owner, PhotoTags
from odd_core.imaging.kinds import is_video
from odd_core.storage.results import Row
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import is_placed
from odd_core.storage.tagging import Tagging


def tags_for(tagging: Tagging, row: Row, corrected: CorrectedResults, owner: Owner) -> PhotoTags:
    """What belongs in the sidecar of a row of `corrected`."""
    size = row.width or 1, row.height or 1
    by_object: dict[str, list[Detection]] = {}
    for detection in sorted(row.detections, key=lambda detection: (-detection.score, detection.object)):
        by_object.setdefault(detection.object, []).append(detection)
    # A photo has one position: that of its surest object.
    placed = next((name for name in by_object if corrected.info(name).position), None)
    marks = corrected.corrections.in_force(row) if by_object else ()
    confirmed = {mark.object: mark.time.isoformat() for mark in marks if mark.shows}
    claims = []
    for name, copies in by_object.items():
        info = corrected.info(name)
        tags = keyword(info.name) or ("unnamed",), *(keyword(*tag.split("|")) for tag in info.tags)
        keywords = tuple(keyword(tagging.parent) + tag for tag in tags if tag)
        boxed = filter(is_placed, copies) if tagging.regions and not is_video(row.photo) else ()
        areas = tuple(relative_area(copy.box, size) for copy in boxed if not (copy.page or copy.times))
        key = corrected.corrections.identities.key(name, row.model)
        claims.append(
            Claim(key, keywords, info.position if name == placed else None, areas, confirmed.get(name), owner.id)
        )
    return PhotoTags(row.photo, Hashes(row.content_hash or "", row.picture_hash), size, claims, owner)
