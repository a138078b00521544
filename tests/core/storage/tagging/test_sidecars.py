import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from odd_core.detection.types import ObjectInfo
from odd_core.formats.xmp.keywords import LISTS
from odd_core.formats.xmp.packet import Packet
from odd_core.imaging.decode import decode
from odd_core.io import files
from odd_core.storage.listing import Selection
from odd_core.storage.results import Results
from odd_core.storage.results.corrected import CorrectedResults
from odd_core.storage.tagging import Tagging
from odd_core.storage.tagging.reconciliation import Reconciliation
from odd_core.storage.tagging.retagging import retag
from odd_core.storage.tagging.untagging import untag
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
    work = Reconciliation.begin(Selection([folder]), results, tagging, dry_run)
    written = [task.perform(dry_run) for task in work.tasks()]
    if not dry_run:
        work.end(written)
    return [*(each.change for each in written if each.change), *work.observations]


def shown(results):
    return [find.object for row in CorrectedResults.open(results).rows() for find in row.detections]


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
def test_a_removed_tag_becomes_a_mark(album, removal):
    album.tag(found("beer"), found("soda"))
    exiftool(album.sidecar, removal)
    assert album.tag(found("beer"), found("soda"), dry_run=True)[-1].action == "marked"
    assert shown(album.results) == ["beer", "soda"]
    assert [change.action for change in album.tag(found("beer"), found("soda"))] == ["updated", "marked"]
    assert (album.items(), album.items("dc:subject")) == (["odd/Café Soda"], ["Café Soda"])
    assert shown(album.results) == ["soda"]

    album.sidecar.unlink()
    album.tag(found("beer"), found("soda"))
    assert album.items() == ["odd/Café Soda"]

    before = CorrectedResults.open(album.results)
    retag(before, before.undo([mark.id for mark in before.marks()]))
    assert album.items() == ["odd/beer", "odd/Café Soda"]
    exiftool(album.sidecar, removal)
    album.tag(found("beer"), found("soda"))
    assert shown(album.results) == ["soda"]


def test_of_a_removal_and_a_confirmation_the_later_counts(album):
    album.tag(found("beer"))
    album.edit(lambda packet: packet.discard("dc:subject", ["beer"]))
    corrected = CorrectedResults.open(album.results)
    corrected.add([corrected.new_mark(next(corrected.results.rows()), "beer", True)])
    album.tag(found("beer"))
    assert album.items("dc:subject") == shown(album.results) == ["beer"]
    album.edit(lambda packet: packet.discard("dc:subject", ["beer"]))
    album.tag(found("beer"))
    assert shown(album.results) == []


def test_a_tag_removed_during_a_pass_is_not_written_back(album):
    album.tag(found("beer"))
    store(album.results, album.folder, {"a.jpg": [found("beer"), found("soda")]})
    work = Reconciliation.begin(Selection([str(album.folder)]), album.results, Tagging())
    (task,) = work.tasks()
    album.edit(lambda packet: packet.discard("dc:subject", ["beer"]))
    work.end([task.perform(dry_run=False)])
    assert album.items("dc:subject") == []
    sync(str(album.folder), album.results, Tagging())
    assert shown(album.results) == ["soda"]


def test_a_removed_further_tag_stays_removed_for_that_picture_only(album):
    album.tag(found("tower"), stored={"objects": TOWER})
    album.edit(lambda packet: packet.discard("dc:subject", ["iron"]))
    album.tag(found("tower"), stored={"objects": TOWER}, parent="things")
    assert (album.items("dc:subject"), shown(album.results)) == (["Tour Eiffel", "Paris"], ["tower"])
    album.photo.write_bytes(pictures.encode(pictures.background(1, 40, 30)))
    album.tag(found("tower"), stored={"objects": TOWER})
    assert "iron" in album.items("dc:subject")


