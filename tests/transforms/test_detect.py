"""The public transforms in someone's own pipeline."""

import time

import pytest

from odd_core.storage.ledger.headers import LedgerRow, RowHeader
from odd_core.storage.ledger.runs import Run
from odd_core.storage.listing import Selection
from odd_core.storage.results import Results
from odd_pipelines.runner import Launch, run
from tests.pictures import encode, scene, texture


@pytest.fixture
def photo(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.jpg").write_bytes(encode(scene(1, texture(2))[0]))
    return str(tmp_path / "photos/a.jpg")


def check(build, expected):
    import apache_beam as beam
    from apache_beam.testing.util import assert_that, equal_to

    def brief(row):
        return row.path, [found.object for found in row.detections if found.score >= 0.5], row.error

    run(lambda pipeline: assert_that(build(pipeline) | beam.Map(brief), equal_to(expected)), Launch(workers=2))


def test_detect_objects_gives_one_row_a_path(model, photo, tmp_path):
    import apache_beam as beam

    from odd_transforms import DetectObjects

    check(
        lambda pipeline: pipeline | beam.Create([photo, f"{tmp_path}/absent.jpg"]) | DetectObjects(model),
        [("a.jpg", ["box"], None), ("absent.jpg", [], "no such file or folder")],
    )


def test_results_can_be_read_after_their_update_and_on_their_own(model, photo, tmp_path):
    from odd_transforms import ReadResults, UpdateResults

    results, expected = f"{tmp_path}/results", [("a.jpg", ["box"], None)]
    check(lambda p: p | UpdateResults(Selection([photo]), model, results) | ReadResults(results), expected)
    check(lambda p: p | ReadResults(results), expected)


def test_a_waiting_record_is_stored_without_another_arriving(tmp_path):
    from odd_transforms.incremental.segments import SegmentWriter

    ledger = Results(str(tmp_path)).ledger
    SegmentWriter(ledger, max_seconds=0).add(LedgerRow(RowHeader("/photos", "a.jpg", "r", Run("r", "m").time)))
    for _ in range(1000):
        if ledger.photos():
            break
        time.sleep(0.01)
    assert ledger.photos() == ["/photos/a.jpg"]
