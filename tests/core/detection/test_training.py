"""Training's steps, and the file that they make."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from odd_core import Detector, Model
from odd_core.detection.references import describe_reference
from odd_core.detection.training import backdrops, sample, train
from odd_core.detection.training.assembly import assemble
from odd_core.detection.training.quantisation import QuantisedReference, Vocabulary
from odd_core.detection.training.sample import Entry, Sample
from odd_core.detection.types import Reference
from odd_core.io import disks
from odd_core.vocabulary import generic
from tests.pictures import scene, shop_page, texture

FORMAT_1 = Path(__file__).parents[2] / "stored/format-1/model.odd"


@pytest.fixture(scope="module")
def described():
    return [describe_reference(Reference(f"item{seed}", f"{seed}"), texture(seed)) for seed in range(8)]


def sample_of(entries):
    taken = Sample()
    for entry in entries:
        taken.add(entry)
    return taken


def unpacked(model):
    return [*model.nodes, *model.views, *model.templates, *model.index.leaves]


@pytest.mark.parametrize("seed", range(5))
def test_the_sample_is_bounded_and_the_same_in_any_order_and_groups(monkeypatch, seed):
    monkeypatch.setattr(sample, "MOST", 20)
    rng = np.random.default_rng(seed)
    entries = [
        Entry(bytes([picture]), "a", f"{n:03}", (), 0, n) for n, picture in enumerate(rng.integers(60, size=200))
    ]
    merged = Sample()
    for group in np.split(rng.permutation(200), np.sort(rng.integers(200, size=6))):
        merged.merge(sample_of(entries[n] for n in group))
    first_of_each = {entry.fingerprint: entry for entry in reversed(entries)}
    assert merged == Sample(sorted(first_of_each.values())[:20], 200)


def test_a_small_model_keeps_its_nodes_exactly(described, tmp_path):
    train(described[:1], []).save(str(tmp_path / "m.odd"))
    model, features = Model.load(tmp_path / "m.odd"), described[0].views[0].features
    np.testing.assert_array_equal(model.nodes.points[: len(features)], features.points, strict=True)
    np.testing.assert_array_equal(model.nodes.frames[: len(features)], features.frames, strict=True)
    np.testing.assert_array_equal(model.index.codes()[: len(features)], model.projection.apply(features.descriptors))


def test_a_large_model_is_half_its_unpacked_size_and_finds_what_was_not_sampled(described, tmp_path, monkeypatch):
    monkeypatch.setattr(generic, "WORDS", ())
    monkeypatch.setattr(sample, "FEWEST", 2)
    train(described, []).save(str(tmp_path / "m.odd"))
    model = Model.load(tmp_path / "m.odd")
    previews = sum(len(d.preview) for d in described)
    assert (tmp_path / "m.odd").stat().st_size - previews < sum(array.nbytes for array in unpacked(model)) / 2
    assert 64 < len(model.nodes.views) / model.index.tree.words < 192
    for seed in range(len(described)):
        assert [found.object for found in Detector(model).detect(scene(seed, texture(seed))[0])] == [f"item{seed}"]


def test_a_shared_backdrop_is_found_among_the_backdrops_alone(described, monkeypatch):
    monkeypatch.setattr(backdrops, "_FEW_VIEWS", 0)
    pages = [describe_reference(Reference(f"{n}", f"page{n}"), shop_page(texture(n, 260, 340))) for n in (20, 21)]
    assert [reference.name for reference in train([*described, *pages], []).cut_down] == ["page20", "page21"]


def test_the_last_step_needs_little_more_memory_than_the_file(described, tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "FEWEST", 2)
    monkeypatch.setattr(backdrops, "_FEW_VIEWS", 0)
    vocabulary = Vocabulary.fit(sample_of(Entry.of(d, d) for d in described), iter)
    stored = [(d, vocabulary.quantise(d).to_bytes()) for d in described]
    entries = [replace(Entry.of(d, data), object=f"{d.reference.name}-{n}") for n in range(20) for d, data in stored]

    def last_step():
        assemble(entries, [], vocabulary, lambda own: map(QuantisedReference.from_bytes, own)).save(f"{tmp_path}/m.odd")

    last_step()  # loads the kernels
    tracemalloc.start()
    last_step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * (tmp_path / "m.odd").stat().st_size


def test_a_model_of_format_1_is_saved_whole(tmp_path):
    released = Model.load(FORMAT_1)
    released.save(tmp_path / "m.odd")
    saved = Model.load(tmp_path / "m.odd")
    assert (saved.id, saved.objects, saved.references) == (released.id, released.objects, released.references)
    assert all(saved.preview(each.name) == released.preview(each.name) for each in released.references)
    for array, expected in zip(unpacked(saved), unpacked(released), strict=True):
        np.testing.assert_array_equal(array, expected, strict=True)


def test_a_loaded_model_outlasts_a_copy_over_its_file(described, tmp_path, monkeypatch):
    monkeypatch.setattr(disks, "MAPPED_FROM_BYTES", 1)
    path = tmp_path / "m.odd"
    train(described, []).save(str(path))
    model, before = Model.load(path), path.read_bytes()
    with path.open("r+b") as file:
        file.write(bytes(len(before)))
    model.save(path)
    assert path.read_bytes() == before
