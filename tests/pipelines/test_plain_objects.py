"""`odd train --learned`, on the published weights. The first run downloads them."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import cv2
import huggingface_hub
import numpy as np
import pytest

from odd_core import Detector, DetectSettings, Effort, Method, Model, examine_video, train_model
from odd_core.detection.effort import BUDGETS
from odd_core.detection.embedding import selection
from odd_core.detection.embedding.cutouts import Cutout
from odd_core.detection.embedding.exemplars import Exemplars
from odd_core.detection.embedding.network import Network, Weights
from odd_core.detection.embedding.recognition import Recogniser
from odd_core.detection.embedding.scoring import Sighting, terms_of
from odd_core.detection.embedding.weights import FILE, REPOSITORY, REVISION
from odd_core.detection.model import table_of
from odd_core.detection.trace import Hypothesis, Trace
from odd_core.detection.types import LOOK_ALIKE
from odd_core.geometry.boxes import iou
from odd_core.geometry.polygons import rectangle
from odd_core.io import files
from odd_pipelines.cli.main import run
from tests.clips import FPS, write_clip
from tests.pictures import background, encode, plant, texture
from tests.solids import BLUE, CHICK, DUCK, YELLOW, solid, stand

MUG = texture(1)


def desk(colour=YELLOW, degrees=60, seed=3):
    """A small photo, which is quick to embed, of a duck from between its references' sides. And its box."""
    photo = background(seed, 224, 168)
    return photo, stand(photo, solid(DUCK, colour, degrees, 56), 20, 90)


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    folder = tmp_path_factory.mktemp("references")
    for degrees in (0, 90, 180):
        files.write(f"{folder}/duck/{degrees}.png", encode(solid(DUCK, YELLOW, degrees), "PNG"))
    files.write(f"{folder}/mug.jpg", encode(MUG))
    return folder


