from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from odd_core.detection.types import ObjectInfo
from odd_core.formats.xmp.packet import Packet
from odd_core.io import files
from odd_core.storage.listing import Selection
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.results.corrections import Mark, record_mark
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.sidecars import reconcile, unsettled, untag
from tests import pictures
from tests.handmade import GONE, OBJECTS, exiftool, found, store

PHOTO = pictures.encode(pictures.background(0, 40, 30))
TOWER = (ObjectInfo("tower", "Tour Eiffel", ("Places|France|Paris", "iron"), (48.85837, -2.294481)),)
USERS_SIDECAR = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<!-- by hand -->
<rdf:Description rdf:about="uuid:1" xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:darktable="http://darktable.sf.net/" xmp:Rating="4" darktable:history_end="3">
<d:subject><rdf:Bag><rdf:li>beer</rdf:li><rdf:li>Zoë</rdf:li></rdf:Bag></d:subject>
<d:title><rdf:Alt><rdf:li xml:lang="x-default">Fish &amp; chips</rdf:li></rdf:Alt></d:title>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""


class Album:
    """A folder with a.jpg, and its results."""

    def __init__(self, base):
        self.folder, self.results = base / "photos", str(base / "results")
        self.photo, self.sidecar = self.folder / "a.jpg", self.folder / "a.jpg.xmp"
        self.folder.mkdir()
        self.photo.write_bytes(PHOTO)

    def tag(self, *detections, photos=None, dry_run=False, stored=(), **options):
        store(self.results, self.folder, photos or {"a.jpg": detections}, **dict(stored))
        return sync(str(self.folder), self.results, Tagging(**options), dry_run)

    def items(self, name="digiKam:TagsList"):
        return Packet(self.sidecar.read_bytes()).items(name)

    def edit(self, change):
        packet = Packet(self.sidecar.read_bytes())
        change(packet)
        self.sidecar.write_bytes(packet.to_bytes())


def sync(folder, results, tagging, dry_run=False):
    pending = list(unsettled(CorrectedResults.open(results), Selection([folder]).resolve(results), tagging))
    return [change for path, photo_tags in pending if (change := reconcile(path, photo_tags, dry_run))]


def xmp_tags(path):
    return {name: value for name, value in exiftool(path, "-XMP:all").items() if name != "SourceFile"}


@pytest.fixture
def album(tmp_path):
    return Album(tmp_path)


def test_a_find_is_in_all_three_lists_and_the_photo_is_untouched(album):
    album.tag(found("soda"), found("soda", 0.7), found("beer", 0.3))
    tags = exiftool(album.sidecar, "-XMP:all", "-validate", "-warning")
    assert (tags["Subject"], tags["HierarchicalSubject"]) == (["Café Soda"], ["odd|Café Soda"])
    assert tags["TagsList"] == ["odd/Café Soda"]
    assert tags["Validate"] == "0 0 0"
    assert not {"RegionInfo", "GPSLatitude"} & set(tags)
    assert album.photo.read_bytes() == PHOTO


def test_no_find_and_a_dry_run_make_no_file(album):
    assert album.tag(found("beer", 0.3)) == []
    (change,) = album.tag(found("beer"), dry_run=True)
    assert (change.action, change.added) == ("created", ["odd/beer"])
    assert not album.sidecar.exists()


def test_an_unchanged_sidecar_is_not_rewritten_and_its_photo_not_opened(album):
    album.tag(found("beer"))
    exiftool(album.sidecar, "-Rating=5")
    before = files.stat(str(album.sidecar))
    store(album.results, album.folder, {"a.jpg": [found("beer", 0.8)]}, model="m2")
    album.photo.unlink()
    assert sync(str(album.folder), album.results, Tagging()) == []
    assert files.stat(str(album.sidecar)) == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_sidecar_keeps_everything_and_gets_it_back(album, encoding):
    album.sidecar.write_text(USERS_SIDECAR, encoding)
    album.tag(found("beer"), found("soda"))
    tags = xmp_tags(album.sidecar)
    assert tags["Subject"] == ["beer", "Zoë", "Café Soda"]
    assert tags["TagsList"] == ["beer", "Zoë", "odd/beer", "odd/Café Soda"]
    assert "by hand" in album.sidecar.read_text()

    album.tag()
    assert xmp_tags(album.sidecar) == {
        "About": "uuid:1",
        "Rating": 4,
        "History_end": 3,
        "Subject": ["beer", "Zoë"],
        "Title": "Fish & chips",
    }


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tiff"])
def test_embedded_keywords_are_carried_over(album, kind):
    photo = album.folder / f"b.{kind}"
    Image.open(album.photo).save(photo)
    exiftool(photo, "-XMP-dc:Subject=Anna", "-XMP-dc:Subject=sea", "-XMP-lr:HierarchicalSubject=People|Anna")
    album.tag(photos={photo.name: [found("beer")]})
    packet = Packet((album.folder / f"b.{kind}.xmp").read_bytes())
    assert packet.items("dc:subject") == ["Anna", "sea", "beer"]
    assert packet.items("digiKam:TagsList") == ["sea", "People/Anna", "odd/beer"]


