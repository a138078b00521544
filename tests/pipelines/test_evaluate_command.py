import json

import lxml.html
import pytest

from odd_core.detection.references import describe_reference
from odd_core.detection.training import train
from odd_core.detection.types import DetectSettings, Reference
from odd_core.io import files
from tests import pictures

HOSTILE = "<b>tea & 'co'"


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """A model of two objects, and photos of: the soda, the other, both, nothing."""
    root = tmp_path_factory.mktemp("collection")
    soda, tea = pictures.texture(1), pictures.texture(2)
    named = {"soda": soda, HOSTILE: tea}
    described = [describe_reference(Reference(name, name), pictures.encode(pixels)) for name, pixels in named.items()]
    train(described, []).model.save(str(root / "model.odd"))
    for seed, (name, shown) in enumerate({"a": [soda], "b": [tea], "c": [soda, tea], "d": []}.items()):
        files.write(str(root / f"photos/{name}.jpg"), pictures.encode(pictures.scene(seed, *shown)[0]))
    # Wrong on purpose: b's tea becomes a false alarm and d's soda a miss. c is not listed.
    (root / "labels.csv").write_text(f"photo,object\na.jpg,soda\nb.jpg,\nd.jpg,soda\ngone.jpg,{HOSTILE}\n")
    return root


def detect(odd, collection, results, *options, code=0):
    return odd(
        "detect", collection / "photos", "--model", collection / "model.odd", "--out", results, *options, code=code
    )


def counts(figures):
    return [figures[key] for key in ("tp", "fp", "fn", "tn")]


def test_evaluate_prints_a_table_or_json_and_writes_a_page(odd, collection, folder):
    detect(odd, collection, folder)
    command = ("evaluate", folder, "--truth", collection / "labels.csv")

    done = odd(*command)
    assert done.stdout.splitlines()[3].split()[:8] == ["All", "1", "1", "2", "4", "0.500", "0.333", "0.400"]
    assert "1 labelled photo not in the results, counted as missed: gone.jpg" in done.stderr
    assert "1 photo without labels left out" in done.stderr

    page = lxml.html.fromstring(files.read(f"{folder}/evaluation.html"))
    cards = [card for card in page.find_class("card") if card.xpath(".//image")]
    assert [card.xpath(".//b")[0].text for card in cards] == ["soda", HOSTILE]
    assert [card.find_class("name")[0].text for card in cards] == ["d.jpg", "b.jpg"]
    assert len(page.find_class("chart")) == 4 * 3

    figures = json.loads(odd(*command, "--json", "--unlisted", "empty", "--beta", 2).stdout)
    assert counts(figures) == [1, 3, 2, 4]
    assert (figures["precision"], figures["f_beta"]) == (1 / 4, 5 / 16)


def test_detect_ends_with_the_evaluation_of_old_and_new_rows(odd, collection, tmp_path):
    detect(odd, collection, tmp_path, "--exclude", "b.jpg")
    done = detect(odd, collection, tmp_path, "--truth", collection / "labels.csv", "--min-score", 0.4)
    figures = json.loads((tmp_path / "evaluation.json").read_text())
    assert (counts(figures), figures["min_score"]) == ([1, 1, 2, 4], 0.4)
    assert "Best threshold" in done.stdout


def test_rows_of_an_earlier_method_are_reported(odd, collection, tmp_path):
    detect(odd, collection, tmp_path, "--method", "lowe", "--exclude", "b.jpg")
    done = detect(odd, collection, tmp_path, "--only-new", "--truth", collection / "labels.csv")
    assert (
        "2 labelled photos last examined by an earlier model or method, counted as found then: a.jpg, d.jpg"
        in done.stderr
    )


def test_rows_of_an_earlier_version_of_the_method_are_reported(odd, collection, tmp_path, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(DetectSettings, "versioned_method", "graph")
        detect(odd, collection, tmp_path, "--exclude", "[bd].jpg")
    done = detect(odd, collection, tmp_path, "--only-new", "--truth", collection / "labels.csv")
    assert "1 labelled photo last examined by an earlier model or method, counted as found then: a.jpg" in done.stderr


def test_bad_labels_stop_detect_before_it_starts(odd, collection, tmp_path):
    (tmp_path / "truth.json").write_text("[]")
    done = detect(odd, collection, tmp_path / "results", "--truth", tmp_path / "truth.json", code=1)
    assert "truth.json is not a COCO file" in done.stderr
    assert not (tmp_path / "results").exists()


def test_a_folder_without_results_is_an_error(odd, collection, tmp_path):
    assert "no results here" in odd("evaluate", tmp_path, "--truth", collection / "labels.csv", code=1).stderr
    assert not list(tmp_path.iterdir())
