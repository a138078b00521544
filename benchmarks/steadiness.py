"""How far one object's tags depend on the rest of the model.

    python benchmarks/steadiness.py

It counts the tags that flip when an unrelated object joins a set's model, and what a model of half of the cartons calls
the other half.
"""

from labelled_sets import model_of, photos_of, references_of
from score_searches import CARTONS

from odd_core.detection.detector import Detector
from odd_core.detection.training import train

STRANGERS = {"covers": "toys", "drinks": "covers", "logos": "covers", "toys": "shelves", "turntable": "logos"}


def flips() -> None:
    flipped = tags = 0
    for name, other in STRANGERS.items():
        own = [each for references in references_of(name).values() for each in references]
        stranger, added = next(iter(references_of(other).items()))
        detectors = Detector(model_of(name)), Detector(train([*own, *added], []).model)
        for photo in photos_of(name):
            before, after = ({each.object for each in detector.detect(photo.path)} for detector in detectors)
            flipped, tags = flipped + len(before ^ (after - {stranger})), tags + len(before)
        print(f"up to {name}: {flipped} of {tags} tags flip ({flipped / tags:.1%})")


def half_of_the_cartons() -> None:
    references = references_of(CARTONS)
    for enrolled in (list(references)[::2], list(references)[1::2]):
        detector = Detector(train([each for name in enrolled for each in references[name]], []).model)
        found, named = [], []
        for photo in (photo for photo in photos_of(CARTONS) if photo.shows):
            examination = detector.examine(photo.path)
            width, height = examination.picture.width, examination.picture.height
            subjects = {
                each.object
                for each in examination.detections
                for x, y, w, h in [each.box]
                if each.score >= 0.5
                and x < width / 2 < x + w
                and y < height / 2 < y + h
                and w * h > width * height / 10
            }
            if photo.shows.isdisjoint(enrolled):
                named.append(bool(subjects - photo.either))
            else:
                found.append(bool(subjects & photo.shows))
        print(f"recall {sum(found) / len(found):.3f}; {sum(named) / len(named):.1%} of the others get a name")


if __name__ == "__main__":
    flips()
    half_of_the_cartons()