def test_iptc_and_windows_keywords_are_carried_over_also_when_added_later(album):
    album.tag(found("beer"))
    exiftool(album.photo, "-IPTC:Keywords=Zürich", "-XPKeywords=één;two")
    album.tag(found("beer"))
    assert album.items() == ["Zürich", "één", "two", "odd/beer"]
    assert [change.action for change in untag([str(album.folder)])] == ["deleted"]
    assert not album.sidecar.exists()


def test_untag_keeps_what_the_user_added_to_odds_sidecar(album):
    album.tag(found("beer"))
    exiftool(album.sidecar, "-XMP-dc:Subject+=mine")
    assert [change.removed for change in untag([str(album.photo)])] == [["odd/beer"]]
    assert album.items("dc:subject") == ["mine"]
    assert b"odd" not in album.sidecar.read_bytes()
    assert list(untag([str(album.folder)])) == []


@pytest.mark.parametrize("removal", ["-XMP-dc:Subject-=beer", "-XMP-digiKam:TagsList-=odd/beer"])
def test_a_removed_tag_stays_removed_until_marked(album, removal):
    album.tag(found("beer"))
    exiftool(album.sidecar, removal)
    assert album.tag(found("beer")) == []
    album.tag(found("beer"), found("soda"))
    assert (album.items(), album.items("dc:subject")) == (["odd/Café Soda"], ["Café Soda"])

    album.tag()
    renamed = {"objects": [ObjectInfo("beer", "Lager"), OBJECTS[1]], "model": "m2"}
    album.tag(found("beer"), found("soda"), stored=renamed, parent="things")
    assert album.items() == ["things/Café Soda"]

    record_mark(album.results, Mark(str(album.photo), "beer", True))
    album.tag(found("beer"), stored=renamed)
    assert album.items() == ["odd/Lager"]
    album.edit(lambda packet: packet.discard("dc:subject", ["Lager"]))
    album.tag(found("beer"), found("soda"), stored=renamed)
    assert album.items() == ["odd/Café Soda"]


@pytest.mark.parametrize("text", ["", "<x:xmpmeta", "<html/>"])
def test_a_sidecar_that_cannot_be_parsed_is_left_and_reported(album, text):
    album.sidecar.write_text(text)
    (change,) = album.tag(found("beer"))
    assert (change.action, change.sidecar) == ("skipped", str(album.sidecar))
    assert change.cause.startswith("not ")
    assert album.sidecar.read_text() == text


def test_a_newer_record_is_left_alone(album):
    album.tag(found("beer"))
    album.sidecar.write_text(album.sidecar.read_text().replace('"version":1', '"version":2'))
    assert "newer odd" in album.tag(found("soda"))[0].cause
    assert album.items() == ["odd/beer"]


@pytest.mark.parametrize("outcome", ["input/output error", GONE])
def test_a_photo_that_is_unreadable_or_gone_keeps_its_tags(album, outcome):
    album.tag(found("beer"))
    assert album.tag(photos={"a.jpg": outcome}) == []


def test_two_models_do_not_take_back_each_others_tags(album):
    album.tag(found("beer"))
    first, album.results = album.results, album.results + "2"
    album.tag(found("tower"), stored={"objects": [ObjectInfo("tower", "tower")]})
    assert sync(str(album.folder), first, Tagging()) == []
    assert album.items() == ["odd/beer", "odd/tower"]


def test_name_tags_and_position_are_inherited_and_follow_edits(album):
    album.tag(found("tower"), stored={"objects": TOWER})
    tags = xmp_tags(album.sidecar)
    assert tags["TagsList"] == ["odd/Tour Eiffel", "odd/Places/France/Paris", "odd/iron"]
    assert (tags["GPSLatitude"], tags["GPSLongitude"]) == pytest.approx(TOWER[0].position, abs=1e-7)

    exiftool(album.sidecar, "-Rating=2")
    album.tag(found("tower"), stored={"objects": [replace(TOWER[0], tags=("steel",), position=None)]})
    assert album.items() == ["odd/Tour Eiffel", "odd/steel"]
    assert b"GPS" not in album.sidecar.read_bytes()


@pytest.mark.parametrize("where", ["EXIF", "XMP"])
def test_a_photos_own_position_is_never_replaced(album, where):
    exiftool(album.photo, f"-{where}:GPSLatitude=10", f"-{where}:GPSLongitude=20")
    album.tag(found("tower"), stored={"objects": TOWER})
    assert b"GPS" not in album.sidecar.read_bytes()


