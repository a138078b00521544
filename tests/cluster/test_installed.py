"""The ways of installing odd, and of getting it to a cluster's workers."""

import filecmp
import re
import subprocess
import sys
import zipfile
from importlib import metadata

from tests.cluster.conftest import BUILD


def contents(wheel_file):
    with zipfile.ZipFile(wheel_file) as archive:
        return {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}


def test_nothing_comes_from_the_checkout(wheel):
    script = "import odd_core, odd_transforms, odd_pipelines as p; print(odd_core, odd_transforms, p)"
    assert wheel.run("python", "-c", script).stdout.count(str(wheel.environment)) == 3


def test_the_wheel_holds_every_file_of_the_packages():
    checkout = BUILD.parent
    expected = {
        path.relative_to(package.parent).as_posix()
        for package in (
            checkout / "odd_core",
            checkout / "transforms/odd_transforms",
            checkout / "pipelines/odd_pipelines",
        )
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert contents(next(BUILD.glob("dist/*.whl"))).keys() == expected


def test_the_demo_runs(wheel):
    done = wheel.odd("demo", "--out", "demo")
    assert (wheel.cwd / re.search(r"\S+report\.html", done.stderr + done.stdout)[0].removeprefix("file://")).is_file()

    # The demo compiled the kernels. Those loaded from the cache must compute the very same.
    wheel.odd("train", "demo/references", "--model", "again.odd")
    assert filecmp.cmp(wheel.cwd / "again.odd", wheel.cwd / "demo/model.odd", shallow=False)


def test_an_installed_odd_packs_itself_for_workers(wheel, tmp_path):
    script = f"from odd_pipelines.shipping import pack_wheel; print(pack_wheel({str(tmp_path)!r}))"
    packed = wheel.run("python", "-c", script).stdout.strip()
    assert contents(packed) == contents(next(BUILD.glob("dist/*.whl")))

    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", packed], check=True
    )
    (installed,) = metadata.distributions(path=[str(tmp_path / "site")])
    assert {f"{name}=={metadata.version(name)}" for name in ("numba", "onnxruntime")} <= set(installed.requires)