@pytest.fixture(scope="module")
def model(references, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.odd"
    with pytest.raises(SystemExit) as stop:
        run(["train", str(references), "--model", str(path), "--learned", "--workers", "2"])
    assert not stop.value.code
    return path


@pytest.fixture(scope="module")
def detector(model):
    return Detector.load(model)


def can(seed):
    """One of a range of red packs, which differ in their print."""
    return cv2.resize(texture(seed, 180, 340) // np.uint8([1, 2, 4]), (90, 170), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def can_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cans")
    for side in (1, 2, 3):
        files.write(f"{folder}/can/{side}.png", encode(can(side), "PNG"))
    return train_model(folder, learned=True)


def test_the_network_computes_what_the_published_one_does(detector):
    from safetensors.numpy import load_file
    from scipy.special import erf, softmax

    published = load_file(huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION))

    def layer(x, name):
        weight, bias = published[f"{name}.weight"], published[f"{name}.bias"]
        if weight.ndim > 1:
            return x @ weight.reshape(len(weight), -1).T + bias
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6) * weight + bias

    # One row of 37 patches takes the middle row of the position embeddings as it is.
    rgb, positions = texture(5, 518, 14), published["embeddings.position_embeddings"][0]
    pixels = np.float32((rgb / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).reshape(14, 37, 14, 3)
    patches = layer(pixels.transpose(1, 3, 0, 2).reshape(37, -1), "embeddings.patch_embeddings.projection")
    x = np.vstack(
        [published["embeddings.cls_token"][0] + positions[0], patches + positions[1:].reshape(37, 37, -1)[18]]
    )
    for block in (f"encoder.layer.{number}" for number in range(12)):
        heads = (
            layer(layer(x, f"{block}.norm1"), f"{block}.attention.attention.{n}") for n in ("query", "key", "value")
        )
        query, key, value = (each.reshape(-1, 6, 64).swapaxes(0, 1) for each in heads)
        attended = (softmax(query @ key.mT / 8, -1) @ value).swapaxes(0, 1).reshape(x.shape)
        x = x + layer(attended, f"{block}.attention.output.dense") * published[f"{block}.layer_scale1.lambda1"]
        hidden = layer(layer(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        hidden = hidden * (1 + erf(hidden / 2**0.5)) / 2
        x = x + layer(hidden, f"{block}.mlp.fc2") * published[f"{block}.layer_scale2.lambda1"]
    x = layer(x, "layernorm")
    tokens = np.vstack(Network(table_of(Weights, "network", detector.model.arrays)).embed(rgb, 37, 1))
    assert np.mean(np.vecdot(tokens, x) / np.linalg.norm(x, axis=1)) > 0.95


def test_finds_a_plain_object_that_local_features_miss_and_leaves_their_finds_alone(references, detector):
    photo, box = desk()
    plant(photo, MUG, (155, 60), 0.5)
    (mug,) = Detector(train_model(references)).detect(photo)
    found = {each.object: each for each in detector.detect(photo)}
    assert found["mug"] == mug
    assert iou(found["duck"].box, box) > 0.6
    assert "duck" not in {each.object for each in Detector(detector.model, DetectSettings(Method.LOWE)).detect(photo)}


def test_each_copy_is_found_and_one_of_another_colour_is_not(detector):
    photo, first = desk()
    second = stand(photo, solid(DUCK, YELLOW, 130, 60), 150, 10)
    stand(photo, solid(DUCK, BLUE, 50, 56), 140, 100)
    boxes = sorted(each.box for each in detector.detect(photo))
    assert [iou(*pair) > 0.5 for pair in zip(boxes, (first, second), strict=True)] == [True, True]


def test_a_weak_find_of_local_features_falls_where_nothing_resembles_the_object(detector):
    photo, (x, y, width, height) = desk()
    on_duck, elsewhere = rectangle((x, y), (x + width, y + height)), rectangle((140, 20), (190, 70))
    local = [Hypothesis(0, 0, outline, 0.7, np.arange(9)) for outline in (on_duck, elsewhere)]
    trace = Recogniser.of(detector.model).extend(Trace((224, 168), local), photo, BUDGETS[Effort.NORMAL])
    assert [(each.score, each.bounds) for each in trace.hypotheses if each.score > 0.5] == [(0.7, local[0].bounds)]


def test_an_object_is_known_at_every_quarter_turn_and_not_when_squat(can_model):
    network = Network(table_of(Weights, "network", can_model.arrays))
    exemplars = table_of(Exemplars, "exemplars.0", can_model.arrays).unpacked()
    rgb = selection.cutouts_of(can_model, 0)[exemplars.views[0]].rgb
    pictures = [np.rot90(rgb, quarters) for quarters in range(4)] + [cv2.resize(rgb, (120, 120))]
    *turned, squat = (terms_of(exemplars, Sighting.of(network, Cutout.of_box(each)), 1, 0) for each in pictures)
    assert all(each.whole > 0.99 and each.other_shape < 0.01 for each in turned)
    assert squat.other_shape > 0.3


def test_a_shelf_of_its_kind_is_not_the_object_though_none_stands_out(can_model):
    shelves = np.vstack([np.hstack([can(row + seed) for seed in range(7)]) for row in (10, 20)])
    found = Detector(can_model).detect(cv2.resize(shelves, (315, 170), interpolation=cv2.INTER_AREA), 0.25)
    assert {(each.reason, each.score < 0.5) for each in found} == {(LOOK_ALIKE, True)}


def test_a_close_up_finds_a_small_printed_copy_unless_a_look_alike_was_seen_there(can_model):
    photo = cv2.resize(texture(9, 640, 480), (320, 240), interpolation=cv2.INTER_AREA)
    x, y, width, height = np.multiply(plant(photo, can(1), (200, 150), 0.4, 10), 2)  # The scene is twice the size.

    def finds(*local):
        trace = Recogniser.of(can_model).extend(Trace((640, 480), local), photo, BUDGETS[Effort.NORMAL])
        return [each for each in trace.hypotheses if each.score >= 0.5]

    (found,) = finds()
    assert found.bounds == pytest.approx((x, y, x + width, y + height), abs=6)
    assert not finds(Hypothesis(0, 0, found.outline, 0.05, np.arange(9), reason=LOOK_ALIKE))


@pytest.mark.parametrize("shape", [(1, 1), (4, 900), (12, 12), (90, 120, 3)])
def test_finds_nothing_in_a_blank_photo_of_any_shape(detector, shape):
    assert detector.detect(np.zeros(shape, np.uint8)) == []


def test_python_writes_the_commands_model_from_a_folder_of_weights(references, model, tmp_path):
    folder = Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION)).parent
    train_model(references, weights=folder).save(tmp_path / "model.odd")
    assert hashlib.sha256((tmp_path / "model.odd").read_bytes()).digest() == hashlib.sha256(model.read_bytes()).digest()
    assert json.loads(Path(f"{model}.summary.json").read_text())["embedded"] == ["duck"]


def test_tags_explains_and_follows_it_through_a_clip(odd, model, detector, tmp_path):
    files.write(f"{tmp_path}/photos/desk.png", encode(desk()[0], "PNG"))
    odd("tag", tmp_path / "photos", "--model", model, "--out", tmp_path / "results")
    assert "duck" in (tmp_path / "photos/desk.png.xmp").read_text()
    said = odd("explain", tmp_path / "photos/desk.png", "--model", model, "--out", tmp_path / "a.svg").stdout
    assert said.startswith("duck: found by the network")
    write_clip(tmp_path / "clip.mp4", [desk()[0]] * FPS)
    assert [
        each.object for each in examine_video(detector, str(tmp_path / "clip.mp4")).detections if each.score > 0.5
    ] == ["duck"]


def test_a_rejected_find_teaches_the_network(odd, references, model, tmp_path):
    photo = background(3, 224, 168)
    box = stand(photo, solid(CHICK, YELLOW, 60, 56), 20, 90)
    assert [each.object for each in Detector.load(model).detect(photo)] == ["duck"]
    files.write(f"{tmp_path}/photos/other.png", encode(photo, "PNG"))
    odd("detect", tmp_path / "photos", "--model", model, "--out", tmp_path / "results")
    odd("mark", tmp_path / "results", "other.png", "duck", "--no", f"--box={','.join(map(str, box))}")
    said = odd("train", references, "--model", tmp_path / "m.odd", "--learned", "--learn-from", tmp_path / "results")
    assert "The network also looks for 1 object: duck" in said.stderr
    taught = Detector.load(tmp_path / "m.odd")
    assert [(each.reason, each.score < 0.5) for each in taught.detect(photo, 0.05)] == [(LOOK_ALIKE, True)]
    assert [each.object for each in taught.detect(desk(degrees=170)[0])] == ["duck"]


def test_the_plainest_objects_are_taken_and_the_rest_are_named(odd, references, tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "MOST_OBJECTS", 0)
    said = odd("train", references, "--model", tmp_path / "m.odd", "--learned").stderr
    assert "the network takes no more objects: duck" in said
    assert Model.load(tmp_path / "m.odd").id == train_model(references).id


def test_training_without_it_names_the_option_and_imports_none_of_it(references, tmp_path):
    script = (
        "import sys; sys.modules |= dict.fromkeys(['onnx', 'onnxruntime', 'safetensors', 'huggingface_hub']);"
        "from odd_pipelines.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "train", references, "--model", tmp_path / "m.odd"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--learned finds such objects more often: duck" in done.stderr


def test_a_missing_extra_is_one_line(odd, references, model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "odd_core.detection.embedding.weights")
    files.write(f"{tmp_path}/desk.jpg", encode(desk()[0]))
    files.write(f"{tmp_path}/copy.odd", model.read_bytes())  # A process keeps the model that it last used.
    for command in (
        ("train", references, "--model", tmp_path / "m.odd", "--learned"),
        ("detect", tmp_path / "desk.jpg", "--model", tmp_path / "copy.odd", "--out", tmp_path / "results"),
    ):
        assert "needs the `learned` extra: pip install onnxruntime" in odd(*command, code=1).stderr.splitlines()[-1]


def test_weights_that_cannot_be_had_or_differ_are_one_line(odd, references, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    command = ("train", references, "--model", tmp_path / "m.odd")
    (line,) = odd(*command, "--learned", code=1).stderr.splitlines()
    assert f"cannot download {REPOSITORY}" in line
    (line,) = odd(*command, "--weights", tmp_path, code=1).stderr.splitlines()
    assert f"{FILE}: no such file" in line
    (tmp_path / FILE).write_bytes(b"other weights")
    (line,) = odd(*command, "--weights", tmp_path, code=1).stderr.splitlines()
    assert "its SHA-256 should be" in line
    assert not (tmp_path / "m.odd").exists()