def test_a_sidecar_left_behind_is_reported_and_its_removal_follows_the_picture(album):
    album.tag(found("beer"), found("soda"))
    album.edit(lambda packet: packet.discard("dc:subject", ["beer"]))
    left, moved = album.sidecar.read_bytes(), album.photo.rename(album.folder / "b.jpg")
    changes = album.tag(photos={"a.jpg": GONE, "b.jpg": [found("beer"), found("soda")]})
    assert (changes[-1].sidecar, changes[-1].cause) == (str(album.sidecar), f"its photo is now {moved}")
    assert album.sidecar.read_bytes() == left
    assert Packet((album.folder / "b.jpg.xmp").read_bytes()).items("dc:subject") == ["Café Soda"]
    sync(str(album.folder), album.results, Tagging())
    assert len(CorrectedResults.open(album.results).marks()) == 1


def test_a_record_of_version_1_is_taken_over_with_its_removals(album):
    packet, added = Packet(), {keywords.name: [keywords.spell(("odd", "old"))] for keywords in LISTS}
    for keywords in LISTS:
        packet.extend(keywords.name, added[keywords.name], keywords.kind)
    record = {"version": 1, "photo": "a.jpg", "content_hash": "0" * 64, "created": True, "added": added}
    record["claims"] = [[name, [["odd", name]], None, [], None] for name in ("beer", "old")]
    record["removals"] = [["beer", ["odd", "beer"], True, None]]
    packet.set_text("odd:Record", json.dumps(record | {"carried": {}, "carried_regions": None, "position": None}))
    album.sidecar.write_bytes(packet.to_bytes())
    album.tag(found("beer"), found("soda"))
    assert (album.items(), shown(album.results)) == (["odd/old", "odd/Café Soda"], ["soda"])


@pytest.mark.parametrize("text", ["", "<x:xmpmeta", "<html/>"])
def test_a_sidecar_that_cannot_be_parsed_is_left_and_reported(album, text):
    album.sidecar.write_text(text)
    (change,) = album.tag(found("beer"))
    assert (change.action, change.sidecar) == ("skipped", str(album.sidecar))
    assert change.cause.startswith("not ")
    assert album.sidecar.read_text() == text


def test_a_newer_record_is_left_alone(album):
    album.tag(found("beer"))
    album.sidecar.write_text(album.sidecar.read_text().replace('"version":2', '"version":3'))
    assert "newer odd" in album.tag(found("soda"))[0].cause
    assert album.items() == ["odd/beer"]


@pytest.mark.parametrize("outcome", ["input/output error", GONE])
def test_a_photo_that_is_unreadable_or_gone_keeps_its_tags(album, outcome):
    album.tag(found("beer"))
    assert album.tag(photos={"a.jpg": outcome}) == []


def test_each_results_takes_back_only_its_own_tags(album):
    album.tag(found("beer"), found("soda"))
    first, album.results = album.results, album.results + "2"
    album.tag(found("tower"), found("soda"), stored={"objects": [*OBJECTS, ObjectInfo("tower", "tower")]})
    assert sync(str(album.folder), first, Tagging()) == []
    assert album.items() == ["odd/beer", "odd/Café Soda", "odd/tower"]
    moved = str(Path(first).rename(f"{first}-moved"))
    assert [change.removed for change in untag([moved])] == [["odd/beer"]]
    assert album.items() == ["odd/Café Soda", "odd/tower"]
    assert [change.action for change in untag([album.results])] == ["deleted"]


def test_a_shared_tag_that_is_removed_reaches_both_results(album):
    album.tag(found("beer"))
    first, album.results = album.results, album.results + "2"
    album.tag(found("beer"))
    album.edit(lambda packet: packet.discard("dc:subject", ["beer"]))
    for results in (first, album.results):
        sync(str(album.folder), results, Tagging())
        assert shown(results) == []
        assert not (album.sidecar.exists() and album.items())


