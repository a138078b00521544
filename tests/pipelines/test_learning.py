import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from odd_core import CorrectedResults, train_model
from odd_core.detection.detector import Detector
from odd_core.detection.model import Model
from odd_core.detection.types import LOOK_ALIKE
from odd_core.io import files
from tests.clips import FPS, write_clip
from tests.pictures import encode, encode_all, scene, texture

FRONT, BACK, MUG = texture(1), texture(2), texture(3)
SIBLING = FRONT.copy()  # differs at the rim, as a copy behind something would
SIBLING[:, 170:] = texture(4)[:, 170:]
BOX = scene(0, FRONT)[1][0]


def photo(picture, seed=0):
    return scene(seed, picture)[0]


def found(model, picture):
    return [each.object for each in Detector(model).detect(photo(picture, 7))]


@dataclass
class Project:
    odd: object
    root: Path

    def detect(self, photos=()):
        for name, content in dict(photos).items():
            files.write(str(self.root / "photos" / name), content)
        self.odd("detect", self.root / "photos", "--model", self.root / "model.odd", "--out", self.results, "--videos")

    def mark(self, name, shows, *more, object="soda"):
        box = ",".join(map(str, BOX))
        self.odd("mark", self.results, name, object, f"--box={box}", *([shows] if shows else []), *more)

    def train(self, *options):
        self.said = self.odd("train", self.root / "references", "--model", self.root / "model.odd", *options).stderr
        return Model.load(self.root / "model.odd")

    def learn(self):
        return self.train("--learn-from", self.results)

    @property
    def results(self):
        return str(self.root / "results")


@pytest.fixture
def project(odd, tmp_path):
    for name, picture in {"soda/front.jpg": FRONT, "mug.jpg": MUG}.items():
        files.write(str(tmp_path / "references" / name), encode(picture))
    project = Project(odd, tmp_path)
    project.plain = project.train()
    project.detect(
        {"back.jpg": encode(photo(BACK)), "front.jpg": encode(photo(FRONT)), "sibling.jpg": encode(photo(SIBLING))}
    )
    return project


def test_learns_a_new_side_and_a_look_alike_and_the_same_again_from_its_own_results(project):
    project.mark("back.jpg", "--yes")
    project.mark("sibling.jpg", "--no")
    model = project.learn()
    assert "soda: 1 confirmed and 1 rejected give 1 new view and 1 counter-example" in project.said
    assert "Learned 2 objects from 2 references" in project.said
    assert [found(project.plain, each) for each in (FRONT, BACK, SIBLING)] == [["soda"], [], ["soda"]]
    assert [found(model, each) for each in (FRONT, BACK, SIBLING, MUG)] == [["soda"], ["soda"], [], ["mug"]]
    assert Detector(model).examine(photo(SIBLING, 7)).detections[0].reason == LOOK_ALIKE
    assert model.objects == project.plain.objects
    assert train_model(project.root / "references", learn_from=project.results).id == model.id

    project.detect()
    rows = map(json.loads, project.odd("export", project.results, "--format", "jsonl").stdout.splitlines())
    assert [[each["object"] for each in row["detections"]] for row in rows] == [["soda"], ["soda"], []]
    assert project.learn().id == model.id


def test_only_marks_in_force_on_a_place_are_learned_and_each_changes_the_id(project):
    project.odd("mark", project.results, "sibling.jpg", "soda", "--no")
    assert project.learn().id == project.plain.id
    assert "Nothing was learned" in project.said
    ids = {project.plain.id}
    for shows in ("--yes", "--no"):
        project.mark("front.jpg", shows)
        ids.add(project.learn().id)
    assert "soda: 0 confirmed and 1 rejected" in project.said
    assert len(ids) == 3
    project.mark("front.jpg", "--clear")
    assert project.learn().id == project.plain.id


def test_a_renamed_find_is_a_view_of_the_other_object_and_no_counter_example(project):
    project.mark("sibling.jpg", None, "--rename", "mug")
    model = project.learn()
    assert model.counter_examples is None
    assert [found(model, each) for each in (FRONT, SIBLING)] == [["soda"], ["mug"]]


@pytest.mark.parametrize("run_again", [False, True])
def test_a_photo_that_has_gone_or_changed_is_named_and_a_copy_stands_in(project, run_again):
    photos = project.root / "photos"
    project.detect({"copy.jpg": (photos / "back.jpg").read_bytes()})
    for name in ("back.jpg", "front.jpg", "sibling.jpg"):
        project.mark(name, "--yes")
    (photos / "back.jpg").unlink()
    (photos / "front.jpg").unlink()
    (photos / "sibling.jpg").write_bytes(encode(photo(MUG)))
    if run_again:
        project.detect()
    project.learn()
    assert "soda: 1 confirmed and 0 rejected give 1 new view" in project.said
    assert f"{photos}/front.jpg: is gone" in project.said
    assert any(f"{photos}/sibling.jpg: " in line and "has changed" in line for line in project.said.splitlines())
    assert "back.jpg" not in project.said


def test_learns_from_a_page_and_from_a_moment(project):
    write_clip(project.root / "photos/clip.mp4", [photo(MUG)] * 30 + [photo(texture(5))] * 30)
    project.detect({"pages.tif": encode_all([photo(MUG), photo(BACK)], "TIFF")})
    project.mark("pages.tif", "--yes", "--page", 2)
    project.mark("clip.mp4", "--yes", "--moment", 45 / FPS)
    model = project.learn()
    assert [found(model, each) for each in (BACK, texture(5), MUG)] == [["soda"], ["soda"], ["mug"]]


def test_a_learned_object_is_still_known_after_a_renaming(project):
    project.mark("back.jpg", "--yes")
    project.learn()
    project.detect()
    shutil.move(project.root / "references/soda", project.root / "references/cola")
    renamed = project.learn()
    assert "the marks of soda: there is no usable reference of that name" in project.said
    project.detect()
    assert [mark.object for mark in CorrectedResults.open(project.results).marks()] == ["cola"]
    assert (found(renamed, BACK), found(project.learn(), BACK)) == ([], ["cola"])


def test_a_folder_without_results_is_refused_and_the_model_stays(odd, model, tmp_path):
    files.write(str(tmp_path / "references/mug.jpg"), encode(MUG))
    shutil.copy(model, target := tmp_path / "model.odd")
    done = odd("train", tmp_path / "references", "--model", target, "--learn-from", tmp_path / "none", code=1)
    assert "none: no results here" in done.stderr
    assert target.read_bytes() == Path(model).read_bytes()
