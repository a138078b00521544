import apache_beam as beam
from apache_beam.testing.util import assert_that, equal_to

from odd_core.detection.catalogue import Catalogue
from odd_core.detection.types import ObjectInfo, Reference
from odd_core.storage.references import ReferenceFile
from odd_pipelines.runner import Launch, run
from odd_transforms import TrainModel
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
