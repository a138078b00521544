import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from odd_core import CorrectedResults, OddError, Results, train_model
from odd_core.imaging.drawing import thumbnail
from odd_core.io import files
from odd_core.storage.results.identities import record_identities
from odd_core.storage.results.migration import migrate_marks
from odd_core.storage.results.thumbnails import photo_thumbnail, thumbnail_path
from tests.handmade import GONE, exiftool, found, store
from tests.pictures import background, encode, scene, texture

LEFT, RIGHT, FREE = (40, 30, 80, 60), (200, 100, 100, 150), (10, 200, 50, 50)
FINDS = [found("soda", 0.9, LEFT), found("soda", 0.6, RIGHT), found("beer", 0.2, LEFT)]


def mark(results, *args, **options):
    corrected = CorrectedResults.open(str(results))
    made = corrected.new_mark(next(corrected.results.rows()), *args, **options)
    corrected.add([made])
    return made.id


def shown(results, field="box"):
    (row,) = CorrectedResults.open(str(results)).rows()
    return sorted((find.object, getattr(find, field), find.score) for find in row.detections)


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([("soda", False, LEFT)], [("soda", RIGHT, 0.6)]),
        ([("soda", True, RIGHT)], [("soda", LEFT, 0.9), ("soda", RIGHT, 1)]),
        ([("soda", False, LEFT), ("soda", True, LEFT)], [("soda", LEFT, 1), ("soda", RIGHT, 0.6)]),
        ([("soda", False), ("soda", True, FREE)], [("soda", FREE, 1)]),
        ([("soda", True, FREE), ("soda", False)], []),
        ([("soda", False), ("soda", True)], [("soda", LEFT, 1), ("soda", RIGHT, 0.6)]),
        ([("soda", True), ("soda", False, LEFT)], [("soda", RIGHT, 1)]),
        ([("soda", False), ("beer", True, (35, 25, 90, 70))], [("beer", (35, 25, 90, 70), 1)]),
        ([("soda", False), ("beer", True, (380, -10, 50, 50))], [("beer", (380, 0, 20, 40), 1)]),
    ],
)
def test_later_marks_overrule_earlier_ones_and_all_can_be_undone(tmp_path, marks, expected):
    store(tmp_path, "/shop", {"a.jpg": FINDS})
    before, ids = shown(tmp_path), [mark(tmp_path, *each) for each in marks]
    assert shown(tmp_path) == expected
    CorrectedResults.open(str(tmp_path)).undo(ids)
    assert shown(tmp_path) == before


def test_a_renamed_find_stays_so_when_its_box_shifts_or_it_is_lost(tmp_path):
    store(tmp_path, "/shop", {"a.jpg": FINDS[1:2]})
    mark(tmp_path, "beer", True, FINDS[1], instead_of="Café Soda")
    for finds in (FINDS[1:2], [found("soda", 0.8, (210, 110, 100, 150))], []):
        store(tmp_path, "/shop", {"a.jpg": finds}, model="m2")
        assert shown(tmp_path) == [("beer", RIGHT, 1)]


def test_a_box_means_one_page_or_one_appearance(tmp_path):
    pages = [found("soda", page=1), found("soda", page=2)]
    store(tmp_path / "pages", "/shop", {"a.tif": pages})
    mark(tmp_path / "pages", "soda", False, pages[1])
    assert shown(tmp_path / "pages", "page") == [("soda", 1, 0.9)]

    first, second = found("soda", times=(1, 3), moment=2), found("soda", times=(7, 9), moment=8)
    store(tmp_path / "clip", "/shop", {"a.mp4": [first, second]})
    mark(tmp_path / "clip", "soda", False, first)
    mark(tmp_path / "clip", "beer", True, FREE, moment=5)
    store(tmp_path / "clip", "/shop", {"a.mp4": [found("soda", box=RIGHT, times=(1, 3.5), moment=3), second]})
    assert shown(tmp_path / "clip", "times") == [("beer", (5, 5), 1), ("soda", (7, 9), 0.9)]


