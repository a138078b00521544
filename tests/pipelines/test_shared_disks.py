"""file:// paths. An unmounted disk is played by an empty folder in its place; tests/cluster mounts real ones."""

import json

import pytest

from odd_core.errors import OddError
from odd_core.io import files
from odd_core.storage.listing import Selection
from odd_pipelines import runner, shared_disks
from odd_pipelines.detect import DetectJob, add_detection
from odd_pipelines.workers import prepare_workers
from tests.pictures import encode, scene, texture


@pytest.fixture
def job(tmp_path, model):
    files.write(f"{tmp_path}/photos/day/a.jpg", encode(scene(0, texture(0))[0]))
    (tmp_path / "work").mkdir()
    return DetectJob(Selection([f"{tmp_path}/photos"]), model, f"{tmp_path}/work/results")


def survey(job):
    return shared_disks.survey(shared_disks.declare([f"file://{path}" for path in job.paths]))


def run(job, shared):
    def build(pipeline):
        add_detection(pipeline, job)
        prepare_workers(pipeline, shared)

    runner.run(build, runner.Launch())


def test_a_file_url_and_its_path_give_one_row(odd, job):
    (photos,) = job.selection.paths
    odd("detect", f"file://{photos}", f"--model=file://{job.model}", "--out", f"file://{job.results}")
    odd("detect", photos, "--model", job.model, "--out", job.results)
    (row,) = map(json.loads, odd("export", f"file://{job.results}").stdout.splitlines())
    assert row["photo"] == f"{photos}/day/a.jpg"


@pytest.mark.parametrize("disk", ["photos", "work"])
def test_a_worker_without_the_disk_fails_the_job_and_changes_nothing(odd, job, tmp_path, disk):
    shared = survey(job)
    run(job, shared)
    before = odd("export", job.results).stdout
    assert len(before.splitlines()) == 1

    mount_point = tmp_path / disk
    away = mount_point.rename(tmp_path / "away")
    files.write(f"{mount_point}/NOT MOUNTED", b"")
    with pytest.raises(OddError, match=f"^{mount_point}: the worker on .* does not see this folder"):
        run(job, shared)
    (mount_point / "NOT MOUNTED").unlink()
    away.replace(mount_point)  # fails unless that is empty
    assert odd("export", job.results).stdout == before


def test_a_folder_is_known_by_its_files_or_by_its_inode(job, tmp_path):
    photos = tmp_path / "photos"
    folder = next(folder for folder in survey(job) if folder.path == str(photos))
    day = (photos / "day").rename(tmp_path / "day")
    folder.require()

    photos.rename(tmp_path / "away")
    photos.mkdir()
    with pytest.raises(OddError):
        folder.require()
    day.rename(photos / "day")
    folder.require()


def test_a_missing_input_is_named_before_submission(job, tmp_path):
    (tmp_path / "photos").rename(tmp_path / "away")
    with pytest.raises(OddError, match="photos: no such file or folder"):
        survey(job)
