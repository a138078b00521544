"""What is refused before anything is submitted. tests/cluster runs jobs."""

from importlib.util import find_spec

import pytest

from odd_core.errors import OddError

DATAFLOW = ["--runner", "DataflowRunner", "--project", "some-project", "--region", "europe-west1"]
OFFLINE = ["--dry_run=True", "--no_auth", "--experiments=disable_logging_submission_environment"]
FLINK = ["--runner", "FlinkRunner", "--flink_master", "localhost:1", "--environment_type", "EXTERNAL"]


@pytest.mark.parametrize("runner", [[*DATAFLOW, *OFFLINE], FLINK], ids=["dataflow", "flink"])
@pytest.mark.parametrize(
    "command",
    [
        "train LOCAL --model REMOTE",
        "train REMOTE --model LOCAL",
        "train REMOTE --boxes LOCAL --model REMOTE",
        "detect REMOTE LOCAL --model REMOTE --out REMOTE",
        "detect REMOTE --model LOCAL --out REMOTE",
        "tag REMOTE --model REMOTE --out LOCAL",
        "index REMOTE --index LOCAL",
        "duplicates --index LOCAL",
    ],
)
def test_a_local_path_is_refused(odd, emulator, tmp_path, command, runner):
    paths = {"LOCAL": tmp_path / "here", "REMOTE": "gs://bucket/there"}
    said = odd(*(paths.get(word, word) for word in command.split()), *runner, code=1).stderr
    assert said.startswith(f"odd: {tmp_path}/here is on this machine, where the cluster's workers cannot reach it")
    assert f"file://{tmp_path}/here" in said
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(odd, bucket):
    if find_spec("google.cloud.dataflow_v1beta3"):
        pytest.skip("the dataflow extra is installed")
    said = odd("train", f"{bucket}/references", "--model", f"{bucket}/model.odd", *DATAFLOW, *OFFLINE, code=1).stderr
    assert "pip install '.[dataflow]'" in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--runner=FlinkRunner --flink_master=odd-rest:8081 --environment_type=EXTERNAL", "job server"),
        ("--runner=FlinkRunner --flink_submit_uber_jar --environment_type=EXTERNAL", "job server"),
        ("--runner=FlinkRunner", "LOOPBACK"),
        ("--runner=SparkRunner", "LOOPBACK"),
        ("--runner=PrismRunner --environment_type=EXTERNAL", "job server"),
        ("--runner=PortableRunner --job_endpoint=embed --environment_type=EXTERNAL", "job server"),
        ("--runner=PortableRunner --job_endpoint=jobs:8099 --environment_type=LOOPBACK", "LOOPBACK"),
        ("--runner=PortableRunner --job_endpoint=jobs:8099 --environment_type=EXTERNAL", None),
        ("--runner=FlinkRunner --flink_master=odd-rest:8081 --flink_submit_uber_jar --environment_type=EXTERNAL", None),
        ("--runner=DataflowRunner", None),
    ],
)
def test_the_launcher_leaves_only_a_job_that_outlives_it(odd, tmp_path, monkeypatch, options, cause):
    def stop(_paths):
        raise OddError("accepted")

    monkeypatch.setattr("odd_pipelines.shared_disks.survey", stop)
    monkeypatch.setattr("odd_pipelines.remote._new_pipeline", stop)
    said = odd("train", tmp_path, "--model", tmp_path / "m", *options.split(), "--no_wait_until_finish", code=1).stderr
    assert (f"--no_wait_until_finish would end the job, since its {cause}" if cause else "accepted") in said


def test_an_unknown_runner_is_named(odd, tmp_path):
    said = odd("train", tmp_path, "--model", tmp_path / "model.odd", "--runner", "FlunkRunner", code=1).stderr
    assert said.startswith("odd: there is no runner FlunkRunner")
