"""A floor under the accuracy on real photos, which generated pictures cannot give."""

import pytest

from odd_core import Detector, read_labels, train_model
from odd_core.vocabulary import generic


@pytest.mark.parametrize(("name", "floor"), [("covers", 0.95), ("logos", 0.8), ("toys", 0.75), ("drinks", 0.7)])
def test_f1_on_a_dozen_photos_of_a_set(shared_photos, name, floor):
    detector = Detector(train_model(shared_photos / name / "references"))
    photos = read_labels(str(shared_photos / name / "truth.json")).photos
    right = wrong = 0
    for photo in photos[:: len(photos) // 12]:
        either = {label.object for label in photo.annotations if label.crowd}
        shown = {label.object for label in photo.annotations if not label.crowd}
        found = {each.object for each in detector.detect(shared_photos / name / "photos" / photo.name)}
        right, wrong = right + len(found & shown), wrong + len((found - (either - shown)) ^ shown)
    assert 2 * right / (2 * right + wrong) >= floor
    unrelated = sorted((shared_photos / "unrelated/photos").iterdir())[::25]
    assert [path.name for path in unrelated if detector.detect(path)] == []


def test_logos_are_not_found_in_other_lettering(shared_photos):
    detector = Detector(train_model(shared_photos / "logos/references"))
    packs = [*(shared_photos / "shelves/photos").iterdir(), *(shared_photos / "covers/photos").glob("*-023.jpg")]
    assert len(packs) > 10
    assert [(path.name, each.object) for path in packs for each in detector.detect(path)] == []


def test_a_large_models_tree_keeps_most_finds_of_small_blurred_objects(shared_photos, monkeypatch):
    def finds():
        detector = Detector(train_model(shared_photos / "drinks/references"))
        return sum(len(detector.detect(path)) for path in sorted((shared_photos / "drinks/photos").iterdir()))

    usual = finds()
    monkeypatch.setattr(generic, "WORDS", generic.WORDS[-1:])
    assert 0.82 * usual < finds() < usual