def test_results_made_anew_take_over_the_tags(album):
    album.tag(found("beer"))
    shutil.rmtree(album.results)
    album.tag(found("soda"))
    assert album.items() == ["odd/Café Soda"]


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
    exiftool(album.photo, f"-RegionInfo={face}", "-Orientation#=6")
    album.tag(found("beer", box=(0, 30, 80, 60)), regions=True)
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


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "HEIF"])
def test_regions_of_a_turned_photo_are_the_same_in_any_format(album, kind):
    if kind == "HEIF":
        pytest.importorskip("pillow_heif").register_heif_opener()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    album.photo.write_bytes(pictures.encode(pictures.background(0, 64, 48), kind, exif=exif.tobytes()))
    picture = decode(album.photo.read_bytes(), 100)
    assert (picture.width, picture.height, picture.orientation) == (48, 64, 6)
    album.tag(found("beer", box=(0, 0, 12, 32)), regions=True, stored={"width": 48, "height": 64})
    info = xmp_tags(album.sidecar)["RegionInfo"]
    assert info["AppliedToDimensions"] == {"W": 64, "H": 48, "Unit": "pixel"}
    assert info["RegionList"][0]["Area"] == {"X": 0.25, "Y": 0.875, "W": 0.5, "H": 0.25, "Unit": "normalized"}


@pytest.mark.parametrize("tagged_before", [False, True])
def test_a_photos_own_short_sidecar_gets_the_tags(album, tagged_before):
    if tagged_before:
        album.tag(found("beer"))
    (short := album.folder / "a.xmp").write_text(USERS_SIDECAR, "utf-8")
    album.tag(found("soda"))
    assert Packet(short.read_bytes()).items("digiKam:TagsList") == ["beer", "Zoë", "odd/Café Soda"]
    assert "odd/Café Soda" in album.items() if tagged_before else not album.sidecar.exists()


def test_the_short_sidecar_of_a_raw_twin_is_neither_changed_nor_hidden(album):
    (album.folder / "a.xmp").write_text(USERS_SIDECAR, "utf-8")
    (album.folder / "a.CR2").touch()
    assert [change.action for change in album.tag(found("soda"))] == ["created", "shadowed"]
    assert album.items() == ["beer", "Zoë", "odd/Café Soda"]
    assert (album.folder / "a.xmp").read_text("utf-8") == USERS_SIDECAR


def test_switching_to_short_names_leaves_one_set(album):
    album.tag(found("beer"))
    album.tag(found("beer"), short_names=True)
    assert [path.name for path in album.folder.glob("*.xmp")] == ["a.xmp"]


def test_a_sidecar_in_upper_case_is_used(album):
    album.sidecar = album.folder / "a.jpg.XMP"
    album.sidecar.write_text(USERS_SIDECAR)
    album.tag(found("soda"))
    assert "odd/Café Soda" in album.items()
    assert len(list(album.folder.iterdir())) == 2


def test_a_pass_reads_only_the_rows_whose_sidecars_may_be_out_of_date(album, monkeypatch):
    def read_by_a_pass():
        read.clear()
        changes = sync(str(album.folder), album.results, Tagging())
        return sorted(read), [(Path(change.sidecar).name, change.action) for change in changes]

    for name in "b.jpg", "b.png", "c.jpg":
        (album.folder / name).write_bytes(PHOTO)
    album.tag(photos={path.name: [found("beer")] for path in album.folder.iterdir()})
    read, shown = [], CorrectedResults.shown
    monkeypatch.setattr(CorrectedResults, "shown", lambda self, row: read.append(row.path) or shown(self, row))
    assert read_by_a_pass() == ([], [])

    ledger = Results(album.results).ledger
    earlier = ledger.list_segments()
    store(album.results, album.folder, {"b.jpg": []})
    list(Reconciliation.begin(Selection([str(album.folder)]), album.results, Tagging()).tasks())  # And then a crash.
    assert read_by_a_pass() == (["b.jpg", "b.png"], [("b.jpg.xmp", "deleted")])

    [added] = set(ledger.list_segments()) - set(earlier)
    files.delete(added.path)
    assert read_by_a_pass() == (["b.jpg", "b.png"], [("b.jpg.xmp", "created")])

    album.sidecar.write_text("<broken")
    assert read_by_a_pass() == read_by_a_pass() == (["a.jpg"], [("a.jpg.xmp", "skipped")])
    album.sidecar.unlink()
    assert read_by_a_pass() == (["a.jpg"], [("a.jpg.xmp", "created")])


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
