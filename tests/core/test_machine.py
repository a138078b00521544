import os
import subprocess
import sys

import pytest

from odd_core import machine


@pytest.mark.parametrize(
    ("cgroup", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
    ],
)
def test_a_containers_limit_counts_rather_than_its_node(tmp_path, monkeypatch, cgroup, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in cgroup.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.cores() == expected


@pytest.mark.parametrize(("own", "block"), [({}, 64 << 20), ({"PILLOW_BLOCK_SIZE": "4m"}, 4 << 20)])
def test_libraries_that_are_imported_already_get_the_settings_that_the_user_left_open(own, block):
    script = (
        "import numpy, pyarrow, threadpoolctl; from PIL import Image; from odd_core import machine;"
        "machine.tune_imported_libraries();"
        "threads = {pool['num_threads'] for pool in threadpoolctl.threadpool_info()};"
        "print(Image.core.get_block_size(), pyarrow.default_memory_pool().backend_name, threads)"
    )
    variables = {name: value for name, value in os.environ.items() if name not in machine.LIBRARY_SETTINGS} | own
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=variables, text=True) == f"{block} system {{1}}\n"
    )