@pytest.mark.parametrize(("value", "expected"), [("10", 10), ("", None)])
def test_a_position_that_the_user_changed_or_removed_stays_so(album, value, expected):
    album.tag(found("tower"), stored={"objects": TOWER})
    exiftool(album.sidecar, f"-XMP:GPSLatitude={value}", f"-XMP:GPSLongitude={value}")
    for tags in (("a",), ("b",)):
        assert album.tag(found("tower"), stored={"objects": [replace(TOWER[0], tags=tags)]})
    assert xmp_tags(album.sidecar).get("GPSLatitude") == expected


def test_regions_are_measured_before_rotation_and_keep_the_photos_faces(album):
    face = "{AppliedToDimensions={W=300,H=400,Unit=pixel},RegionList=[{Name=Anna,Type=Face,Area={X=0.5,Y=0.5}}]}"
    exiftool(album.photo, f"-RegionInfo={face}")
    album.tag(found("beer", box=(0, 30, 80, 60)), regions=True, stored={"orientation": 6})
    info = xmp_tags(album.sidecar)["RegionInfo"]
    assert info["AppliedToDimensions"] == {"W": 300, "H": 400, "Unit": "pixel"}
    assert [region["Name"] for region in info["RegionList"]] == ["Anna", "beer"]
    assert info["RegionList"][1]["Area"] == {"X": 0.2, "Y": 0.9, "W": 0.2, "H": 0.2, "Unit": "normalized"}

    exiftool(album.sidecar, "-RegionInfo={RegionList=[{Name=Ben,Type=Face}]}")
    album.tag(found("soda"), regions=True)
    exiftool(album.sidecar, "-Rating=1")
    album.tag(found("soda"))
    assert [region["Name"] for region in xmp_tags(album.sidecar)["RegionInfo"]["RegionList"]] == ["Ben"]


def test_a_short_name_belongs_to_one_photo(album):
    Image.open(album.photo).save(album.folder / "a.png")
    album.tag(photos={"a.jpg": [found("beer")], "a.png": []}, short_names=True)
    (change,) = album.tag(photos={"a.png": [found("soda")]}, short_names=True)
    assert change.cause == "it belongs to a.jpg"
    assert Packet((album.folder / "a.xmp").read_bytes()).items("dc:subject") == ["beer"]


def test_a_sidecar_with_a_short_name_is_neither_changed_nor_hidden(album):
    (album.folder / "a.xmp").write_text(USERS_SIDECAR, "utf-8")
    album.tag(found("soda"))
    assert album.items() == ["beer", "Zoë", "odd/Café Soda"]
    assert (album.folder / "a.xmp").read_text("utf-8") == USERS_SIDECAR


def test_a_sidecar_in_upper_case_is_used(album):
    album.sidecar = album.folder / "a.jpg.XMP"
    album.sidecar.write_text(USERS_SIDECAR)
    album.tag(found("soda"))
    assert "odd/Café Soda" in album.items()
    assert len(list(album.folder.iterdir())) == 2


def test_only_the_selected_photos_are_tagged(album):
    (album.folder / "other").mkdir()
    store(album.results, album.folder, {"a.jpg": [found("beer")]})
    assert sync(str(album.folder / "other"), album.results, Tagging()) == []


def test_buckets_get_sidecars_only_on_request(bucket, tmp_path):
    folder, results = f"{bucket}/photos", str(tmp_path)
    for name in ("a.jpg", "b.jpg"):
        files.write(f"{folder}/{name}", PHOTO)
    store(results, folder, {"a.jpg": [found("beer")], "b.jpg": []})
    assert sync(folder, results, Tagging()) == []
    assert [change.sidecar for change in sync(folder, results, Tagging(in_buckets=True))] == [f"{folder}/a.jpg.xmp"]
    store(results, folder, {"a.jpg": []})
    assert [change.action for change in sync(folder, results, Tagging(in_buckets=True))] == ["deleted"]
    assert not files.exists(f"{folder}/a.jpg.xmp")


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(st.sampled_from('aé /|<&"\n\x01\u0301'), min_size=1), min_size=1, max_size=3))
def test_any_names_can_be_written_changed_and_taken_back(tmp_path_factory, names):
    album = Album(tmp_path_factory.mktemp("album"))
    stored = {"objects": [*OBJECTS, ObjectInfo("x", names[0], tuple(names[1:]))]}
    album.tag(found("x"), stored=stored, regions=True)
    assert album.tag(found("x"), stored=stored, regions=True) == []
    (change,) = album.tag(found("x"), found("beer"), stored=stored, regions=True)
    assert (change.added, change.removed) == (["odd/beer"], [])
    album.tag(stored=stored)
    assert not album.sidecar.exists()
