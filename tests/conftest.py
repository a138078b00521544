"""Fixtures for all tests: the storage servers, the shared photos and the command line."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

SHARED_PHOTOS = Path(__file__).resolve().parents[2] / "shared" / "photos"
ODD = str(Path(sys.executable).with_name("odd"))


@pytest.fixture(scope="session")
def shared_photos():
    if not SHARED_PHOTOS.is_dir():
        pytest.skip("../shared/photos is absent")
    return SHARED_PHOTOS


@pytest.fixture(scope="session", autouse=True)
def _no_aws_account():
    """Hide the developer's AWS settings, and keep boto3 from asking a metadata service for any."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CREDENTIAL_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session", autouse=True)
def _own_cache_folder(tmp_path_factory):
    """Keep odd's downloads out of the developer's cache. Network weights and the list of fonts still come from it."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with pytest.MonkeyPatch.context() as patch:
        for variable, name in ("HF_HOME", "huggingface"), ("MPLCONFIGDIR", "matplotlib"):
            patch.setenv(variable, os.environ.get(variable, str(usual / name)))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    """The address of a Cloud Storage emulator in a process of its own, which subprocesses inherit."""
    command = ["gcp_storage_emulator", "start", "-M", "-q"]
    with _server(command, "STORAGE_EMULATOR_HOST", tmp_path_factory.mktemp("emulator") / "log") as address:
        yield address


@pytest.fixture(scope="session")
def s3_log(tmp_path_factory):
    """The S3 server's log, which has a line a request."""
    return tmp_path_factory.mktemp("s3") / "log"


@pytest.fixture(scope="session")
def s3_server(s3_log):
    """Like `emulator`, for moto's S3 server."""
    with _server(["moto.server"], "AWS_ENDPOINT_URL", s3_log) as address, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        yield address


@contextmanager
def _server(module_and_args, variable, log):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *module_and_args, "-H", "127.0.0.1", "--port", str(port)]
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=log.parent, stdout=output, stderr=output) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            assert answers(server, "127.0.0.1", port), log.read_text()
            patch.setenv(variable, f"http://127.0.0.1:{port}")
            yield os.environ[variable]
        finally:
            server.kill()


def answers(server, host, port):
    """Wait until a server listens, or its process has ended."""
    while server.poll() is None:
        with socket.socket() as client:
            if client.connect_ex((host, port)) == 0:
                return True
        time.sleep(0.05)
    return False


def new_bucket(request, scheme):
    """The URL of a new, empty bucket, in "gs" or "s3"."""
    name = f"b{uuid.uuid4().hex}"
    if scheme == "gs":
        from google.cloud import storage

        request.getfixturevalue("emulator")
        storage.Client(project="test").create_bucket(name)
    else:
        import boto3

        boto3.client("s3", endpoint_url=request.getfixturevalue("s3_server")).create_bucket(Bucket=name)
    return f"{scheme}://{name}"


@pytest.fixture(params=["gs", "s3"])
def bucket(request):
    """A new, empty bucket: the test runs once in Cloud Storage and once in S3."""
    return new_bucket(request, request.param)


@pytest.fixture(params=["disk", "gs", "s3"])
def folder(request, tmp_path):
    """An empty folder as a str: the test runs on a disk and in both kinds of bucket."""
    return str(tmp_path) if request.param == "disk" else f"{new_bucket(request, request.param)}/folder"


@pytest.fixture
def odd(capfd):
    """Run a command line in this process: `odd("export", results, code=0).stdout`. Fails on any other exit code."""
    from odd_pipelines.cli.main import run

    def invoke(*args, code=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            run([str(arg) for arg in args])
        done = subprocess.CompletedProcess(args, stop.value.code or 0, *capfd.readouterr())
        assert done.returncode == code, done.stderr
        return done

    return invoke


@pytest.fixture(scope="session")
def odd_process():
    """Like `odd`, but as the installed command in a process of its own."""

    def invoke(*args, code=0, **options):
        done = subprocess.run([ODD, *map(str, args)], capture_output=True, text=True, **options)
        assert done.returncode == code, done.stderr
        return done

    return invoke


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The path of a model of "mug", "tin" and "box", which are `tests.pictures.texture` 0, 1 and 2."""
    from odd_core.detection.references import describe_reference
    from odd_core.detection.training import train
    from odd_core.detection.types import ObjectInfo, Reference
    from tests.pictures import encode, texture

    names = ["mug", "tin", "box"]
    described = [
        describe_reference(Reference(name, f"{name}/front.jpg"), encode(texture(seed)))
        for seed, name in enumerate(names)
    ]
    path = str(tmp_path_factory.mktemp("model") / "model.odd")
    train(described, [ObjectInfo(name, name) for name in names]).model.save(path)
    return path
