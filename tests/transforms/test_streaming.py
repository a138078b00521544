"""The transforms on unbounded and windowed input."""

import runpy
import shutil
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.io.gcp.pubsub import PubsubMessage
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import window

import odd_transforms
from odd_core import Selection, train_model
from odd_core.io import files
from odd_pipelines.runner import Launch, run
from odd_transforms import DetectObjects
from tests.pictures import encode, scene, texture

TEMPLATE = Path(__file__).parents[2] / "templates/streaming/detect_uploads.py"
MUG, TIN = (encode(scene(1, texture(seed))[0]) for seed in (0, 1))


def streaming():
    """The engine that runs TestStream in this process."""
    return beam.Pipeline(BundleBasedDirectRunner(), PipelineOptions([], streaming=True))


def placed(row, time=beam.DoFn.TimestampParam, within=beam.DoFn.WindowParam):
    return row.photo, [found.object for found in row.detections], int(time), int(within.start)


@pytest.mark.parametrize(
    ("windows", "starts"),
    [(window.FixedWindows(10), [[0], [10], [20]]), (window.SlidingWindows(15, 10), [[-10, 0], [10], [10, 20]])],
    ids=["fixed", "sliding"],
)
@pytest.mark.parametrize("bounded", [False, True])
def test_rows_keep_their_windows_and_timestamps(model, windows, starts, bounded):
    sent = [("a", MUG, ["mug"], 1), ("b", TIN, ["tin"], 17), ("c", b"", [], 22)]
    elements = [window.TimestampedValue((key, data), time) for key, data, _, time in sent * 5]
    expected = [
        (key, found, time, start) for (key, _, found, time), own in zip(sent, starts, strict=True) for start in own
    ]

    def build(pipeline):
        if bounded:
            source = pipeline | beam.Create(range(len(elements))) | beam.Map(lambda number: elements[number])
        else:
            source = pipeline | test_stream.TestStream().add_elements(elements).advance_watermark_to_infinity()
        rows = source | beam.WindowInto(windows) | DetectObjects(model, threads=1)
        assert_that(rows | beam.Map(placed), equal_to(expected * 5))

    if bounded:
        run(build, Launch(workers=1))
    else:
        with streaming() as pipeline:
            build(pipeline)


def test_a_row_comes_out_before_the_next_upload_and_a_new_model_is_taken_up(model, tmp_path):
    current, renamed = shutil.copy(model, str(tmp_path)), str(tmp_path / "renamed.odd")
    train_model({"cup": texture(0)}).save(renamed)

    def replace_model(row):
        files.write(current, files.read(renamed))
        return row.photo, [found.object for found in row.detections]

    uploads = test_stream.TestStream().add_elements([("first", MUG)]).advance_watermark_to(5)
    uploads.advance_processing_time(5).add_elements([("second", MUG)]).advance_watermark_to_infinity()
    with streaming() as pipeline:
        found = pipeline | uploads | DetectObjects(current) | beam.Map(replace_model)
        assert_that(found, equal_to([("first", ["mug"]), ("second", ["cup"])]))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Evaluate", [None]),
        ("ReadResults", ["results"]),
        ("TrainModel", ["model.odd"]),
        ("WriteDuplicates", ["folder"]),
        ("WriteReport", ["results"]),
        ("WriteSidecars", [Selection(["photos"]), "results"]),
    ],
)
def test_batch_transforms_refuse_a_stream_when_the_graph_is_built(name, arguments):
    transform = getattr(odd_transforms, name)
    with pytest.raises(ValueError, match=f"{name} needs a bounded input"):
        streaming() | test_stream.TestStream() | transform(*arguments)
    with pytest.raises(ValueError, match=f"{name} needs its input in the global window"):
        streaming() | beam.Create([1]) | beam.WindowInto(window.FixedWindows(1)) | transform(*arguments)


@pytest.mark.parametrize("bucket", ["gs"], indirect=True)  # Pub/Sub notifies of Cloud Storage only
def test_the_template_turns_notifications_into_records(model, bucket):
    template = runpy.run_path(str(TEMPLATE))
    files.write(f"{bucket}/día 1/a.JPG", encode(scene(1, texture(0))[0]))
    events = [("FINALIZE", "día 1/a.JPG"), ("FINALIZE", "gone.png"), ("FINALIZE", "a.xmp"), ("DELETE", "b.jpg")]
    messages = [
        PubsubMessage(
            b"{}", {"eventType": f"OBJECT_{event}", "bucketId": bucket.removeprefix("gs://"), "objectId": name}
        )
        for event, name in events
    ]
    columns = template["SCHEMA"]["fields"]

    def brief(record):
        assert list(record) == [column["name"] for column in columns]
        assert all(list(find) == [field["name"] for field in columns[-1]["fields"]] for find in record["detections"])
        return record["photo"], [find["object"] for find in record["detections"]], bool(record["error"])

    with streaming() as pipeline:
        stream = pipeline | test_stream.TestStream().add_elements(messages).advance_watermark_to_infinity()
        expected = [(f"{bucket}/día 1/a.JPG", ["mug"], False), (f"{bucket}/gone.png", [], True)]
        assert_that(template["records"](stream, model) | beam.Map(brief), equal_to(expected))
