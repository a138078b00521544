"""odd as installed from the wheel, far from the checkout, in a network namespace. The Makefile sets that up."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

BUILD = Path(__file__).resolve().parents[2] / "build"
HELPERS = Path(__file__).with_name("helpers")


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    routes = Path("/proc/net/route")
    if not routes.exists() or len(routes.read_text().splitlines()) > 1:
        pytest.skip("these tests open ports, so they need the namespace of `make test-wheel` or `make test-cluster`")


@dataclass(frozen=True)
class Installation:
    """Runs the programs of one of the environments in build/."""

    environment: Path
    cwd: Path

    def start(self, program, *args, **options):
        path = f"{self.environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
        variables = os.environ | {"PATH": path, "PYTHONPATH": str(HELPERS), "NO_GCE_CHECK": "true"}
        return subprocess.Popen([program, *map(str, args)], cwd=self.cwd, env=variables, text=True, **options)

    def run(self, program, *args, code=0):
        with self.start(program, *args, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(timeout=600)
            finally:
                process.kill()
        assert process.returncode == code, stderr
        return subprocess.CompletedProcess(args, code, stdout, stderr)

    def odd(self, *args, code=0):
        return self.run("odd", *args, code=code)


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return Installation(BUILD / "wheel", tmp_path_factory.mktemp("elsewhere"))


@pytest.fixture(scope="session")
def dataflow(tmp_path_factory):
    """The wheel with its `dataflow` extra."""
    return Installation(BUILD / "dataflow", tmp_path_factory.mktemp("elsewhere"))