def test_a_box_turns_with_its_photo(tmp_path):
    store(tmp_path, "/shop", {"a.jpg": []})
    mark(tmp_path, "soda", True, LEFT)
    store(tmp_path, "/shop", {"a.jpg": []}, width=300, height=400, orientation=6)
    assert shown(tmp_path) == [("soda", pytest.approx((210, 40, 60, 80)), 1)]


def test_marks_made_at_once_are_all_kept_in_few_files(folder):
    store(folder, "/shop", {"a.jpg": []})
    corrected = CorrectedResults.open(folder)
    (row,) = corrected.results.rows()
    marks = [corrected.new_mark(row, "soda", True, (n, 0, 1, 1)) for n in range(50)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: corrected.add([each]).undo([each.id] if each.place.box[0] < 10 else []), marks))
    assert {each.id for each in CorrectedResults.open(folder).marks()} == {each.id for each in marks[10:]}
    assert len(files.contents(f"{folder}/corrections")) < 40


def test_marks_follow_an_object_through_renamings(tmp_path):
    def retrain(**seeds):
        catalogue = train_model({name: [texture(s, 80, 60) for s in each] for name, each in seeds.items()}).catalogue
        record_identities(Results(str(tmp_path)), catalogue)
        store(tmp_path, "/shop", {"a.jpg": [*map(found, seeds)]}, catalogue.objects, catalogue.id)
        return [name for name, *_ in shown(tmp_path)]

    retrain(a=[0], b=[1])
    mark(tmp_path, "a", False)
    assert retrain(b=[0], a=[1]) == ["a"]
    assert retrain(c=[0, 2], a=[1], b=[3]) == ["a", "b"]
    assert retrain(a=[1]) == ["a"]
    assert retrain(c=[4], a=[1]) == ["a"]
    assert [each.object for each in CorrectedResults.open(str(tmp_path)).marks()] == ["c"]


def line(photo, name, shows, second):
    time = f"2026-01-01T00:00:{second:02}+00:00"
    return json.dumps({"format": 1, "photo": str(photo), "object": name, "shows": shows, "time": time})


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_file_that_changed_before_the_migration_is_judged_by_its_thumbnail(tmp_path, is_replaced):
    results, photo = str(tmp_path / "results"), tmp_path / "a.jpg"
    photo.write_bytes(encode(pixels := scene(0, texture(0))[0]))
    store(results, tmp_path, {"a.jpg": FINDS}, picture_hash=None)
    (row,) = Results(results).rows()
    files.write(thumbnail_path(results, photo_thumbnail(row.content_hash)), thumbnail(pixels, 320))
    files.write(f"{results}/corrections.jsonl", line(photo, "soda", False, 0).encode())
    photo.write_bytes(encode(scene(0, texture(1))[0])) if is_replaced else exiftool(photo, "-Rating=1")
    migrate_marks(Results(results))
    store(results, tmp_path, {"a.jpg": FINDS})
    assert len(shown(results)) == 2 * is_replaced


def test_marks_of_format_1_come_to_belong_to_their_pictures(tmp_path):
    results, photo = tmp_path / "results", tmp_path / "a.jpg"
    photo.write_bytes(encode(background(0, 40, 30)))
    store(results, tmp_path, {"a.jpg": FINDS}, picture_hash=None)
    lines = [line(photo, "beer", True, 0), line(photo, "soda", False, 1), line(photo, "beer", None, 2)]
    (results / "corrections.jsonl").write_text("\n".join([*lines, lines[0][:60], lines[0][:5]]))
    assert shown(results) == []

    migrate_marks(Results(str(results)))
    exiftool(photo.rename(tmp_path / "b.jpg"), "-Rating=1")
    store(results, tmp_path, {"a.jpg": GONE, "b.jpg": FINDS})
    assert shown(results) == []
    photo.write_bytes(encode(background(1, 40, 30)))
    store(results, tmp_path, {"a.jpg": FINDS, "b.jpg": GONE})
    assert len(shown(results)) == 2

    (results / "corrections.jsonl").write_text('\n{"photo": "/a.jpg"}')
    with pytest.raises(OddError, match=r"corrections\.jsonl, line 2"):
        shown(results)
