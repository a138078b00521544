"""The public transforms in someone's own pipeline."""

import time
from pathlib import Path

import pytest

from odd_core.storage.ledger.headers import LedgerRow, RowHeader
from odd_core.storage.ledger.runs import Run
from odd_core.storage.listing import Selection
from odd_core.storage.results import Results
from odd_pipelines.runner import Launch, run
from tests.clips import write_clip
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


def test_detect_objects_takes_keys_bytes_and_beams_files(model, photo, tmp_path):
    import apache_beam as beam
    from apache_beam.io import fileio
    from apache_beam.testing.util import assert_that, equal_to

    from odd_transforms import DetectObjects

    clip = Path(write_clip(tmp_path / "a.mp4", [scene(1, texture(0))[0]] * 2, fps=2))
    pairs = [
        ("path", photo),
        (7, Path(photo).read_bytes()),
        ("clip", clip.read_bytes()),
        (b"junk", b"?"),
        ("file", clip),
    ]

    def build(pipeline):
        matches = pipeline | fileio.MatchFiles(photo)
        sources = pipeline | beam.Create(pairs), matches, matches | fileio.ReadMatches()
        rows = sources | beam.Flatten() | DetectObjects(model)
        found = rows | beam.Map(lambda row: (row.photo, [f.object for f in row.detections], bool(row.error)))
        boxes, mugs = [photo, photo, "path", "7"], ["clip", "file"]
        expected = [*((key, ["box"], False) for key in boxes), *((key, ["mug"], False) for key in mugs)]
        assert_that(found, equal_to([*expected, ("junk", [], True)]))

    run(build, Launch(workers=2))


def test_a_file_of_another_file_system_is_read_through_beam(photo):
    from apache_beam.io.fileio import ReadableFile
    from apache_beam.io.filesystem import FileMetadata
    from apache_beam.io.filesystems import FileSystems

    from odd_transforms.elements import locate

    element = ReadableFile(FileMetadata("hdfs://photos/a.jpg", 5))
    element.open = lambda: FileSystems.open(photo)
    _, contents = locate(element)
    with contents.local_copy() as path:
        assert contents.read() == Path(path).read_bytes() == Path(photo).read_bytes()
    with pytest.raises(TypeError, match=r"\(key, bytes\), not bytes"):
        locate(b"a message")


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
