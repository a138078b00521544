"""Dataflow's runner builds and validates each job offline. Nothing is submitted."""

import json
import string
from pathlib import Path

import pytest

pytestmark = pytest.mark.cluster

TEMPLATES = Path(__file__).resolve().parents[2] / "templates" / "dataflow"
OFFLINE = [
    *("--runner=DataflowRunner", "--project=some-project", "--region=europe-west1"),
    *("--dry_run=True", "--no_auth", "--experiments=disable_logging_submission_environment"),
]
TEMP = "--temp_location=gs://bucket/temp"
DETECT = ["gs://bucket/photos", "--model", "gs://bucket/model.odd", "--out", "gs://bucket/results"]
VALID = "The job is valid. Nothing was submitted.\n"

# Runs a command line, then prints what the job that Beam built asks of the service.
INSPECT = """
import json, sys
from apache_beam.portability.api import beam_runner_api_pb2 as api
from apache_beam.runners.dataflow.internal import apiclient
from odd_pipelines.cli.main import main

class Job(apiclient.Job):
    def __init__(self, options, pipeline):
        super().__init__(options, pipeline)
        artifacts = [item for each in pipeline.components.environments.values() for item in each.dependencies]
        staged = [api.ArtifactStagingToRolePayload.FromString(item.role_payload).staged_name for item in artifacts]
        print(json.dumps(options.get_all_options(drop_default=True) | {"staged": staged}, default=str))

apiclient.Job = Job
main()
"""


@pytest.fixture(autouse=True)
def _no_real_storage(emulator):
    """The emulator has no `gs://bucket`, so a launcher that opens anything fails."""


@pytest.mark.parametrize(
    "command",
    [
        ["train", "gs://bucket/scenes", "--boxes", "gs://bucket/boxes.json", "--model", "gs://bucket/model.odd"],
        ["detect", *DETECT, "--truth", "gs://bucket/labels.csv"],
        ["evaluate", "gs://bucket/results", "--truth", "gs://bucket/labels.csv"],
        ["tag", *DETECT, "--bucket-sidecars", "--only-new"],
        ["index", "gs://bucket/photos", "--index", "gs://bucket/index"],
        ["duplicates", "--index", "gs://bucket/index"],
    ],
    ids=lambda command: command[0],
)
def test_the_job_is_valid(dataflow, command):
    assert dataflow.odd(*command, *OFFLINE, TEMP).stderr == VALID


def test_project_and_region_are_enough(dataflow):
    job = json.loads(dataflow.run("python", "-c", INSPECT, "detect", *DETECT, "--workers", 7, *OFFLINE).stdout)
    assert job["temp_location"].startswith("gs://bucket/.odd-temp/")
    assert job["max_num_workers"] == 7
    assert "no_use_multiple_sdk_containers" in job["experiments"]
    assert [name for name in job["staged"] if name.startswith("odd_detect-") and name.endswith(".whl")]


def test_an_image_of_ones_own_needs_no_wheel(dataflow):
    job = dataflow.run("python", "-c", INSPECT, "detect", *DETECT, *OFFLINE, TEMP, "--sdk_container_image=odd:1").stdout
    assert json.loads(job)["staged"] == []


def test_a_missing_region_is_one_line(dataflow):
    options = [option for option in OFFLINE if not option.startswith("--region")]
    assert (
        dataflow.odd("detect", *DETECT, *options, TEMP, code=1).stderr == "odd: Dataflow needs --project and --region\n"
    )


def test_results_in_s3_need_a_temp_location(dataflow):
    job = "detect", *(word.replace("gs://", "s3://") for word in DETECT), *OFFLINE
    assert "give a gs:// path as --temp_location" in dataflow.odd(*job, code=1).stderr
    assert dataflow.odd(*job, TEMP).stderr == VALID


def scheduled_request():
    settings = {"PHOTO_BUCKET": "photos", "WORK_BUCKET": "work", "IMAGE": "odd:1", "WORKER": "worker@example.com"}
    return string.Template((TEMPLATES / "tag-request.json").read_text()).substitute(settings)


def test_the_templates_fit_googles_own_message_types(dataflow):
    script = (
        "import sys; from google.cloud import dataflow;"
        "dataflow.TemplateMetadata.from_json(sys.argv[1]);"
        "launch = dataflow.LaunchFlexTemplateRequest.from_json(sys.argv[2]).launch_parameter;"
        "print(launch.job_name, launch.environment.max_workers, launch.parameters['only_new'])"
    )
    done = dataflow.run("python", "-c", script, (TEMPLATES / "metadata.json").read_text(), scheduled_request())
    assert done.stdout == "odd-tag 4 true\n"


@pytest.mark.parametrize(
    "parameters",
    [
        {"command": "train", "references": "gs://bucket/references", "model": "gs://bucket/model.odd"},
        json.loads(scheduled_request())["launchParameter"]["parameters"],
        {"command": "index", "photos": "gs://bucket/a,gs://bucket/b", "index": "gs://bucket/index"},
    ],
    ids=lambda parameters: parameters["command"],
)
def test_the_launcher_builds_a_valid_job(dataflow, parameters):
    ours = [f"--{name}={value}" for name, value in parameters.items()]
    services = ["--job_name=odd", "--staging_location=gs://bucket/staging", '--labels={"goog-dataflow": "flex"}']
    assert dataflow.run("python", TEMPLATES / "launcher.py", *ours, *services, *OFFLINE, TEMP).stderr == VALID
