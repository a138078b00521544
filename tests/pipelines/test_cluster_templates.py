"""The files in templates/dataflow and templates/flink agree with each other and with the command line."""

import json
import os
import re
import runpy
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
import typer.main
import yaml

from odd_core.machine import LIBRARY_SETTINGS
from odd_pipelines.cli.main import build_app
from odd_pipelines.runner import split_beam_args

ROOT = Path(__file__).resolve().parents[2]
DATAFLOW, FLINK = ROOT / "templates/dataflow", ROOT / "templates/flink"
METADATA = {entry["name"]: entry for entry in json.loads((DATAFLOW / "metadata.json").read_text())["parameters"]}
EXAMPLES = {
    "references": "gs://b/references",
    "boxes": "gs://b/boxes.json",
    "learn_from": "gs://b/results",
    "photos": "gs://b/day 1, gs://b/day 2",
    "model": "gs://b/model.odd",
    "out": "gs://b/results",
    "index": "gs://b/index",
    "exclude": "*.gif,old",
    "min_score": "0.7",
    "effort": "fast",
    "parent_tag": "Objects",
}


@pytest.fixture(scope="module")
def launcher():
    return runpy.run_path(str(DATAFLOW / "launcher.py"))


def parsed(command, *args):
    """The values that odd's own parser makes of a command line."""
    return typer.main.get_command(build_app([command])).commands[command].make_context(command, list(args)).params


def test_the_launcher_takes_exactly_the_parameters_of_the_metadata(launcher):
    assert METADATA.keys() == {"command", *launcher["PARAMETERS"]}
    assert [name for name, entry in METADATA.items() if not entry["isOptional"]] == ["command"]


def test_no_parameter_hides_one_of_beams_options():
    assert split_beam_args([f"--{name}=x" for name in METADATA], own=())[1] == []


@pytest.mark.parametrize("command", ["train", "tag", "index"])
def test_every_parameter_reaches_its_command(launcher, command):
    names = [launcher["INPUTS"][command], *launcher["REQUIRED"][command], *launcher["OPTIONAL"][command]]
    given = {"command": command} | {name: EXAMPLES.get(name, "true") for name in names}
    for name, value in given.items():
        assert all(re.fullmatch(pattern, value) for pattern in METADATA[name].get("regexes", []))

    arguments = [f"--{name}={value}" for name, value in given.items()]
    values = parsed(*launcher["command_line"]([*arguments, "--runner=DataflowRunner", "--job_name=odd"]))
    lists = {"photos": ["gs://b/day 1", "gs://b/day 2"], "exclude": ["*.gif", "old"]}
    for name in names:
        assert list(values[name]) == lists[name] if name in lists else str(values[name]).lower() == given[name].lower()
    assert (values["runner"], list(values["beam_args"])) == ("DataflowRunner", ["--job_name=odd"])


@pytest.mark.parametrize("score", ["0", "0.0", "0.01", ".049", "0.05", ".5", "0.50", "0.999", "1", "1.0", "1.01", "2"])
def test_the_form_accepts_the_scores_that_the_command_does(score):
    (pattern,) = METADATA["min_score"]["regexes"]
    with nullcontext() if re.fullmatch(pattern, score) else pytest.raises(typer.BadParameter):
        assert parsed("tag", "p", "--model=m", "--out=o", f"--min-score={score}")["min_score"] == float(score)


def test_a_false_switch_and_an_empty_parameter_are_left_out(launcher):
    arguments = ["--command=index", "--photos=gs://b", "--index=gs://b/i", "--videos=false", "--model=", "--only_new="]
    assert launcher["command_line"](arguments) == ["index", "gs://b", "--index=gs://b/i"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--command=tag --photos=gs://b", "tag needs the parameters model, out"),
        (
            "--command=index --photos=gs://b --index=gs://b/i --model=gs://b/m",
            "index does not take the parameters model",
        ),
        ("--command=index --photos=gs://b --index=gs://b/i --videos=yes", "videos must be true or false"),
    ],
)
def test_wrong_parameters_are_named(launcher, capsys, arguments, message):
    with pytest.raises(SystemExit):
        launcher["command_line"](arguments.split())
    assert message in capsys.readouterr().err


def test_the_image_and_both_sets_of_pins_have_one_beam_version():
    versions = {
        re.search(r"(?:apache-beam==|_sdk:)(\S+)", path.read_text())[1]
        for path in (ROOT / "requirements.txt", DATAFLOW / "requirements.txt", DATAFLOW / "Dockerfile")
    }
    assert len(versions) == 1


@pytest.mark.parametrize("script", sorted(DATAFLOW.glob("*.sh")), ids=lambda path: path.name)
def test_the_scripts_parse(script):
    assert subprocess.run(["bash", "-n", script]).returncode == 0


# Like the real one, it refuses to create what exists, and to describe or update what does not.
GCLOUD = """#!/bin/sh
name=$4; [ "$4" = http ] && name=$5
made="$(dirname "$0")/made-${name%@*}"
case $3 in
    create) [ ! -e "$made" ] && touch "$made" ;;
    describe | update) [ -e "$made" ] ;;
esac
"""


def test_the_scripts_can_be_run_again(tmp_path):
    for name, text in {"gcloud": GCLOUD, "envsubst": "#!/bin/sh\ncat"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    settings = dict.fromkeys(["PROJECT", "REGION", "PHOTO_BUCKET", "WORK_BUCKET"], "x")
    for script in ["roles.sh", "schedule.sh"] * 2:
        subprocess.run([DATAFLOW / script], env=settings | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, check=True)
    made = {path.name.removeprefix("made-") for path in tmp_path.glob("made-*")}
    assert made == {"odd", "odd-worker", "odd-scheduler", "odd-tag"}


def test_the_image_has_the_commands_settings():
    lines = re.findall(r"^ENV (.*)", (DATAFLOW / "Dockerfile").read_text(), re.MULTILINE)
    assert dict(setting.split("=") for line in lines for setting in line.split()).items() >= LIBRARY_SETTINGS.items()


def test_flinks_workers_and_rounds_are_bounded():
    cluster, _ = yaml.safe_load_all((FLINK / "cluster.yaml").read_text())
    resources = cluster["spec"]["taskManager"]["podTemplate"]["spec"]["containers"][1]["resources"]
    assert resources["limits"] == resources["requests"]
    job = yaml.safe_load((FLINK / "schedule.yaml").read_text())["spec"]["jobTemplate"]["spec"]
    assert job["activeDeadlineSeconds"] > 0
    restart, wait = (container["args"] for container in job["template"]["spec"]["initContainers"])
    name = cluster["metadata"]["name"]
    assert f"--selector=app={name},type=flink-native-kubernetes" in restart
    assert f"deployment/{name}" in wait
    assert "type" not in job["template"]["metadata"]["labels"]  # or the round would delete its own pod


def test_the_flink_schedule_is_a_valid_command_for_its_cluster():
    cluster, _ = yaml.safe_load_all((FLINK / "cluster.yaml").read_text())
    schedule = yaml.safe_load((FLINK / "schedule.yaml").read_text())
    values = parsed(*schedule["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0]["args"])
    assert values["only_new"]
    assert f"--flink_master={cluster['metadata']['name']}-rest:8081" in values["beam_args"]
    assert f"--flink_version={cluster['spec']['image'].removeprefix('flink:')}" in values["beam_args"]
