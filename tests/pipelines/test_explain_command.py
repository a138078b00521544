from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from odd_core import train_model
from odd_core.detection.detector import Detector
from odd_core.detection.types import DetectSettings, Method
from odd_core.diagnostics.explanation import Stage, explain
from tests import pictures

SCENE = pictures.scene(0, pictures.texture(0))[0]


def lost_at(model, photo, method, name="mug", min_score=0.5, edit=lambda trace: trace):
    detector = Detector.load(model, DetectSettings(method))
    (explanation,) = explain(detector.model, edit(detector.trace(detector.read(photo))), method, min_score, name)
    return explanation.lost_at


@pytest.mark.parametrize("method", [Method.GRAPH, Method.PAPER, Method.LOWE])
def test_a_found_object_is_not_lost_and_a_blank_photo_loses_it_at_matching(model, method):
    assert lost_at(model, SCENE, method) is None
    assert lost_at(model, np.zeros((99, 99), np.uint8), method) == Stage.MATCHING


def test_an_absent_object_is_lost_before_verification(model):
    assert lost_at(model, SCENE, Method.PAPER, "tin") == Stage.GRAPH
    assert lost_at(model, pictures.background(0), Method.GRAPH) in (Stage.MATCHING, Stage.GRAPH, Stage.VOTING)


@pytest.mark.parametrize(
    ("method", "stage"),
    [(Method.GRAPH, Stage.VERIFICATION), (Method.PAPER, Stage.VOTING), (Method.BOW, Stage.HISTOGRAMS)],
)
def test_a_score_below_the_threshold_is_laid_to_the_stage_that_gave_it(model, method, stage):
    assert lost_at(model, SCENE, method, min_score=1.1) == stage


def test_a_box_that_another_object_took_is_lost_at_suppression(model):
    def give_away(trace):
        return replace(trace, hypotheses=[replace(each, object=0) for each in trace.hypotheses])

    assert lost_at(model, SCENE, Method.GRAPH, edit=give_away) == Stage.SUPPRESSION


def test_a_chance_shape_does_not_hide_that_a_box_with_many_matches_failed_verification(model):
    def fail(trace):
        best = trace.hypotheses[0]
        shape = replace(best, score=0.001, inliers=best.inliers[:0])
        return replace(trace, hypotheses=[], candidates=[replace(best, score=0), shape])

    assert lost_at(model, SCENE, Method.GRAPH, edit=fail) == Stage.VERIFICATION


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "photo.png").write_bytes(pictures.encode(SCENE, "PNG"))
    return path


@pytest.mark.parametrize("method", ["graph", "lowe"])
def test_the_command_draws_each_find_and_the_nearest_miss(odd, model, photo, method):
    out = photo.with_name("stages.png")
    lines = odd("explain", photo, "--model", model, "--out", out, "--method", method).stdout.splitlines()
    assert lines[0].startswith("mug: found, score ")
    assert lines[1].endswith("boxes 1")
    assert ": lost at " in lines[2]
    found_box = (np.asarray(Image.open(out).convert("RGB")) == (0x19, 0xE0, 0x7A)).all(axis=2)
    assert found_box[: len(found_box) // 2, 1000:].sum() > 300
    assert not found_box[len(found_box) // 2 :, 1000:].any()


def test_the_command_replaces_its_own_picture_but_never_a_photo(odd, model, photo):
    before, command = photo.read_bytes(), ("explain", photo, "--model", model, "--method", "bow", "--object", "MUG")
    assert "will not replace it" in odd(*command, "--out", photo, code=1).stderr
    assert photo.read_bytes() == before
    for _ in range(2):
        odd(*command, "--out", photo.with_name("stages.svg"))


def test_an_unknown_object_gets_the_nearest_names(odd, model, photo):
    assert "the nearest ids are mug" in odd("explain", photo, "--model", model, "--object", "mugs", code=1).stderr


def test_a_look_alike_is_lost_at_inspection_and_its_differences_are_drawn(odd, tmp_path):
    train_model({"tea": pictures.pack(0, 1)}).save(tmp_path / "m.odd")
    (tmp_path / "a.jpg").write_bytes(pictures.encode(pictures.pack(0, 2)))
    said = odd("explain", tmp_path / "a.jpg", "--model", tmp_path / "m.odd", "--out", tmp_path / "a.svg").stdout
    assert "lost at inspection" in said
    assert "It is a look-alike" in said
    assert "5. Reference and aligned photo" in (tmp_path / "a.svg").read_text()
