import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to

from odd_core import train_model
from odd_core.detection.catalogue import Catalogue
from odd_core.detection.training import sample
from odd_core.detection.types import ObjectInfo, Reference
from odd_core.io import files
from odd_core.storage.references import ReferenceFile
from odd_pipelines.runner import Launch, run
from odd_transforms import FindReferences, TrainModel
from tests.pictures import encode, texture


def test_trains_from_references_of_ones_own_and_counts_them(tmp_path):
    for seed in (1, 2):
        (tmp_path / f"{seed}.jpg").write_bytes(encode(texture(seed)))
    found = [ReferenceFile(f"{tmp_path}/{seed}.jpg", (Reference(f"sku-{seed}", f"{seed}"),)) for seed in (1, 2, 3)]

    def build(pipeline):
        summary = pipeline | beam.Create([*found, ObjectInfo("sku-1", "Soda")]) | TrainModel(f"{tmp_path}/model.odd")
        assert_that(summary | beam.FlatMap(lambda each: each.skipped), equal_to([("3", "no such file or folder")]))

    metrics = run(build, Launch(workers=2)).metrics().query()
    assert Catalogue.load(f"{tmp_path}/model.odd").objects == (
        ObjectInfo("sku-1", "Soda"),
        ObjectInfo("sku-2", "sku-2"),
    )
    ours = {each.key.metric.name: each.result for each in metrics["counters"] if each.key.metric.namespace == "odd"}
    assert ours == {"references": 2, "failures": 1}
    assert [each.result.count for each in metrics["distributions"] if each.key.metric.name == "describe_ms"] == [3]


@pytest.mark.parametrize("fewest", [2, 256], ids=["sampled", "whole"])
def test_any_number_of_workers_and_train_model_write_the_same_file(tmp_path, monkeypatch, fewest):
    monkeypatch.setattr(sample, "FEWEST", fewest)
    for name, seed in {"a/1": 1, "a/again": 1, "b/1": 2, "c/1": 3, "d/1": 4, "e/as-d": 4}.items():
        files.write(f"{tmp_path}/references/{name}.jpg", encode(texture(seed)))
    train_model(tmp_path / "references").save(tmp_path / "expected.odd")
    for workers in (1, 3):
        steps = FindReferences(f"{tmp_path}/references") | TrainModel(f"{tmp_path}/{workers}.odd")
        run(lambda pipeline, steps=steps: pipeline | steps, Launch(workers=workers))
        assert (tmp_path / f"{workers}.odd").read_bytes() == (tmp_path / "expected.odd").read_bytes()
